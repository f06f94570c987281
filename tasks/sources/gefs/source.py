"""The GEFS ensemble as a source."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

from postproc.errors import ServiceError
from tasks.archive.catalogue import read_catalogue
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.settings.providers import ProviderSettings
from tasks.sources.buckets.client import Client, impatient_client
from tasks.sources.buckets.gaps import known_gaps, note_gaps
from tasks.sources.gefs.fetching import (
    REFORECASTS,
    admit,
    fetch_pieces,
    fetch_reforecasts,
    nothing_there,
)
from tasks.sources.gefs.fields import FieldFetcher, Missing
from tasks.sources.gefs.layout import (
    FIRST_FORECAST,
    LAST_EARLY_LEAD,
    LAST_LEAD,
    LAST_REFORECAST,
    VERSION,
    VERSION_PROCESS,
    FieldId,
)
from tasks.sources.gefs.plans import GefsPlanner, Piece, download
from tasks.sources.source import Check, Download, Source, Undecided

# Days 16 to 35 arrive in batches of 7 or 8 members. If fewer are missing, they will not come.
SMALLEST_BATCH = 4
# A member that has any of these leads has been run past day 16.
LATE_LEADS = (LAST_LEAD, LAST_LEAD - 1, 20)

log = logging.getLogger(__name__)


class Gefs(Source):
    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return settings.ensemble_from("gefs") is not None

    def plan(self, *, quick: bool) -> list[Download]:
        planner, run = self._planner(), self._run_of(self._newest_start)
        reforecasts = planner.reforecasts_for_bias([run]) if quick else planner.reforecasts()
        return download(_title(run), planner.forecast(run)) + download(REFORECASTS, reforecasts)

    def fill(self, *, quick: bool) -> list[str]:
        with Client() as client:
            fetcher, start = FieldFetcher(client, self.settings.providers), self._newest_start
            # `issue` fetches the run again, and waits for it.
            for fault in self._fetch_forecasts(fetcher, [start]):
                log.warning("%s", fault)
            planner = self._planner()
            runs = [self._run_of(start)]
            pieces = planner.reforecasts_for_bias(runs) if quick else planner.reforecasts()
            return self._fetch_reforecasts(fetcher, pieces)

    def is_filled(self, *, quick: bool) -> bool:
        """Each start's top-up fetches what a first bulletin needs of GEFS."""
        gaps = known_gaps(self.store, recent_only=False)
        return quick or not GefsPlanner(self.settings, self.store, gaps).reforecasts()

    def top_up(self, starts: Sequence[date]) -> list[str]:
        with Client() as client:
            fetcher = FieldFetcher(client, self.settings.providers)
            faults = self._fetch_forecasts(fetcher, starts)
            pieces = self._planner().reforecasts_for_bias(map(self._run_of, starts))
            return faults + self._fetch_reforecasts(fetcher, pieces)

    def checks(self, wait: timedelta) -> dict[str, Check]:
        return {
            "GEFS forecasts": self._check_forecasts,
            "GEFS reforecasts": self._check_reforecasts,
        }

    @property
    def _newest_start(self) -> date:
        return self.settings.schedule.newest_start(clock.now())

    def _run_of(self, start: date) -> date:
        """The newest run that is due by a start's issue time."""
        (table,) = (table for table in self.settings.ensembles if table.source == "gefs")
        return start + timedelta(self.settings.run_offset(table))

    def _planner(self) -> GefsPlanner:
        return GefsPlanner(self.settings, self.store, known_gaps(self.store))

    def _fetch_forecasts(self, fetcher: FieldFetcher, starts: Sequence[date]) -> list[str]:
        faults = []
        for start in starts:
            try:
                faults += self._fetch_forecast(fetcher, start)
            except ServiceError as fault:
                if start < self._newest_start:
                    raise ServiceError(f"{fault} Past starts wait for their data.") from None
                faults.append(str(fault))
        return faults

    def _fetch_forecast(self, fetcher: FieldFetcher, start: date) -> list[str]:
        """Until the deadline, a run that lacks a batch stays out, so that it is waited for."""
        providers, run = self.settings.providers, self._run_of(start)
        if not (pieces := self._planner().forecast(run)):
            return []
        can_wait = clock.now() < self.settings.schedule.deadline(start)
        late = late_members(fetcher, pieces, LATE_LEADS[:1] if can_wait else LATE_LEADS)
        if can_wait and len(late) >= min(SMALLEST_BATCH, providers.gefs_members):
            return [f"The GEFS run of {run} is late: {len(late)} members have not reached day 35."]
        pieces = [replace(p, members=tuple(m for m in p.members if m not in late)) for p in pieces]
        pieces = [piece for piece in pieces if piece.members]
        archived = fetch_pieces(
            self.store, fetcher, _title(run), pieces, providers.connections, admit
        )
        left_out = {name: reason for _, reasons in archived for name, reason in reasons.items()}
        if (held := self._planner().members_held(run)) < 2:
            reason = next(iter(left_out.values()), "no member is there")
            return [str(nothing_there(f"The GEFS run of {run}", reason))]
        if held < providers.gefs_members:
            log.info("The GEFS run of %s has %d of %d members", run, held, providers.gefs_members)
        if not can_wait:
            note_gaps(self.store, left_out)
        return []

    def _fetch_reforecasts(self, fetcher: FieldFetcher, pieces: list[Piece]) -> list[str]:
        deliveries = read_catalogue(self.store).deliveries
        has_any = any((d.source, d.kind) == ("gefs", "reforecast") for d in deliveries)
        try:
            fetch_reforecasts(
                self.store,
                fetcher,
                REFORECASTS,
                pieces,
                self.settings.providers.connections,
                keep=admit,
                has_any=has_any,
            )
        except ServiceError as fault:
            return [str(fault)]
        return []

    def _check_forecasts(self) -> str:
        run = max(self._run_of(self._newest_start) - timedelta(1), FIRST_FORECAST)
        process = sample(
            self.settings.providers,
            [FieldId("forecast", "height", run, m, LAST_LEAD) for m in (1, 2)],
        )
        if process != VERSION_PROCESS:
            raise Undecided(
                f"the run of {run} has generating process {process}, and {VERSION} has "
                f"{VERSION_PROCESS}. The reforecasts may no longer be of the same model."
            )
        return f"the run of {run} reaches day {LAST_LEAD}."

    def _check_reforecasts(self) -> str:
        for lead in (LAST_EARLY_LEAD, LAST_LEAD):
            sample(
                self.settings.providers,
                [FieldId("reforecast", "height", LAST_REFORECAST, m, lead) for m in (0, 1)],
            )
        return f"the run of {LAST_REFORECAST} reaches day {LAST_LEAD}."


def sample(providers: ProviderSettings, fields: list[FieldId]) -> int:
    """The generating process of the first of these that can be read. Any one may be a gap."""
    with impatient_client() as client:
        fetcher = FieldFetcher(client, providers, walk=False)
        for wanted in fields:
            if not isinstance(field := fetcher.fetch(wanted), Missing):
                return field.process
            reason = field.reason
    raise ServiceError(
        f"the {wanted} could not be had ({reason})",
        "Check the settings that begin with `gefs` in [providers].",
    )


def _title(run: date) -> str:
    return f"GEFS run of {run} from NOAA"


def late_members(fetcher: FieldFetcher, pieces: list[Piece], leads: Sequence[int]) -> set[int]:
    """The members of one run that have none of these leads yet. Only indexes are read."""
    members = sorted({member for piece in pieces for member in piece.members})
    variable, start = pieces[0].variable, pieces[0].start

    def is_late(member: int) -> bool:
        fields = (FieldId("forecast", variable, start, member, lead) for lead in leads)
        return not any(map(fetcher.is_listed, fields))

    with ThreadPoolExecutor(8) as pool:
        return {m for m, late in zip(members, pool.map(is_late, members), strict=True) if late}

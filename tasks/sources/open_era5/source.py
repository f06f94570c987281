"""ERA5's public copies as a source."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta

from postproc.errors import ServiceError
from tasks.archive.analyses import last_archived_day
from tasks.archive.catalogue import VariableName
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.kinds import OPEN_ERA5
from tasks.sources.buckets.client import Client, NotInBucket, WrongReply, impatient_client
from tasks.sources.buckets.gaps import known_gaps
from tasks.sources.era5 import wanted_variables
from tasks.sources.open_era5 import plans
from tasks.sources.open_era5.copies import Era5Copy
from tasks.sources.open_era5.fetching import fetch_days
from tasks.sources.open_era5.joined import SEAM_DAYS, JoinedCopies
from tasks.sources.source import RECENT, Check, Download, Source

KEY = OPEN_ERA5.key()
YEAR = timedelta(365)
DAYS_TRIED = 4

log = logging.getLogger(__name__)


class Findings(Record):
    """What the copies showed when they were last read."""

    seam_metres: float | None = None
    last_day: date = date.max


class OpenEra5(Source):
    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return settings.analysis.source == "open"

    def plan(self, *, quick: bool) -> list[Download]:
        ends = plans.expected_ends()
        return [
            line
            for variable in self._variables(with_wind=not quick)
            for line in plans.downloads(
                variable, plans.days_to_fetch(self.store, variable, self._first_day, *ends, set())
            )
        ]

    def fill(self, *, quick: bool) -> list[str]:
        return self._fetch(self._variables(with_wind=not quick), self._first_day, set())

    def is_filled(self, *, quick: bool) -> bool:
        gaps = known_gaps(self.store, recent_only=False)
        last = min(clock.now().date() - RECENT, read_record(self.store, KEY, Findings).last_day)
        return not any(
            plans.days_to_fetch(self.store, variable, self._first_day, last, date.min, gaps)
            for variable in self._variables(with_wind=not quick)
        )

    def top_up(self, starts: Sequence[date]) -> list[str]:
        # A quick archive has no wind, and one year of it would be too little to train on.
        variables = self._variables(with_wind=last_archived_day(self.store, "wind") is not None)
        first = max(self._first_day, clock.now().date() - YEAR)
        faults = self._fetch(variables, first, known_gaps(self.store))
        return faults or _lateness(read_record(self.store, KEY, Findings).last_day)

    def checks(self, wait: timedelta) -> dict[str, Check]:
        checks: dict[str, Check] = {"ERA5 from ARCO": self._check_arco}
        if self._first_day <= plans.WEATHERBENCH_DAYS[1]:
            checks["ERA5 from WeatherBench 2"] = self._check_weatherbench
        return checks

    @property
    def _first_day(self) -> date:
        return date(self.settings.providers.first_year, 1, 1)

    def _variables(self, *, with_wind: bool) -> list[VariableName]:
        return wanted_variables(self.settings) if with_wind else ["height"]

    def _fetch(self, variables: list[VariableName], first: date, gaps: set[str]) -> list[str]:
        faults, connections = [], self.settings.providers.connections
        with Client() as client:
            copies = JoinedCopies(client, self.settings.providers)
            try:
                arco = copies.arco
                self._note(last_day=arco.last_day)
                span = max(first, arco.first_day), arco.last_day, arco.last_final_day
                for variable in variables:
                    lacking = plans.days_to_fetch(self.store, variable, *span, set())
                    # A bridged day is worth a request at every top-up, since outcomes rest on it.
                    rested = {day for day in lacking if plans.gap_name(variable, day) in gaps}
                    days = sorted(set(lacking) - rested | plans.in_short_gaps(lacking))
                    if any(plans.is_in_weatherbench(variable, day) for day in days):
                        self._open_weatherbench(copies)
                    faults += fetch_days(self.store, copies, variable, days, connections)
            except ServiceError as fault:
                faults.append(str(fault))
        return faults

    def _open_weatherbench(self, copies: JoinedCopies) -> None:
        log.info("WeatherBench 2 has ERA5 up to %s", copies.weatherbench.last_day)
        if read_record(self.store, KEY, Findings).seam_metres is None:
            self._note(seam_metres=(metres := copies.check_seam()))
            log.info("It agrees with ARCO within %.1f m", metres)

    def _note(self, **findings: object) -> None:
        edit_record(self.store, KEY, Findings, lambda record: vars(record).update(findings))

    def _check_arco(self) -> str:
        with impatient_client() as client:
            copies = JoinedCopies(client, self.settings.providers)
            arco = copies.arco
            before = client.bytes_received
            with copies.explained("arco_url"):
                newest = min(_newest_day(arco, name) for name in self._variables(with_wind=True))
        if late := _lateness(arco.last_day):
            raise ServiceError(late[0])
        lacking = f" (it lacks the days after {newest} for now)" if newest < arco.last_day else ""
        return (
            f"up to {arco.last_day}{lacking}, and final up to {arco.last_final_day}. A day costs "
            f"{(client.bytes_received - before) / 1e6:.1f} MB."
        )

    def _check_weatherbench(self) -> str:
        with impatient_client() as client:
            metres = JoinedCopies(client, self.settings.providers).check_seam(SEAM_DAYS[:1])
        return f"on {SEAM_DAYS[0]} it agrees with ARCO within {metres:.1f} m."


def _newest_day(arco: Era5Copy, variable: VariableName) -> date:
    """The last day that can be read. The newest that ARCO states are often not there yet."""
    *newest, oldest = (arco.last_day - timedelta(back) for back in range(DAYS_TRIED))
    for day in newest:
        with suppress(NotInBucket, WrongReply):
            arco.field(variable, day)
            return day
    arco.field(variable, oldest)
    return oldest


def _lateness(last_day: date) -> list[str]:
    if last_day >= clock.now().date() - RECENT:
        return []
    return [
        f"ARCO's copy of ERA5 is late: it ends on {last_day}, so verification waits. If it has "
        'stopped, set analysis.source = "era5".'
    ]

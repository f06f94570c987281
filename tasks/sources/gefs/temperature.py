"""GEFS's 2 m temperature, for the impact series that ask for it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from postproc.errors import ServiceError
from tasks.archive.gefs_temperature import held_members, write_member
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.settings.impact_ensembles import ImpactEnsembleSettings
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.readers.variables import TEMPERATURE
from tasks.sources.buckets.client import Client
from tasks.sources.buckets.gaps import known_gaps
from tasks.sources.gefs.fetching import fetch_pieces, fetch_reforecasts, nothing_there
from tasks.sources.gefs.fields import FetchedField, FieldFetcher
from tasks.sources.gefs.layout import (
    FIRST_FORECAST,
    LAST_EARLY_LEAD,
    LAST_LEAD,
    LAST_REFORECAST,
    LEADS,
    FieldId,
    Kind,
    reforecast_starts,
)
from tasks.sources.gefs.plans import MEMBERS_IN_PIECE, Piece
from tasks.sources.gefs.source import LATE_LEADS, late_members, sample
from tasks.sources.source import Check, Download, Source

# Every fourth Wednesday of 20 years with five members is 261 runs, and 10 GB.
REFORECAST_STRIDE, REFORECAST_MEMBERS = 4, 5
# Typical sizes in bytes. Reforecasts have a finer grid in their first ten days.
FIELD_BYTES, EARLY_REFORECAST_BYTES, INDEX_BYTES = 140_000, 440_000, 6_000
TITLES: dict[Kind, str] = {
    "forecast": "GEFS temperature from NOAA",
    "reforecast": "GEFS temperature reforecasts from NOAA",
}


class GefsTemperature(Source):
    """Its faults never hold up a bulletin: the series goes without the model, and says so."""

    is_trained_on = False

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return bool(_tables(settings))

    def plan(self, *, quick: bool) -> list[Download]:
        forecasts = self._forecasts([self._newest_start])
        return _download(forecasts) + _download([] if quick else self._reforecasts())

    def fill(self, *, quick: bool) -> list[str]:
        """A first bulletin needs no reforecast, since it can do without the model."""
        faults = self.top_up([self._newest_start])
        if quick:
            return faults
        providers = self.settings.providers
        with Client() as client:
            fetcher, pieces = FieldFetcher(client, providers), self._reforecasts()
            try:
                fetch_reforecasts(
                    self.store,
                    fetcher,
                    TITLES["reforecast"],
                    pieces,
                    providers.connections,
                    keep=_keep,
                    has_any=any(kind == "reforecast" for kind, _ in held_members(self.store)),
                )
            except StoreUnavailable:
                raise
            except ServiceError as fault:
                faults.append(str(fault))
        return faults

    def is_filled(self, *, quick: bool) -> bool:
        return quick or not self._reforecasts(recent_gaps_only=False)

    def top_up(self, starts: Sequence[date]) -> list[str]:
        pieces, faults = self._forecasts(starts), []
        with Client() as client:
            fetcher = FieldFetcher(client, self.settings.providers)
            try:
                for run in sorted({piece.start for piece in pieces}, reverse=True):
                    faults += self._fetch_run(fetcher, [p for p in pieces if p.start == run])
            except StoreUnavailable:
                raise
            except ServiceError as fault:
                faults.append(f"GEFS's temperature was not fetched. {fault}")
        return faults

    def checks(self, wait: timedelta) -> dict[str, Check]:
        return {"GEFS temperature": self._check}

    @property
    def _newest_start(self) -> date:
        return self.settings.schedule.newest_start(clock.now())

    def _runs_of(self, start: date) -> set[date]:
        """For each delay in use, the newest run that is due by a start's issue time."""
        hours = self.settings.schedule.delay_hours
        delays = {table.run_delay_hours or 0 for table in _tables(self.settings)}
        return {start + timedelta((hours - delay) // 24) for delay in delays}

    def _fetch_run(self, fetcher: FieldFetcher, pieces: list[Piece]) -> list[str]:
        run, connections = pieces[0].start, self.settings.providers.connections
        late = late_members(fetcher, pieces, LATE_LEADS)
        members = [member for piece in pieces for member in piece.members if member not in late]
        pieces = _pieces("forecast", run, members)
        fetched = fetch_pieces(self.store, fetcher, TITLES["forecast"], pieces, connections, _keep)
        reasons = [reason for _, left_out in fetched for reason in left_out.values()]
        if ("forecast", run) in held_members(self.store):
            return []
        reason = next(iter(reasons), "no member is there")
        return [str(nothing_there(f"GEFS's temperature of {run}", reason))]

    def _forecasts(self, starts: Sequence[date]) -> list[Piece]:
        runs = {run for start in starts for run in self._runs_of(start) if run >= FIRST_FORECAST}
        return self._lacking("forecast", sorted(runs), self.settings.providers.gefs_members, set())

    def _reforecasts(self, *, recent_gaps_only: bool = True) -> list[Piece]:
        """The newest first."""
        providers = self.settings.providers
        starts = reforecast_starts(providers.reforecast_years, REFORECAST_STRIDE)
        starts = [start for start in starts[::-1] if start.year >= providers.first_year]
        members = min(REFORECAST_MEMBERS, providers.gefs_reforecast_members)
        gaps = known_gaps(self.store, recent_only=recent_gaps_only)
        return self._lacking("reforecast", starts, members, gaps)

    def _lacking(self, kind: Kind, starts: list[date], members: int, gaps: set[str]) -> list[Piece]:
        held, pieces = held_members(self.store) if starts else {}, []
        for start in starts:
            gap_name = Piece(kind, TEMPERATURE.name, start, ()).gap_name
            wanted = (member for member in range(members) if gap_name(member) not in gaps)
            pieces += _pieces(
                kind, start, [m for m in wanted if m not in held.get((kind, start), ())]
            )
        return pieces

    def _check(self) -> str:
        run = max(min(self._runs_of(self._newest_start)) - timedelta(1), FIRST_FORECAST)
        for field in (
            FieldId("forecast", TEMPERATURE.name, run, 0, LAST_LEAD),
            FieldId("reforecast", TEMPERATURE.name, LAST_REFORECAST, 0, LAST_EARLY_LEAD),
            FieldId("reforecast", TEMPERATURE.name, LAST_REFORECAST, 0, LAST_LEAD),
        ):
            sample(self.settings.providers, [field, replace(field, member=1)])
        return f"the run of {run} and the reforecasts reach day {LAST_LEAD}."


def _tables(settings: Settings) -> list[ImpactEnsembleSettings]:
    tables = (table for impact in settings.impacts for table in impact.ensemble)
    return [table for table in tables if table.source == "gefs"]


def _pieces(kind: Kind, start: date, members: list[int]) -> list[Piece]:
    return [
        Piece(kind, TEMPERATURE.name, start, tuple(members[first : first + MEMBERS_IN_PIECE]))
        for first in range(0, len(members), MEMBERS_IN_PIECE)
    ]


def _keep(store: Objects, piece: Piece, fields: dict[FieldId, FetchedField]) -> None:
    for member in {wanted.member for wanted in fields}:
        by_lead = {
            each.lead: field.values for each, field in fields.items() if each.member == member
        }
        write_member(store, piece.kind, piece.start, member, by_lead)


def _download(pieces: list[Piece]) -> list[Download]:
    """The line of a plan for pieces of one kind, or no line for none."""
    if not pieces:
        return []
    kind, members = pieces[0].kind, sum(len(piece.members) for piece in pieces)
    fields = len(LEADS[kind])
    early, indexes = (LAST_EARLY_LEAD, 2) if kind == "reforecast" else (0, fields)
    size = early * EARLY_REFORECAST_BYTES + (fields - early) * FIELD_BYTES + indexes * INDEX_BYTES
    runs = f"{len({piece.start for piece in pieces}):,} run(s)"
    return [Download(TITLES[kind], members * (fields + indexes), members * size, runs)]

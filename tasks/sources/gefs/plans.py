"""What the archive lacks of GEFS, in pieces that are fetched and archived one by one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from postproc.calendar import calendar_day, calendar_offset
from postproc.cases.bias import MIN_SETS
from postproc.cases.delays import BIAS_WINDOW
from tasks.archive.catalogue import VariableName
from tasks.archive.deliveries import held_deliveries
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources.gefs.layout import (
    FIELD_BYTES,
    FIRST_FORECAST,
    INDEX_BYTES,
    LEADS,
    FieldId,
    Kind,
    reforecast_starts,
)
from tasks.sources.source import Download

# Each piece is archived by itself, so an interrupted run loses at most one: 83 MB.
MEMBERS_IN_PIECE = 11
# More years improve the estimate of the bias, and more members hardly do, so few are fetched.
BIAS_MEMBERS = 3


@dataclass(frozen=True)
class Piece:
    """Some members of one variable of one run, at every lead."""

    kind: Kind
    variable: VariableName
    start: date
    members: tuple[int, ...]

    def __str__(self) -> str:
        return f"GEFS {self.kind} {self.variable} of {self.start}"

    def gap_name(self, member: int) -> str:
        return f"{self}, member {member}"

    def fields(self) -> list[FieldId]:
        return [
            FieldId(self.kind, self.variable, self.start, member, lead)
            for member in self.members
            for lead in LEADS[self.kind]
        ]


def download(title: str, pieces: Sequence[Piece]) -> list[Download]:
    """The line of a plan for pieces of one kind, or no line for none."""
    if not pieces:
        return []
    kind, members = pieces[0].kind, sum(len(piece.members) for piece in pieces)
    fields = members * len(LEADS[kind])
    indexes = fields if kind == "forecast" else 2 * members
    size = fields * FIELD_BYTES + indexes * INDEX_BYTES[kind]
    runs = len({piece.start for piece in pieces})
    return [Download(title, fields + indexes, size, f"{runs:,} run(s)")]


class GefsPlanner:
    def __init__(self, settings: Settings, store: Objects, gaps: set[str]) -> None:
        self._providers, self._gaps = settings.providers, gaps
        self._variables: list[VariableName] = ["height"]
        if settings.providers.gefs_wind:
            self._variables.append("wind")
        self._held: dict[tuple[str, VariableName, date], set[int]] = defaultdict(set)
        for delivery in held_deliveries(store):
            if delivery.source == "gefs":
                key = delivery.kind, delivery.fields[0], delivery.starts[0]
                self._held[key].update(delivery.members)

    def members_held(self, run: date) -> int:
        return len(self._held["forecast", "height", run])

    def forecast(self, run: date) -> list[Piece]:
        if run < FIRST_FORECAST:
            return []
        return self._lacking("forecast", [run], self._providers.gefs_members, self._variables)

    def reforecasts(self) -> list[Piece]:
        """All that the settings ask for, the newest first."""
        members = self._providers.gefs_reforecast_members
        return self._lacking("reforecast", self._wednesdays()[::-1], members, self._variables)

    def reforecasts_for_bias(self, runs: Iterable[date]) -> list[Piece]:
        """The heights of just enough reforecasts, of each year, to correct each of these runs."""
        chosen = set[date]()
        for run in (run for run in runs if run >= FIRST_FORECAST):
            for distances in self._bias_window(run):
                ranks = {
                    day: (not (day in chosen or self._held["reforecast", "height", day]), distance)
                    for day, distance in distances.items()
                }
                chosen.update(sorted(ranks, key=ranks.__getitem__)[:MIN_SETS])
        members = min(BIAS_MEMBERS, self._providers.gefs_reforecast_members)
        return self._lacking("reforecast", sorted(chosen, reverse=True), members, ["height"])

    def _bias_window(self, run: date) -> Iterable[dict[date, int]]:
        """For each year, the reforecasts in a run's bias window, and their days from its date."""
        years: dict[int, dict[date, int]] = defaultdict(dict)
        wednesdays = self._wednesdays()
        offsets = calendar_offset(calendar_day(wednesdays), calendar_day(run))
        for day, offset in zip(wednesdays, offsets.tolist(), strict=True):
            if BIAS_WINDOW[0] <= offset <= BIAS_WINDOW[1]:
                years[round((run - day).days / 365.25)][day] = abs(offset)
        return years.values()

    def _wednesdays(self) -> list[date]:
        """A reforecast from before the first analysis has nothing to be compared with."""
        providers = self._providers
        starts = reforecast_starts(providers.reforecast_years, providers.gefs_reforecast_stride)
        return [start for start in starts if start.year >= providers.first_year]

    def _lacking(
        self, kind: Kind, starts: Iterable[date], members: int, variables: list[VariableName]
    ) -> list[Piece]:
        pieces = []
        for start in starts:
            for variable in variables:
                run, held = Piece(kind, variable, start, ()), self._held[kind, variable, start]
                lacking = tuple(
                    member
                    for member in range(members)
                    if member not in held and run.gap_name(member) not in self._gaps
                )
                pieces += [
                    Piece(kind, variable, start, lacking[first : first + MEMBERS_IN_PIECE])
                    for first in range(0, len(lacking), MEMBERS_IN_PIECE)
                ]
        return pieces

"""Tests of an ensemble's run: that its members move and differ, and that it has its own date."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from postproc.calendar import DAY, values_on
from postproc.quality.flags import Check, Flag
from postproc.regimes.index import Definition

# In metres. Two packings of one field differ by less, and two days or members by tens of metres.
SAME_HEIGHT = 0.1
STILL_DAYS = 7
# A run is compared with the analyses from so many days before its date.
SHIFTS = np.arange(5, 36)
# It is compared over three days, and over its first alone, since the analysis ends days earlier.
COMPARED_DAYS = (3, 1)
# Another date fits clearly better if its misfit is under this share of the run's own date's, and
# under CHANCE_MARGIN of the closest that the weather ever came to repeating itself.
CLEARLY_BETTER, CHANCE_MARGIN = 0.5, 0.8
# A true run may begin a little beyond the largest change on record.
CHANGE_MARGIN = 1.1
SHORTEST_RECORD = 2500  # days
REMEDY = "Check how its file was made and dated, and deliver the right run."


def describe_run(flag: Flag, model: str) -> str:
    """A sentence that says what is wrong with a flagged run."""
    verdict = "has fewer members than it seems" if flag.check is Check.MEMBERS else "is refused"
    return f"The {model} run dated {flag.days[0]} {verdict}: {flag.cause}."


def member_flags(start: np.datetime64, heights: np.ndarray) -> tuple[np.ndarray, list[Flag]]:
    """Which members to keep, and why not the others. If most stand still, none is kept.

    Args:
        heights: By member and lead, some numbers in metres that sum a field up; NaN if it lacks.
    """
    days, delivered = np.array([start]), np.isfinite(heights).any(axis=(1, 2))
    still = _stands_still(heights)
    if 2 * still.sum() > delivered.sum():
        cause = "its fields stay the same from day to day"
        return np.zeros(len(heights), dtype=bool), [Flag(Check.FLAT_LINE, days, cause, REMEDY)]
    kept = ~(still | (delivered & _is_copy(heights)))
    if kept.all():
        return kept, []
    left = (kept & delivered).sum()
    cause = f"{(~kept).sum()} of its {delivered.sum()} members only repeat another or stand still"
    cause += (
        f", so it counts as {left}" if left > 1 else ", so it counts as one member, too few to use"
    )
    return kept, [Flag(Check.MEMBERS, days, cause, REMEDY)]


def _stands_still(heights: np.ndarray) -> np.ndarray:
    still = np.abs(np.diff(heights, axis=1)).max(axis=2) < SAME_HEIGHT
    if still.shape[1] < STILL_DAYS or not still.any():
        return np.zeros(len(heights), dtype=bool)
    return np.asarray(sliding_window_view(still, STILL_DAYS, axis=1).all(axis=2).any(axis=1))


def _is_copy(heights: np.ndarray) -> np.ndarray:
    """For each member, whether an earlier one has the same fields."""
    flat = np.nan_to_num(heights.reshape(len(heights), -1))
    # Few pairs agree even at a handful of places, and only those are compared in full.
    sample = flat[:, :: max(flat.shape[1] // 16, 1)]
    alike = np.abs(sample[:, None] - sample).max(axis=2) < SAME_HEIGHT
    is_copy = np.zeros(len(flat), dtype=bool)
    for first, second in zip(*np.nonzero(np.triu(alike, 1)), strict=True):
        if not is_copy[second]:
            is_copy[second] = np.abs(flat[first] - flat[second]).max() < SAME_HEIGHT
    return is_copy


class DateTest:
    """Compares runs with an analysis record: reduced fields on consecutive days."""

    def __init__(self, definition: Definition, days: np.ndarray, analysis: np.ndarray) -> None:
        self._definition, self._days, self._analysis = definition, days, analysis
        self._heights = definition.pattern_heights(analysis, days)
        self._changes = cache(self._changes_over)
        self._chance_misfits = cache(self._misfits_with_earlier_days)

    def flags(
        self,
        start: np.datetime64,
        members: np.ndarray,
        known_until: np.datetime64,
        initial_error: float,
    ) -> list[Flag]:
        """A flag if the run cannot be from its start, by the analyses up to `known_until`.

        Args:
            members: Reduced fields, by member and lead.
            initial_error: The `distance` that the model's runs have from their own first day.
        """
        if (other := self._better_date(start, members, known_until)) is not None:
            cause = f"its first days fit the analysis of {other} far better than that of its date"
        elif self._begins_too_far(start, members, known_until, initial_error):
            cause = "it begins too far from the analysis to be from that day"
        else:
            return []
        return [Flag(Check.ANALYSIS, np.array([start]), cause, REMEDY)]

    def distance(
        self, start: np.datetime64, members: np.ndarray, known_until: np.datetime64
    ) -> tuple[float, int] | None:
        """How far a run's first field is from the newest known analysis, and how many days on."""
        if (found := self._beginning(start, members, known_until)) is None:
            return None
        lead, row = found
        day = start + lead * DAY
        distances = self._definition.separation(
            members[:, lead], self._analysis[row], np.array([day])
        )
        return float(np.nanmedian(distances)), int((day - self._days[row]) / DAY)

    def _beginning(
        self, start: np.datetime64, members: np.ndarray, known_until: np.datetime64
    ) -> tuple[int, int] | None:
        """A run's first lead, and the row of the newest analysis known up to that day."""
        if not len(leads := np.flatnonzero(np.isfinite(members).all(axis=2).any(axis=0))):
            return None
        day = start + leads[0] * DAY
        first, end = np.searchsorted(self._days, [day - SHIFTS[-1], min(day, known_until) + DAY])
        rows = first + np.flatnonzero(np.isfinite(self._analysis[first:end, 0]))
        return (int(leads[0]), int(rows[-1])) if len(rows) else None

    def _begins_too_far(
        self, start: np.datetime64, members: np.ndarray, known_until: np.datetime64, error: float
    ) -> bool:
        """Whether it is further from the analysis than the flow ever moved in as many days."""
        if (found := self.distance(start, members, known_until)) is None:
            return False
        distance, days = found[0], max(found[1], 1)
        changes = self._changes(days)[self._days[days:] <= known_until]
        if np.isfinite(changes).sum() < SHORTEST_RECORD:
            return False
        return bool(distance > CHANGE_MARGIN * np.nanmax(changes) + error)

    def _better_date(
        self, start: np.datetime64, members: np.ndarray, known_until: np.datetime64
    ) -> np.datetime64 | None:
        """The earlier start whose analyses the run's first days follow, if there is one."""
        if (found := self._beginning(start, members, known_until)) is None:
            return None
        lead, row = found
        members = members[np.isfinite(members[:, lead, 0]), lead : lead + max(COMPARED_DAYS)]
        days = start + (lead + np.arange(members.shape[1])) * DAY
        run = self._definition.pattern_heights(members.mean(axis=0), days)
        other_days = days - SHIFTS[:, None] * DAY
        others = values_on(self._heights, self._days[0], other_days)
        others[other_days > known_until] = np.nan
        own_misfit = np.linalg.norm(run[0] - self._heights[row])
        squares = ((others - run) ** 2).sum(axis=2)
        for count in COMPARED_DAYS:
            misfits = np.nan_to_num(np.sqrt(squares[:, :count].mean(axis=1)), nan=np.inf)
            if misfits.min() < CLEARLY_BETTER * own_misfit:
                chance = self._chance_misfits(count)[self._days <= known_until]
                has_record = np.isfinite(chance).sum() >= SHORTEST_RECORD
                if has_record and misfits.min() < CHANCE_MARGIN * np.nanmin(chance):
                    return start - SHIFTS[misfits.argmin()] * DAY
        return None

    def _changes_over(self, days: int) -> np.ndarray:
        fields = self._analysis
        return self._definition.separation(fields[days:], fields[:-days], self._days[days:])

    def _misfits_with_earlier_days(self, count: int) -> np.ndarray:
        """For the `count` days that end on each day, the least misfit with SHIFTS before."""
        least = np.full(len(self._days), np.nan)
        for shift in SHIFTS[SHIFTS + count <= len(least)]:
            squares = ((self._heights[shift:] - self._heights[:-shift]) ** 2).sum(axis=1)
            means = sliding_window_view(squares, count).mean(axis=1)
            least[-len(means) :] = np.fmin(least[-len(means) :], means)
        return np.sqrt(least)

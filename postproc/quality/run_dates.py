"""Tests that an ensemble's run begins on the day that it is dated.

Heights are compared in the part of the field that the seven patterns span. The tests judge
real-time runs only, and need 2,500 days of analyses. The score is the misfit with the earlier day,
over the root of the misfit with a linear forecast from the two newest analyses. It is also worked
out without the field's level, so that a uniform bias hides nothing.

Runs were made from the real record, with a share of another year's weather as their initial error.
With analyses four days old, these shares of them are refused, by that error's RMS:

- A week old. 3 m: 100%. 6 m: 98%. 10 m: 77%. 6 m, and a bias of 20 m: 76%.
- Two weeks old. 3 m: 100%. 6 m: 100%. 10 m: 85%. 6 m, and a bias of 20 m: 82%.
"""

from functools import cache

import numpy as np

from postproc.calendar import DAY, values_on
from postproc.quality.flags import Check, Flag
from postproc.quality.runs import REMEDY
from postproc.regimes.index import Definition

# A run's first field is compared with the analyses from so many days before its date.
SHIFTS = np.arange(5, 36)
# Another date fits clearly better if its misfit is under this share of the newest analysis's, and
# its score is under CHANCE_MARGIN of the lowest that a true day of the record ever had.
CLEARLY_BETTER, CHANCE_MARGIN = 0.5, 0.8
# A true run may begin a little beyond the largest change on record.
CHANGE_MARGIN = 1.1
SHORTEST_RECORD = 2500  # days


class _EarlierDates:
    """Scores how much better a field fits some earlier day than it continues the newest ones.

    The score is its misfit with that day, over the root of its misfit with a linear forecast from
    the two newest analyses. The weather does come back to where it was, but seldom by surprise.
    """

    def __init__(self, days: np.ndarray, heights: np.ndarray, axes: np.ndarray) -> None:
        """`heights` are the analysis's `pattern_heights`, of which the part along `axes` counts."""
        self._days, self._heights, self._axes = days, heights @ axes, axes
        self._forecasts = cache(self._forecasts_for)
        self._record_scores = cache(self._scores_of_true_days)

    def better_shift(self, field: np.ndarray, day: np.datetime64, newest: int) -> int | None:
        """How many days earlier a field of `day` clearly belongs, by the rows up to `newest`."""
        field, known = field @ self._axes, self._heights[: newest + 1]
        others = values_on(known, self._days[0], day - SHIFTS * DAY)
        misfits = np.nan_to_num(np.linalg.norm(others - field, axis=1), nan=np.inf)
        if misfits.min() >= CLEARLY_BETTER * np.linalg.norm(field - known[-1]):
            return None
        age = int((day - self._days[newest]) / DAY)
        gap, base = max(age, 1), newest - (age == 0)
        scores = self._record_scores(gap)[: newest + 1]
        if np.isfinite(scores).sum() < SHORTEST_RECORD:
            return None
        score = misfits.min() / np.sqrt(np.linalg.norm(field - self._forecasts(gap)[base]))
        return int(SHIFTS[misfits.argmin()]) if score < CHANCE_MARGIN * np.nanmin(scores) else None

    def _forecasts_for(self, gap: int) -> np.ndarray:
        """From each day, for `gap` days later. It is fitted to days before any judged run."""
        heights = self._heights
        change = np.nan_to_num(np.diff(heights, axis=0, prepend=np.nan))
        predictors = np.column_stack([heights, change, np.ones(len(heights))])
        rows = np.flatnonzero(np.isfinite(heights[:-gap, 0] + heights[gap:, 0]))[:SHORTEST_RECORD]
        return predictors @ np.linalg.lstsq(predictors[rows], heights[rows + gap])[0]

    def _scores_of_true_days(self, gap: int) -> np.ndarray:
        heights, least = self._heights, np.full(len(self._heights), np.nan)
        for shift in SHIFTS:
            misfits = np.linalg.norm(heights[shift:] - heights[:-shift], axis=1)
            least[shift:] = np.fmin(least[shift:], misfits)
        surprise = np.full(len(heights), np.nan)
        surprise[gap:] = np.linalg.norm(heights[gap:] - self._forecasts(gap)[:-gap], axis=1)
        return least / np.sqrt(surprise)


class DateTest:
    """Compares runs with an analysis record: reduced fields on consecutive days."""

    def __init__(self, definition: Definition, days: np.ndarray, analysis: np.ndarray) -> None:
        self._definition, self._days, self._analysis = definition, days, analysis
        heights, level = definition.pattern_heights(analysis, days), definition.level_direction()
        # The second leaves the field's level out, so that a model's bias cannot hide an old run.
        whole = np.eye(len(level))
        self._earlier = [
            _EarlierDates(days, heights, axes) for axes in (whole, whole - np.outer(level, level))
        ]
        self._changes = cache(self._changes_over)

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
            cause = f"its first field fits the analysis of {other} far better than that of its date"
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
        whole = (i for i in range(members.shape[1]) if np.isfinite(members[:, i]).all(axis=1).any())
        if (lead := next(whole, None)) is None:
            return None
        day = start + lead * DAY
        first, end = np.searchsorted(self._days, [day - SHIFTS[-1], min(day, known_until) + DAY])
        rows = first + np.flatnonzero(np.isfinite(self._analysis[first:end, 0]))
        return (lead, int(rows[-1])) if len(rows) else None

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
        """The earlier start whose analysis the run begins with, if there is one."""
        if (found := self._beginning(start, members, known_until)) is None:
            return None
        lead, row = found
        day = start + lead * DAY
        field = self._definition.pattern_heights(
            np.nanmean(members[:, lead], axis=0), np.array(day)
        )
        for earlier in self._earlier:
            if shift := earlier.better_shift(field, day, row):
                return start - shift * DAY
        return None

    def _changes_over(self, days: int) -> np.ndarray:
        fields = self._analysis
        return self._definition.separation(fields[days:], fields[:-days], self._days[days:])

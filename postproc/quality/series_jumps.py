"""Overnight jumps in a series that its own past does not allow: spikes, and changes of level."""

from functools import cached_property

import numpy as np

from postproc.calendar import DAY
from postproc.quality.flags import Check, Flag, flag_days

# Whole weeks, so that weekdays meet their like.
YEAR = 364
# The first days of a series are judged against this much of it.
FIRST_RECORD = 2 * YEAR
# A jump is too large at this many times a large one of the record.
CALENDAR_RATIO, VOLATILE_RATIO = 2.5, 3.0
# The large one is the fifth largest, so that two faults, each there and back, excuse no third.
LARGE_RANK = 5
# A series follows the calendar, as temperature and demand do and prices do not, if it has this
# rank correlation with itself a year earlier.
FOLLOWS_CALENDAR = 0.6
# A volatile series may spike for so many days, and by so many times the jump that is allowed.
SPIKE_DAYS, SPIKE_RATIO = 14, 100
# After so many days at another level, a series that follows the calendar has changed for good.
LASTING_DAYS = 3
# Later than this the seasons alone can bring it back to its old value, so only a jump counts.
DRIFT_DAYS = 28


def jump_flags(days: np.ndarray, values: np.ndarray, breaks: np.ndarray) -> list[Flag]:
    """The days that a jump took away from the series' level, until it came back, if it has."""
    jumps = _Jumps(days, values, breaks)
    away, step, end = np.zeros(len(days), bool), [], 0
    for first in jumps.candidates():
        if first <= end or abs(jumps.size[first]) <= (allowed := jumps.allowed(first)):
            continue
        if jumps.is_recovery(first) or jumps.wanders_as_far(first):
            continue
        end, volatile = jumps.return_after(first, allowed), not jumps.follows_calendar
        if end == len(days) and end - first >= (SPIKE_DAYS + 1 if volatile else LASTING_DAYS):
            cause = (
                f"on {days[first]} it jumped by far more than its past allows and stayed there, as "
                "it would in another unit"
            )
            remedy = (
                f"Correct the file or, if the level really did change, add {days[first]} to the "
                "series' `breaks`."
            )
            step = flag_days(Check.STEP, days[first:], cause, remedy)
        else:
            away[first:end] = not jumps.is_believable(first, end, allowed)
    cause = "it jumps by far more than it otherwise does"
    remedy = "Correct those days in the file, or leave them blank."
    return flag_days(Check.RANGE, days[away], cause, remedy) + step


class _Jumps:
    """Each value's change from the one before, beyond what its weekday usually brings."""

    def __init__(self, days: np.ndarray, values: np.ndarray, breaks: np.ndarray) -> None:
        self._values, self._at = values, (days - days[0]) // DAY
        self._without_weekdays = values - _weekly_cycle(self._at, values)
        # A series may wander further across a gap.
        gaps = np.diff(self._at, prepend=-1)
        self.size = np.diff(self._without_weekdays, prepend=values[0]) / np.sqrt(gaps)
        declared = np.searchsorted(days, breaks)
        self.size[declared[declared < len(days)]] = 0

    @cached_property
    def follows_calendar(self) -> bool:
        _, now, before = np.intersect1d(self._at, self._at + YEAR, return_indices=True)
        if len(now) < YEAR / 2:
            return False
        # Year by year, so that growth or a change of level does not pass for a season.
        parts = zip(
            *(np.array_split(rows, -(-len(now) // YEAR)) for rows in (now, before)), strict=True
        )
        correlations = [
            np.corrcoef(_ranks(self._values[one]), _ranks(self._values[other]))[0, 1]
            for one, other in parts
        ]
        return bool(np.median(correlations) > FOLLOWS_CALENDAR)

    def candidates(self) -> np.ndarray:
        """The rows worth a closer look: large against the years before theirs."""
        years = range(0, len(self.size), YEAR)
        large = [self._large(max(row, FIRST_RECORD), yearly=True) for row in years]
        return np.flatnonzero(np.abs(self.size) > 2 * np.repeat(large, YEAR)[: len(self.size)])

    def allowed(self, row: int, until: int | None = None) -> float:
        """The largest jump to believe at a row, from the record before it or before `until`."""
        ratio = CALENDAR_RATIO if self.follows_calendar else VOLATILE_RATIO
        large = self._large(max(until or row + 2, FIRST_RECORD), yearly=self.follows_calendar)
        # A price or a fleet that has doubled moves twice as far.
        sizes = np.abs(self._values[:row])
        recent = sizes[-YEAR if self.follows_calendar else -DRIFT_DAYS :]
        growth = np.median(recent) / typical if (typical := np.median(sizes)) else 1
        return ratio * large * max(1, growth) or np.inf

    def is_recovery(self, row: int) -> bool:
        """Whether a jump leads back to what earlier years had at that time."""
        age = self._at[row] - self._at[:row]
        season = self._values[:row][(age > YEAR / 2) & ((age + 14) % YEAR <= 28)]
        if not len(season):
            return False
        before, after = np.abs(self._values[row - 1 : row + 1] - np.median(season[-90:]))
        return bool(after < before / 2)

    def wanders_as_far(self, row: int) -> bool:
        """Whether the level moves that far anyway, and not with the seasons, like that of gas."""
        low, high = np.quantile(self._values[max(0, row - FIRST_RECORD) : row], [0.01, 0.99])
        return not self.follows_calendar and bool(abs(self.size[row]) < high - low)

    def return_after(self, first: int, allowed: float) -> int:
        """The first row that is back at the level before the jump, or the number of rows."""
        level, jump = self._without_weekdays, self.size[first]
        distance = np.sign(jump) * (level[first:] - level[first - 1])
        back = distance < min(abs(jump) / 3, allowed / 2)
        last_year = self._values[max(0, first - YEAR) : first]
        low, high = last_year.min() - allowed / 2, last_year.max() + allowed / 2
        if self.follows_calendar:
            back[DRIFT_DAYS:] = False
            before = self._values[first - 1 : -1]
            homeward = (jump * self.size[first:] < 0) | (before < low) | (before > high)
            back |= homeward & (np.abs(self.size[first:]) > min(allowed, abs(jump) / 2))
        # A value in another unit can pass through the old level, but not stay there for long.
        for row in first + np.flatnonzero(back):
            after = self._values[row : row + np.clip(row - first, 7, YEAR)]
            if low < after[0] < high and low < np.median(after) < high:
                return int(row)
        return len(level)

    def is_believable(self, first: int, end: int, allowed: float) -> bool:
        """Whether the rows from a jump up to its return are real all the same."""
        jump, ended = abs(self.size[first]), end < len(self.size)
        if jump > SPIKE_RATIO * allowed:
            return False
        if ended and end - first <= SPIKE_DAYS and jump <= self.allowed(first, len(self.size)):
            return True  # later days have brought the like
        if end - first == 1:
            return False
        faded = ended and abs(self.size[end]) < min(allowed, jump / 2)
        return faded or (not self.follows_calendar and end - first <= SPIKE_DAYS)

    def _large(self, end: int, *, yearly: bool) -> float:
        """A large jump among those before a row. With `yearly`, one that most years have."""
        sizes = np.abs(self.size[:end])
        rank = min(len(sizes), max(LARGE_RANK, 2 * len(sizes) // YEAR if yearly else 0))
        return float(np.partition(sizes, -rank)[-rank])


def _weekly_cycle(at: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum of the changes that each day's weekday typically brought in the last seven weeks."""
    weeks, daily = 7, np.full(at[-1] + 1, np.nan)
    daily[at] = values
    changes = np.nan_to_num(np.diff(daily, prepend=np.nan))
    # Days in another unit must not set the cycle of the weeks after them.
    largest = np.quantile(np.abs(changes[:FIRST_RECORD]), 0.99)
    changes = changes.clip(-largest, largest)
    padded = np.r_[np.zeros(7 * weeks), changes]
    earlier = np.stack([padded[7 * week :][: len(daily)] for week in range(weeks)], axis=1)
    typical = np.sort(earlier, axis=1)[:, weeks // 2]
    # A week's changes must cancel, or the sum would drift.
    typical -= np.convolve(typical, np.ones(7) / 7)[: len(typical)]
    # Where there is no cycle, its estimate would only add noise.
    helps = np.abs(changes - typical)[:FIRST_RECORD].sum() < np.abs(changes[:FIRST_RECORD]).sum()
    return helps * typical.cumsum()[at]


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), values) + 1e-6 * np.arange(len(values))

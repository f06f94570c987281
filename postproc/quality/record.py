"""Range, step and flat-line tests of a series against its own earlier years.

A value's verdict depends on no later value, so a hindcast agrees with the live run.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from postproc.calendar import CALENDAR_DAYS, DAY, calendar_day, winter_year

MIN_YEARS = 3
# No record was there to judge the first years by. At this many, each is judged by the others.
REVIEWED_YEARS = 5
SEASON_DAYS = 91
# The margin beyond the season's record, as a share of that record's width. Short records are
# broken by more, so it is MARGIN_YEARS divided by the record's years, down to LEAST_MARGIN.
MARGIN_YEARS, LEAST_MARGIN = 5, 0.2
# A spoiled stretch with no jump at its end is over once it has kept within the record this long.
RECOVERY_DAYS = 31
# A year with more flagged values sets no records: its others may be spoiled too.
SOUND_YEAR = 0.05
LEAST_REPEATS = 7


@dataclass(frozen=True, eq=False)
class _Record:
    """The extremes of the sound values of some July-to-June years, around each calendar day."""

    low: np.ndarray
    high: np.ndarray
    years: np.ndarray
    largest_step: float

    @classmethod
    def of_year(cls, position: np.ndarray, values: np.ndarray, steps: np.ndarray) -> "_Record":
        low, high = np.full(CALENDAR_DAYS, np.inf), np.full(CALENDAR_DAYS, -np.inf)
        low[position] = high[position] = values
        low = minimum_filter1d(low, SEASON_DAYS, mode="wrap")
        high = maximum_filter1d(high, SEASON_DAYS, mode="wrap")
        return cls(low, high, np.isfinite(low), np.abs(steps).max(initial=0))

    @classmethod
    def joined(cls, records: list["_Record"]) -> "_Record":
        shape = len(records), CALENDAR_DAYS
        return cls(
            np.reshape([record.low for record in records], shape).min(axis=0, initial=np.inf),
            np.reshape([record.high for record in records], shape).max(axis=0, initial=-np.inf),
            np.reshape([record.years for record in records], shape).sum(axis=0),
            max((record.largest_step for record in records), default=0),
        )

    def admits(self, other: "_Record", *, leeway: float) -> bool:
        """Whether all of another record's values would pass against this one."""
        margins, step_limits = self.limits(np.arange(CALENDAR_DAYS), leeway=leeway)
        both = (self.years > 0) & other.years
        excess = np.maximum(other.high[both] - self.high[both], self.low[both] - other.low[both])
        return not ((excess > margins[both]).any() or other.largest_step > step_limits.min())

    def limits(self, position: np.ndarray, *, leeway: float) -> tuple[np.ndarray, np.ndarray]:
        """How far beyond the record a value may lie, and its largest step. Infinite if unknown."""
        years = self.years[position]
        if not self.largest_step:
            return np.full(len(years), np.inf), np.full(len(years), np.inf)
        share = np.maximum(MARGIN_YEARS / np.maximum(years, 1), LEAST_MARGIN)
        share[years < MIN_YEARS] = np.inf
        # A season in which the series hardly varies, as snow in summer, may still vary a little.
        width = np.maximum(self.high - self.low, (self.high.max() - self.low.min()) / 4)[position]
        return share * width * leeway, (1 + 2 * share) * self.largest_step


@dataclass
class _Stretch:
    """Spoiled values. A wrong offset or unit also spoils those that happen to look usual."""

    direction: float  # 1 if it began upwards, -1 if downwards
    last_alarm: int  # the last day on which it jumped, or lay outside the record
    least_step_back: float = 0.0


def spoiled(days: np.ndarray, values: np.ndarray, *, leeway: float = 1) -> np.ndarray:
    """Which values belong to a stretch that began with a jump, or clearly outside the record.

    The stretch ends with a jump back, or after RECOVERY_DAYS within the record.

    Args:
        days: Ascending. They need not be consecutive.
        values: One for each day; NaN where it is missing.
        leeway: Widens the margin of the range, for a series that breaks its records by more.
    """
    known = np.isfinite(values)
    days, values = days[known], values[known]
    numbers, position, years = days.astype(int), calendar_day(days), winter_year(days)
    steps = np.r_[0, np.diff(values) / np.diff(numbers)]  # per day, so that a gap is no jump
    failed = np.zeros(len(days), dtype=bool)
    stretch = None
    records: list[_Record] = []
    for year in np.unique(years):
        rows, record = np.flatnonzero(years == year), _Record.joined(records)
        margins, step_limits = record.limits(position[rows], leeway=leeway)
        above = values[rows] - record.high[position[rows]]
        below = record.low[position[rows]] - values[rows]
        excess = np.where(np.isfinite(margins), np.maximum(above, below), 0)
        jumps = np.abs(steps[rows]) > step_limits
        if stretch or jumps.any() or (excess > margins).any():
            for at, row in enumerate(rows):
                if stretch:
                    stretch = _continued(stretch, numbers[row], steps[row], jumps[at], excess[at])
                elif jumps[at]:
                    stretch = _Stretch(np.sign(steps[row]), numbers[row], abs(steps[row]) / 2)
                elif excess[at] > margins[at]:
                    stretch = _Stretch(np.sign(above[at]), numbers[row])
                failed[row] = stretch is not None
        if failed[rows].mean() <= SOUND_YEAR:
            sound = rows[~failed[rows]]
            sound_steps = steps[sound[~failed[sound - 1]]]
            records.append(_Record.of_year(position[sound], values[sound], sound_steps))
            if len(records) == REVIEWED_YEARS:
                records = _consistent(records, leeway=leeway)
    flagged = np.zeros(len(known), dtype=bool)
    flagged[known] = failed
    return flagged


def _consistent(records: list[_Record], *, leeway: float) -> list[_Record]:
    """The years' records, less any that the others would have flagged."""
    return [
        record
        for record in records
        if _Record.joined([other for other in records if other is not record]).admits(
            record, leeway=leeway
        )
    ]


def _continued(
    stretch: _Stretch, day: int, step: float, is_jump: bool, excess: float
) -> _Stretch | None:
    """The stretch after one more value, or None if that value is sound again."""
    jumps_back = is_jump and -stretch.direction * step > stretch.least_step_back
    if excess <= 0 and (jumps_back or day - stretch.last_alarm > RECOVERY_DAYS):
        return None
    last_alarm = day if excess > 0 else stretch.last_alarm
    # Values in too large a unit take large steps all the time, so the step back must stand out.
    return _Stretch(stretch.direction, last_alarm, max(stretch.least_step_back, 1.5 * abs(step)))


def flat_line(days: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which values have stood still for over twice as long as the series has before.

    Its second longest rest sets the limit, since the longest may be a fault of the first years.
    """
    firsts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    repeats = np.diff(firsts, append=len(values)) - 1
    stuck, longest = np.zeros(len(values), dtype=bool), [0, 0]
    for first, count in zip(firsts[repeats > 0], repeats[repeats > 0], strict=True):
        limit = max(2 * longest[0], LEAST_REPEATS)
        if count > limit and days[first] - days[0] >= 365 * MIN_YEARS * DAY:
            stuck[first + limit + 1 : first + count + 1] = True
        else:
            longest = sorted([*longest, count])[1:]
    return stuck


def revision_size(
    old_days: np.ndarray, old_values: np.ndarray, days: np.ndarray, values: np.ndarray
) -> float:
    """The RMS change on the days that two versions share, in standard deviations of the old one.

    It is 0 if they cannot be compared.
    """
    if old_values.shape[1:] != values.shape[1:]:
        return 0.0
    _, old_rows, rows = np.intersect1d(old_days, days, return_indices=True)
    change = values[rows] - old_values[old_rows]
    if not (np.isfinite(change).any() and (variance := np.nanvar(old_values, axis=0).mean())):
        return 0.0
    return float(np.sqrt(np.nanmean(change**2) / variance))

"""Range, step and flat-line tests of a series against its own earlier years.

A value's verdict depends on no later value, so a hindcast agrees with the live run.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from postproc.calendar import CALENDAR_DAYS, calendar_day, winter_year

MIN_YEARS = 3
SEASON_DAYS = 91
# The margin beyond the season's record, as a share of that record's width. Short records are
# broken by more, so it is MARGIN_YEARS divided by the record's years, down to LEAST_MARGIN.
MARGIN_YEARS, LEAST_MARGIN = 5, 0.2
# An index that stays high or low for months sets few records, and breaks them by this much more.
SLOW_MARGIN = 4
# A spoiled stretch with no jump at its end is over once it has kept within the record this long.
RECOVERY_DAYS = 31
# A year with more flagged values sets no records: its others may be spoiled too.
SOUND_YEAR = 0.05
LEAST_REPEATS = 7


class _Record:
    """The extremes of the sound values of whole July-to-June years, by calendar day."""

    def __init__(self) -> None:
        self.low, self.high = np.full(CALENDAR_DAYS, np.inf), np.full(CALENDAR_DAYS, -np.inf)
        self.years = np.zeros(CALENDAR_DAYS)
        self.largest_step = 0.0

    def add_year(self, position: np.ndarray, values: np.ndarray, steps: np.ndarray) -> None:
        low, high = np.full(CALENDAR_DAYS, np.inf), np.full(CALENDAR_DAYS, -np.inf)
        low[position] = high[position] = values
        low = minimum_filter1d(low, SEASON_DAYS, mode="wrap")
        high = maximum_filter1d(high, SEASON_DAYS, mode="wrap")
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
        self.years += np.isfinite(low)
        self.largest_step = np.abs(steps).max(initial=self.largest_step)

    def limits(self, position: np.ndarray, *, slow: bool) -> tuple[np.ndarray, np.ndarray]:
        """How far beyond the record a value may lie, and its largest step. Infinite if unknown."""
        years = self.years[position]
        if not self.largest_step:
            return np.full(len(years), np.inf), np.full(len(years), np.inf)
        share = np.maximum(MARGIN_YEARS / np.maximum(years, 1), LEAST_MARGIN)
        share[years < MIN_YEARS] = np.inf
        # A season in which the series hardly varies, as snow in summer, may still vary a little.
        width = np.maximum(self.high - self.low, (self.high.max() - self.low.min()) / 4)[position]
        return share * width * (SLOW_MARGIN if slow else 1), (1 + 2 * share) * self.largest_step


@dataclass
class _Stretch:
    """Spoiled values. A wrong offset or unit also spoils those that happen to look usual."""

    direction: float  # 1 if it began upwards, -1 if downwards
    last_alarm: int  # the last day on which it jumped, or lay outside the record
    least_step_back: float = 0.0


def spoiled(days: np.ndarray, values: np.ndarray, *, slow: bool = False) -> np.ndarray:
    """Which values belong to a stretch that began with a jump, or clearly outside the record.

    The stretch ends with a jump back, or after RECOVERY_DAYS within the record.

    Args:
        days: Ascending. They need not be consecutive.
        values: One for each day; NaN where it is missing.
        slow: Whether the series may stay high or low for months, as ENSO does.
    """
    known = np.isfinite(values)
    days, values = days[known], values[known]
    numbers, position, years = days.astype(int), calendar_day(days), winter_year(days)
    steps = np.r_[0, np.diff(values) / np.diff(numbers)]  # per day, so that a gap is no jump
    failed = np.zeros(len(days), dtype=bool)
    record, stretch = _Record(), None
    for year in np.unique(years):
        rows = np.flatnonzero(years == year)
        margins, step_limits = record.limits(position[rows], slow=slow)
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
            record.add_year(position[sound], values[sound], steps[sound[~failed[sound - 1]]])
    flagged = np.zeros(len(known), dtype=bool)
    flagged[known] = failed
    return flagged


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
    """Which values have stood still for over twice as long as the series ever did before."""
    series = pd.Series(values)
    repeats = series.groupby((series != series.shift()).cumsum()).cumcount()
    longest_before = repeats.cummax().where(repeats == 0).ffill()
    has_record = days - days[:1] >= np.timedelta64(365 * MIN_YEARS, "D")
    return has_record & (repeats > np.maximum(2 * longest_before, LEAST_REPEATS)).to_numpy()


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

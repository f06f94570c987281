"""The tests of a user's daily series: zeros for gaps, flat lines, jumps, and a rewritten past.

A series may be anything from rain to a price, so nothing is a fault if its own record has the
like. Series are by day, in order, and without their missing days.
"""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from postproc.calendar import as_days, month
from postproc.quality.flags import Check, Flag, flag_days, is_flagged
from postproc.quality.series_breaks import at_newest_level
from postproc.quality.series_jumps import jump_flags

YEAR = 365
# Below this share of the first years' size a value counts as zero, as one in GW for MW would.
NEARLY_ZERO = 0.01
# Zeros belong to a series if they are this share of some calendar month, and come in most years.
COMMON_ZEROS = 0.1
# A season keeps clear of zero if its smallest value is this share of its median. A series that
# changes sign at another time of year needs the wider berth.
CLEAR_OF_ZERO, CLEAR_OF_SIGN_CHANGE = 0.02, 0.33
# A flat line has at least so many days, and is so many times as long as those like it.
FLAT_DAYS, FLAT_RATIO = 5, 3
# A series that rests at its lowest value now and then may do so for this many days.
SEASON_AT_REST = 120
MIN_SHARED_DAYS = 28
CORRECT_OR_BLANK = "Correct those days in the file, or leave them blank."


def series_flags(series: pd.Series, breaks: Sequence[date] = ()) -> list[Flag]:
    """The days to leave out. Give it only what was known: later days can clear an earlier one.

    Args:
        breaks: The days on which the level is known to have changed.

    Returns:
        The flags. One of `Check.STEP` means that the series is still at a level of unknown meaning.
    """
    if len(series) < YEAR:
        return []
    days, values = as_days(series.index), at_newest_level(series, breaks).to_numpy(float)
    cause = "it is zero or nearly so, which it never comes near at that time of year"
    flags = flag_days(Check.RANGE, days[_false_zeros(days, values)], cause, CORRECT_OR_BLANK)
    sound = ~is_flagged(days, flags)
    days, values = days[sound], values[sound]
    cause = "it stays at one value for far longer than it otherwise does"
    flags += flag_days(Check.FLAT_LINE, days[_flat_lines(values)], cause, CORRECT_OR_BLANK)
    sound = ~is_flagged(days, flags)
    return flags + jump_flags(days[sound], values[sound], as_days(list(breaks)))


def _false_zeros(days: np.ndarray, values: np.ndarray) -> np.ndarray:
    zero = np.abs(values) <= NEARLY_ZERO * np.median(np.abs(values[: 2 * YEAR]))
    if not zero.any() or zero.all():
        return np.zeros(len(values), bool)
    months, years = month(days), days.astype("datetime64[Y]").astype(int)
    year_count = len(np.unique(years))
    resolution = np.diff(np.unique(values)).min()
    clear = CLEAR_OF_ZERO if values.min() >= 0 else CLEAR_OF_SIGN_CHANGE
    false = np.zeros(len(values), bool)
    for each in np.unique(months[zero]):
        zeros = zero & (months == each)
        season = values[~zero & np.isin((months - each) % 12, (11, 0, 1))]
        common = zeros.sum() >= COMMON_ZEROS * (months == each).sum()
        if not len(season) or (common and 2 * len(np.unique(years[zeros])) > year_count):
            return np.zeros(len(values), bool)
        if season.min() > max(clear * np.median(season), 2 * resolution):
            false |= zeros
    return false


def _flat_lines(values: np.ndarray) -> np.ndarray:
    """Which values only repeat the one before. The highest may rest for ever, as a full lake."""
    firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lengths, levels = np.diff(np.r_[firsts, len(values)]), values[firsts]
    lowest, highest = levels == levels.min(), levels == levels.max()
    # The third longest, so that one flat line does not excuse another.
    usual = np.sort(np.r_[1, 1, 1, lengths[~lowest & ~highest]])[-3]
    # Dry spells and summers without heating rest at the lowest value, and only once a year.
    longest_rest = np.sort(np.r_[usual, usual, lengths[lowest]])[-2]
    allowed = np.maximum(FLAT_RATIO * np.where(lowest, longest_rest, usual), FLAT_DAYS - 1)
    if (lengths[lowest] > 1).sum() > 1:
        allowed[lowest] = np.maximum(allowed[lowest], SEASON_AT_REST)
    # Zero is what fills a gap, so it gets no benefit of the doubt.
    allowed[(levels == 0) & ~lowest] = usual + 1
    flat = np.repeat((lengths > allowed) & ~highest, lengths)
    flat[firsts[levels != 0]] = False
    return flat


def disagreement(before: pd.Series, after: pd.Series) -> float:
    """The typical difference on the days that two versions share; NaN if they share too few.

    It is the median, so that mending a bad stretch does not count, and is in standard deviations
    of `before`. Days on which both are zero say nothing, and are skipped.
    """
    before, after = before.align(after, join="inner")
    if len(before) < MIN_SHARED_DAYS or before.std() == 0:
        return np.nan
    return float((after - before)[(before != 0) | (after != 0)].abs().median() / before.std())


def could_be_normal(past: pd.Series, value: float) -> bool:
    """False if the series has a year of values, and its last two lie all on one side of this."""
    recent = past.iloc[-2 * YEAR :]
    return len(recent) < YEAR or bool(recent.min() <= value <= recent.max())

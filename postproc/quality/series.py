"""The tests of a user's daily series: zeros for gaps, flat lines, jumps, and a rewritten past.

A series may be anything from rain to a price, so nothing is a fault if its own record has the
like. Series are by day, in order, and without their missing days.
"""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from postproc.calendar import as_days, month
from postproc.quality.flags import Check, Flag, flag_days, is_flagged
from postproc.quality.series_breaks import at_newest_level
from postproc.quality.series_jumps import CORRECT_OR_BLANK, jump_flags

YEAR = 365
# A season keeps clear of zero if its low values are this share of its median. A series that comes
# near zero at another time of year needs the wider berth.
CLEAR_OF_ZERO, WIDE_BERTH = 0.02, 0.33
# A flat line has at least so many days, and is so many times as long as one run in a hundred.
FLAT_DAYS, FLAT_RATIO = 5, 3
# The lowest or highest value is a bound, such as no rain, once it has been reached so many times.
BOUND_VISITS = 4
# A series may rest at its lower bound for this many days, whatever it did before.
SEASON_AT_REST = 120
# A store, such as a lake, moves by under this share of its range on the typical day. It may
# stand still for so many days.
STORE_PACE, STORE_AT_REST = 0.02, 21
CURRENCY = re.compile(r"[€$£¥¢]|\b(euros?|eur|usd|gbp|chf|dkk|nok|sek|pln|czk|ct|p)\b", re.I)
MIN_SHARED_DAYS = 28


def series_flags(series: pd.Series, breaks: Sequence[date] = (), unit: str = "") -> list[Flag]:
    """The days to leave out. Give it only what was known: later days can clear an earlier one.

    Args:
        breaks: The days on which the level is known to have changed.
        unit: If it names a currency the series is a price, which may spike however calm its past.

    Returns:
        The flags. One of `Check.STEP` means that the series is still at a level of unknown meaning.
    """
    if len(series) < YEAR:
        return []
    days, values = as_days(series.index), at_newest_level(series, breaks).to_numpy(float)
    cause = "it is zero, which it never comes near at that time of year"
    flags = flag_days(Check.RANGE, days[_false_zeros(days, values)], cause, CORRECT_OR_BLANK)
    sound = ~is_flagged(days, flags)
    days, values = days[sound], values[sound]
    cause = "it stays at one value for far longer than it otherwise does"
    flags += flag_days(Check.FLAT_LINE, days[_flat_lines(values)], cause, CORRECT_OR_BLANK)
    sound = ~is_flagged(days, flags)
    return flags + jump_flags(days[sound], values[sound], is_price=bool(CURRENCY.search(unit)))


def _false_zeros(days: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which zeros stand apart from all the other values of their season."""
    zero, false = values == 0, np.zeros(len(values), bool)
    if not zero.any() or zero.all():
        return false
    months, others = month(days), values[~zero]
    resolution = np.diff(np.unique(values)).min()
    comes_near = others.min() <= max(CLEAR_OF_ZERO * np.median(others), 2 * resolution)
    # The more zeros there are, the further off the rest must be: a gauge may skip all light rain.
    berth = max(WIDE_BERTH if comes_near else CLEAR_OF_ZERO, 1.5 * zero.mean())
    for each in np.unique(months[zero]):
        season = values[~zero & np.isin((months - each) % 12, (11, 0, 1))]
        low, median = np.quantile(season, [0.002, 0.5]) if len(season) else (0, 0)
        if low > max(berth * median, 2 * resolution):
            false |= zero & (months == each)
    return false


def _flat_lines(values: np.ndarray) -> np.ndarray:
    """Which values only repeat the one before, for longer than the series does by itself."""
    firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lengths, levels = np.diff(np.r_[firsts, len(values)]), values[firsts]
    # The highest so far, since a fleet's capacity grows.
    lowest, highest = levels == levels.min(), levels == np.maximum.accumulate(levels)
    _, level_ids, visits = np.unique(levels, return_inverse=True, return_counts=True)
    # A store that fills or empties for the first time stays so, too.
    low, high = np.quantile(values, [0.001, 0.999])
    is_store = np.median(np.abs(np.diff(values))) < STORE_PACE * (high - low)
    is_bound = visits[level_ids] >= BOUND_VISITS

    def longest_allowed(runs: np.ndarray, at_least: int) -> float:
        # A quantile, so that earlier flat lines excuse no later one.
        long_run = np.quantile(np.r_[1, lengths[runs]], 0.99, method="higher")
        return max(FLAT_RATIO * long_run, at_least)

    usual = longest_allowed(~lowest & ~highest, STORE_AT_REST if is_store else FLAT_DAYS - 1)
    allowed = np.full(len(levels), usual, float)
    allowed[lowest & (is_bound | is_store)] = longest_allowed(lowest, SEASON_AT_REST)
    allowed[(highest & is_bound) | (is_store & (levels == levels.max()))] = np.inf
    flat = np.repeat(lengths > allowed, lengths)
    # The first day of a flat line is real, unless it is the zero that fills a gap.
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

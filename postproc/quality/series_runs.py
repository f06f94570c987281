"""Tests of one model's runs of a series, in any unit. Each run is judged by the earlier ones."""

from collections import defaultdict

import numpy as np

from postproc.quality.flags import Check, Flag, flag_days
from postproc.quality.runs import REMEDY

# Fewer values than this may be equal by chance.
LEAST_VALUES = 7
# From then on the earlier runs have seen every season.
YEAR = np.timedelta64(330, "D")
# In spans of the values so far: how far a run may lie beyond them, and a single value.
RUN_REACH, VALUE_REACH = 2, 10
# A run whose values span less than this share of any earlier run's is in a larger unit.
LEAST_SPAN = 0.01

FAR = Check.PAST, "the values lie far from those of the earlier runs, as in another unit"
REPEATED = Check.PAST, "the values only repeat the run before"
CONSTANT = Check.FLAT_LINE, "the values never change"
WILD = Check.RANGE, "some members have impossible values, and are left out"
COPIES = Check.MEMBERS, "some members only repeat another, and are left out"


def screen_runs(starts: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, list[Flag]]:
    """The values with NaN for what is left out, and why.

    Args:
        starts: Rising.
        values: By start, member and lead; NaN where absent. Every run has a value.
    """
    sound, failed = values.copy(), defaultdict(list)
    low, high, least_span = np.inf, -np.inf, np.inf
    for row, (start, run) in enumerate(zip(starts, sound, strict=True)):
        has_year, faults = start - starts[0] >= YEAR and high > low, []
        if has_year:
            reach = VALUE_REACH * (high - low)
            wild = ((run < low - reach) | (run > high + reach)).any(axis=1)
            if 0 < 2 * wild.sum() <= np.isfinite(run).any(axis=1).sum():
                run[wild], faults = np.nan, [WILD]
        given = run[np.isfinite(run)]
        lowest, highest = given.min(), given.max()
        span, is_long = highest - lowest, given.size >= LEAST_VALUES
        if has_year:
            middle = np.median(given)
            is_far = max(low - middle, middle - high) > RUN_REACH * (high - low)
            is_far |= is_long and 0 < span < LEAST_SPAN * least_span and lowest != 0
        else:
            is_far = high > low and max(low - highest, lowest - high) > RUN_REACH * max(
                high - low, span
            )
        refusal = None
        # Rain and degree days rest at zero.
        if is_long and span == 0 and (lowest != 0 or (high > low and least_span > 0 and low != 0)):
            refusal = CONSTANT
        elif is_far:
            refusal = FAR
        elif is_long and span and row and np.array_equal(values[row], values[row - 1], True):
            refusal = REPEATED
        if refusal:
            run[:], faults = np.nan, [refusal]
        else:
            low, high, least_span = min(low, lowest), max(high, highest), min(least_span, span)
            if (copies := _copies(run)).any():
                run[copies] = np.nan
                faults.append(COPIES)
        for fault in faults:
            failed[fault].append(start)
    return sound, [
        flag
        for (check, cause), days in failed.items()
        for flag in flag_days(check, np.unique(np.array(days, "datetime64[D]")), cause, REMEDY)
    ]


def _copies(run: np.ndarray) -> np.ndarray:
    """For each member, whether an earlier one has the same values, and these vary."""
    first = {member.tobytes(): number for number, member in reversed(list(enumerate(run)))}
    is_copy = np.ones(len(run), dtype=bool)
    is_copy[list(first.values())] = False
    return is_copy & ((np.abs(np.diff(run, axis=1)) > 0).sum(axis=1) >= LEAST_VALUES - 1)

"""Signs that a series is no longer the quantity that it was: another unit, or another column."""

import numpy as np
import pandas as pd

# A jump is sudden at this many standard deviations of the last year's, or by this factor.
SUDDEN_STDS, SUDDEN_FACTOR = 5.0, 100.0
YEAR = 365
MIN_SHARED_DAYS = 28


def scale_break(series: pd.Series) -> pd.Timestamp | None:
    """The day of a sudden jump since which the values average outside all earlier ones, if any.

    A record day is not one for long, because the days after it bring the average back.
    """
    week_before = series.rolling(7).mean().shift()
    jump = series - week_before
    sudden = jump.abs() > SUDDEN_STDS * jump.rolling(YEAR).std().shift()
    sudden |= series.abs() * SUDDEN_FACTOR < week_before.abs()
    if not sudden.any():
        return None
    # Both the next four weeks and all days since must be outside, so growth is not a break.
    backwards = series[::-1]
    soon, since = backwards.rolling(28, 1).mean()[::-1], backwards.expanding().mean()[::-1]
    earlier = series.shift().expanding(YEAR)
    outside = (np.minimum(soon, since) > earlier.max()) | (np.maximum(soon, since) < earlier.min())
    return min(series.index[sudden & outside], default=None)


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

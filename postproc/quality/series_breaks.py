"""A series whose level is known to have changed, made comparable across those days.

The past is scaled if the series is never negative, and otherwise shifted. The change is measured
over 7, 28, 91 or 364 days on either side, whichever varied least on the same dates of the ten years
before, and is shrunk by that error. A forecast follows a break only once a value from after it is
due.
"""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from postproc.calendar import DAY, as_days

# Whole weeks, so that weekdays meet their like.
YEAR = 364
# The days on either side of a break that may measure it, and the earlier years to compare with.
WINDOWS, YEARS = (7, 28, 91, YEAR), 10


def at_newest_level(series: pd.Series, breaks: Sequence[date]) -> pd.Series:
    """The series, with the values before each break moved to the level after it.

    A series that is never negative is scaled, and any other is shifted.
    """
    days = as_days(series.index)
    inside = [day for day in np.unique(as_days(list(breaks))) if 0 < (days < day).sum() < len(days)]
    if not inside:
        return series
    at, scaled = (days - days[0]) // DAY, series.min() >= 0
    daily = np.full(at[-1] + 1, np.nan)
    daily[at] = series.to_numpy()
    rows = (np.array(inside) - days[0]) // DAY
    for row, end in zip(rows, [*rows[1:], len(daily)], strict=True):
        change = _change(daily[:end], row, scaled=scaled)
        daily[:row] = daily[:row] * np.exp(change) if scaled else daily[:row] + change
    return pd.Series(daily[at], series.index)


def _change(daily: np.ndarray, row: int, *, scaled: bool) -> float:
    """The change across a row, less what the same days usually bring, and shrunk by its error."""

    def across(middle: int, length: int) -> float:
        sides = daily[max(0, middle - length) : middle], daily[middle : middle + length]
        means = [np.nanmean(side) if np.isfinite(side).any() else np.nan for side in sides]
        if scaled:
            return np.log(means[1] / means[0]) if min(means) > 0 else np.nan
        return means[1] - means[0]

    since = len(daily) - row
    estimates = []
    for length in [length for length in WINDOWS if length <= since] or [since]:
        earlier = np.array(
            [across(middle, length) for middle in range(row - YEAR, length, -YEAR)[:YEARS]]
        )
        earlier, change = earlier[np.isfinite(earlier)], across(row, length)
        if np.isfinite(change):
            variance = earlier.var(ddof=1) if len(earlier) > 1 else np.inf
            estimates.append((variance, -length, change - (earlier.mean() if len(earlier) else 0)))
    if not estimates:
        return 0.0
    variance, _, change = min(estimates)
    return change if np.isinf(variance) or not change else change * max(0, 1 - variance / change**2)

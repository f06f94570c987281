"""The 500 hPa height anomaly that goes with a departure of the seven indices.

The indices are nearly collinear, so summing each regime's pattern would count most features
twice. Height is regressed on all seven at once instead.

The share of the weekly variance of height that each way describes, in sample:

- The ridge regression: 75% from November to March, 68% in the other months.
- Least squares: 85% and 80%, with slopes up to twelve times as large.
- The sum of index times pattern: 5% over the year.

These figures are from the reconstructed record of 1979 to mid-2009, given the observed indices.
They say how much a map can describe, and are not forecast skill.
"""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, SEASONS, Days, as_days, calendar_day, season
from postproc.names import REGIMES
from postproc.regimes.grid import GRID, LATITUDES, LONGITUDES
from postproc.regimes.index import AREA, Definition

# The ridge penalty, in units of the index's variance. Some combinations of the indices hardly
# vary in nature, and least squares would turn a forecast's small errors there into large maps.
SHRINKAGE = 0.05
MIN_WEEKS = 40


def fit_height_regression(heights: xr.DataArray, definition: Definition) -> Arrays:
    """Regress weekly mean height on the weekly mean index, in each season.

    Args:
        heights: In metres by consecutive `day`, `latitude` and `longitude`; NaN on a missing day.

    Returns:
        `slopes` by season, regime and grid point, in the definition's normalised units, and
        `explained`, by season the share of the weekly variance that they describe. Nothing if a
        season has under `MIN_WEEKS` whole weeks.
    """
    days = as_days(heights["day"])
    position = calendar_day(days)
    departures = _less_climatology(heights.values - definition.baseline[position], days)
    reduced = definition.reduce(definition.baseline[position] + departures, days)
    index = _weekly(definition.index(reduced, days))
    anomaly = _weekly(departures.reshape(len(days), -1) / definition.norm[position, None])
    known = np.isfinite(index).all(axis=1) & np.isfinite(anomaly).all(axis=1)
    middles = days[3::7][: len(known)][known]
    if np.bincount(season(middles), minlength=len(SEASONS)).min() < MIN_WEEKS:
        return {}
    slopes, explained = [], []
    for number in range(len(SEASONS)):
        x, y = (values[known][season(middles) == number] for values in (index, anomaly))
        x, y = x - x.mean(axis=0), y - y.mean(axis=0)
        slopes.append(np.linalg.solve(x.T @ x + SHRINKAGE * len(x) * np.eye(len(REGIMES)), x.T @ y))
        explained.append(1 - ((y - x @ slopes[-1]) ** 2 @ AREA).sum() / (y**2 @ AREA).sum())
    return {"slopes": np.array(slopes, np.float32), "explained": np.array(explained)}


def height_anomaly(
    regression: Arrays, definition: Definition, departure: xr.DataArray, middle_day: Days
) -> xr.DataArray:
    """The height anomaly in metres by `latitude` and `longitude`.

    Args:
        departure: By `regime`, a week's mean index less its mean in today's climate.
    """
    normalised = (
        departure.sel(regime=list(REGIMES)).values @ regression["slopes"][season(middle_day)]
    )
    metres = normalised.reshape(len(LATITUDES), -1) * definition.norm[calendar_day(middle_day)]
    return xr.DataArray(metres, dict(zip(GRID, (LATITUDES, LONGITUDES), strict=True)))


def _weekly(daily: np.ndarray) -> np.ndarray:
    return daily[: len(daily) // 7 * 7].reshape(-1, 7, daily.shape[1]).mean(axis=1)


def _less_climatology(fields: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Remove the annual cycle and its linear trend, so that warming passes for no regime."""
    angle = 2 * np.pi * calendar_day(days) / CALENDAR_DAYS
    cycle = np.column_stack([np.ones(len(days)), np.cos(angle), np.sin(angle)])
    decades = (days - days[0]).astype(float)[:, None] / 3652.5
    terms = np.hstack([cycle, decades * cycle])
    known = np.isfinite(fields).all(axis=(1, 2))
    fitted = np.tensordot(np.linalg.pinv(terms[known]), fields[known], axes=1)
    return fields - np.tensordot(terms, fitted, axes=1)

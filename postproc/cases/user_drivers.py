"""Drivers of the user's own, such as snow cover. Their units and seasonal cycles are unknown."""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, DAY, calendar_day
from postproc.names import DRIVERS

HARMONICS = 3
# In a shorter record the seasonal cycle cannot be told from the departures from it.
MIN_SPAN_DAYS = 3 * 365


def fit_user_scales(drivers: dict[str, xr.DataArray]) -> Arrays:
    """By user's driver with enough data: its mean and standard deviation by calendar day."""
    scales = {name: _seasonal_scale(s) for name, s in drivers.items() if name not in DRIVERS}
    return {name: scale for name, scale in sorted(scales.items()) if scale is not None}


def _seasonal_scale(series: xr.DataArray) -> np.ndarray | None:
    days, values = series["day"].values, series.values
    if not len(days) or np.ptp(days) < MIN_SPAN_DAYS * DAY:
        return None
    # Harmonics, unlike a running mean, also suit weekly and monthly values.
    angle = np.outer(np.arange(CALENDAR_DAYS), np.arange(1, HARMONICS + 1)) * 2 * np.pi
    angle /= CALENDAR_DAYS
    terms = np.column_stack([np.ones(CALENDAR_DAYS), np.sin(angle), np.cos(angle)])
    position = calendar_day(days)
    mean = terms @ np.linalg.lstsq(terms[position], values)[0]
    spread = np.std(values - mean[position])
    if spread <= 1e-9 * np.abs(values).max():
        return None
    return np.stack([mean, np.full(CALENDAR_DAYS, spread)])

"""Driver values as they were known at each start, and the states they are grouped into."""

import numpy as np
import pandas as pd
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import DAY, as_days, calendar_day, calendar_mean
from postproc.cases.delays import GRACE_DAYS, Protocol, first_usable_start
from postproc.names import DRIVERS

ABSENT = -1
NO_DAY = np.datetime64("NaT", "ns")
MJO_STATES = ("inactive", *"12345678")
VORTEX_STATES = ("weak", "neutral", "strong")
TERCILE_STATES = ("low", "neutral", "high")
MIN_VORTEX_DAYS = 3 * 365


def fit_vortex_scale(wind: xr.DataArray | None) -> np.ndarray:
    """The wind's mean and standard deviation by calendar day; NaN where they cannot be known."""
    if wind is None or len(wind) < MIN_VORTEX_DAYS:
        return np.full((2, 366), np.nan)
    position = calendar_day(wind["day"])
    mean = calendar_mean(wind.values, position, window=31)
    variance = calendar_mean((wind.values - mean[position]) ** 2, position, window=31)
    return np.stack([mean, np.sqrt(np.where(variance > 0, variance, np.nan))])


def driver_columns(
    drivers: dict[str, xr.DataArray],
    starts: np.ndarray,
    *,
    vortex_scale: np.ndarray,
    user_scales: Arrays,
    protocol: Protocol,
    delays: dict[str, int],
) -> xr.Dataset:
    """Each driver's newest usable value and its date, NaN where it is absent or stale.

    The vortex and the user's drivers are standardised by calendar day. A user's driver that has no
    scale is left out. Read the result with `value_of` and `day_of`.
    """
    columns = xr.Dataset(coords={"component": ["x", "y"], "user_driver": list(user_scales)})
    for name in DRIVERS:
        shape = (len(starts), 2) if name == "mjo" else (len(starts),)
        columns[name] = (("start", "component")[: len(shape)], np.full(shape, np.nan))
        columns[f"{name}_day"] = ("start", np.full(len(starts), NO_DAY))
    dims, shape = ("start", "user_driver"), (len(starts), len(user_scales))
    columns["user_drivers"] = (dims, np.full(shape, np.nan))
    columns["user_driver_days"] = (dims, np.full(shape, NO_DAY))
    columns["spv_month"] = columns["spv"].copy()

    scales = {"spv": vortex_scale} | user_scales
    for name in drivers_of(columns):
        if (series := drivers.get(name)) is None or not len(series):
            continue
        usable = first_usable_start(name, series, protocol, delays.get(name))
        rows = np.searchsorted(usable, starts, side="right") - 1
        fresh = (rows >= 0) & (starts - usable[rows] <= GRACE_DAYS[series.attrs["cadence"]] * DAY)
        values = series.values
        if name in scales:
            mean, std = scales[name][:, calendar_day(series["day"])]
            values = (values - mean) / std
            fresh &= np.isfinite(values[rows])
        if name == "spv":
            monthly = pd.Series(values, series.indexes["day"]).rolling("30D").mean()
            columns["spv_month"].values[fresh] = monthly.to_numpy()[rows[fresh]]
        value_of(columns, name)[fresh] = values[rows[fresh]]
        day_of(columns, name)[fresh] = as_days(series["day"])[rows[fresh]]
    return columns


def user_drivers_of(cases: xr.Dataset) -> list[str]:
    """The names of the drivers in these cases that the user added."""
    return [str(name) for name in cases["user_driver"].values]


def drivers_of(cases: xr.Dataset) -> list[str]:
    """The drivers that these cases have a place for: the built-in ones, then the user's."""
    return [*DRIVERS, *user_drivers_of(cases)]


def value_of(cases: xr.Dataset, driver: str) -> np.ndarray:
    """A view of one driver's values by start, with a last axis of x and y for the MJO."""
    if driver in DRIVERS:
        return cases[driver].values
    return cases["user_drivers"].sel(user_driver=driver).values


def day_of(cases: xr.Dataset, driver: str) -> np.ndarray:
    """A view of the date of that value by start; NaT where it is absent."""
    if driver in DRIVERS:
        return cases[f"{driver}_day"].values
    return cases["user_driver_days"].sel(user_driver=driver).values


def mjo_angle(mjo: np.ndarray) -> np.ndarray:
    """Degrees anticlockwise in the RMM plane, from (..., x and y)."""
    return np.rad2deg(np.arctan2(mjo[..., 1], mjo[..., 0]))


def mjo_amplitude(mjo: np.ndarray) -> np.ndarray:
    """The length of the MJO's vector, whose two components are the last axis."""
    return np.hypot(mjo[..., 0], mjo[..., 1])


def mjo_phase(mjo: np.ndarray) -> np.ndarray:
    """Phase 1 begins at 180 degrees, and each covers 45."""
    return 1 + np.floor((mjo_angle(mjo) + 180) / 45) % 8


def state_names(name: str) -> tuple[str, ...]:
    """The names of a driver's states, in the order of their positions."""
    return {"mjo": MJO_STATES, "spv": VORTEX_STATES}.get(name, TERCILE_STATES)


def state_limits(name: str, values: np.ndarray) -> np.ndarray:
    """The terciles that split a scalar driver. The MJO's states are fixed, so it has none."""
    return np.zeros(0) if name == "mjo" else np.nanquantile(values, [1 / 3, 2 / 3])


def driver_state(name: str, values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Each value's position in `state_names(name)`, or ABSENT."""
    if name == "mjo":
        state = np.where(mjo_amplitude(values) < 1, 0, mjo_phase(values))
        return np.nan_to_num(state, nan=ABSENT).astype(int)
    return np.where(np.isnan(values), ABSENT, np.searchsorted(limits, values))

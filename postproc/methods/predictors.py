"""The predictors that the learned methods choose from, in the paper's four families."""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import CALENDAR_DAYS
from postproc.cases.drivers import mjo_amplitude, mjo_angle, user_drivers_of, value_of
from postproc.cases.table import present
from postproc.methods.base import Options
from postproc.methods.conditioned import ConditionedClimatology
from postproc.names import DRIVERS, REGIMES

CONDITIONED = tuple(
    ConditionedClimatology(f"{driver}_climatology", (driver,))
    for driver in ("mjo", "spv", "qbo", "ao", "aao")
)


def driver_values(cases: xr.Dataset) -> Arrays:
    """One value for each start, by name."""
    x, y = cases["mjo"].values.T
    names = [name for name in (*DRIVERS, "spv_month") if name != "mjo"]
    built_in = {"mjo_x": x, "mjo_y": y} | {name: cases[name].values for name in names}
    return built_in | {f"user_{name}": value_of(cases, name) for name in user_drivers_of(cases)}


def state_predictors(cases: xr.Dataset) -> Arrays:
    """The drivers by name, with the MJO also in polar form, each as (start, 1, 1)."""
    mjo = cases["mjo"].values
    angle = np.deg2rad(mjo_angle(mjo))
    polar = {
        "mjo_amplitude": mjo_amplitude(mjo),
        "mjo_sin": np.sin(angle),
        "mjo_cos": np.cos(angle),
    }
    return {name: x[:, None, None] for name, x in (driver_values(cases) | polar).items()}


def recent_predictors(cases: xr.Dataset) -> Arrays:
    """The regime's own recent index and activity, and every regime's recent index."""
    recent = dict(zip(cases["window"].values.tolist(), cases["recent"].values, strict=True))
    same_regime = {f"index_{window}d": values[:, None, :] for window, values in recent.items()}
    every_regime = {
        f"{regime}_index_{window}d": recent[window][:, None, number, None]
        for window in (5, 30)
        for number, regime in enumerate(REGIMES)
    }
    return same_regime | {"active_14d": cases["recent_active"].values[:, None, :]} | every_regime


def fit_climatologies(cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
    """The pools of the conditioned climatologies whose drivers these cases have."""
    fitted: Arrays = {}
    for method in CONDITIONED:
        if (rows := present(cases, method.needs[0])).any():
            pool = method.fit(cases.isel(start=rows), outcomes.isel(start=rows), options)
            fitted |= nest(method.name, pool)
    return fitted


def climatology_predictors(fitted: Arrays, cases: xr.Dataset) -> Arrays:
    """Climatology, the time of year, and each conditioned climatology's anomaly, by name."""
    angle = 2 * np.pi * cases["calendar_day"].values[:, None, None] / CALENDAR_DAYS
    climatology = cases["climatology"].values
    predictors = {"climatology": climatology, "year_sin": np.sin(angle), "year_cos": np.cos(angle)}
    for method in CONDITIONED:
        if pool := unnest(method.name, fitted):
            rows = present(cases, method.needs[0])
            predictors[method.name] = np.full(climatology.shape, np.nan)
            predictors[method.name][rows] = method.anomaly(pool, cases.isel(start=rows))[0]
    return predictors

"""The predictors that the learned methods choose from, in the paper's four families."""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, known_mean, known_variance, nest, unnest
from postproc.calendar import CALENDAR_DAYS
from postproc.cases.drivers import mjo_amplitude, mjo_angle
from postproc.cases.table import present
from postproc.learning.scaling import expected_signal, fit_signal
from postproc.methods.base import Options
from postproc.methods.conditioned import ConditionedClimatology
from postproc.names import DRIVERS, REGIMES
from postproc.regimes.activity import WEEK_LEADS

CONDITIONED = tuple(
    ConditionedClimatology(f"{driver}_climatology", (driver,))
    for driver in ("mjo", "spv", "qbo", "ao", "aao")
)


def driver_values(cases: xr.Dataset) -> Arrays:
    """One value for each start, by name."""
    x, y = cases["mjo"].values.T
    names = [name for name in (*DRIVERS, "spv_month") if name != "mjo"]
    return {"mjo_x": x, "mjo_y": y} | {name: cases[name].values for name in names}


def state_predictors(cases: xr.Dataset) -> Arrays:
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
    own = {f"index_{window}d": values[:, None, :] for window, values in recent.items()}
    each = {
        f"{regime}_index_{window}d": recent[window][:, None, number, None]
        for window in (5, 30)
        for number, regime in enumerate(REGIMES)
    }
    return own | {"active_14d": cases["recent_active"].values[:, None, :]} | each


def fit_climatologies(cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
    fitted: Arrays = {}
    for method in CONDITIONED:
        if (rows := present(cases, method.needs[0])).any():
            pool = method.fit(cases.isel(start=rows), outcomes.isel(start=rows), options)
            fitted |= nest(method.name, pool)
    return fitted


def climatology_predictors(fitted: Arrays, cases: xr.Dataset) -> Arrays:
    angle = 2 * np.pi * cases["calendar_day"].values[:, None, None] / CALENDAR_DAYS
    usual = cases["climatology"].values
    predictors = {"climatology": usual, "year_sin": np.sin(angle), "year_cos": np.cos(angle)}
    for method in CONDITIONED:
        if pool := unnest(method.name, fitted):
            rows = present(cases, method.needs[0])
            predictors[method.name] = np.full(usual.shape, np.nan)
            predictors[method.name][rows] = method.anomaly(pool, cases.isel(start=rows))[0]
    return predictors


def fit_ensemble_signals(cases: xr.Dataset) -> Arrays:
    return {name: fit_signal(*pair) for name, pair in _ensemble_statistics(cases).items()}


def ensemble_predictors(signals: Arrays, cases: xr.Dataset) -> Arrays:
    """Each is the value expected of an endless ensemble, so it means the same at any size."""
    statistics = _ensemble_statistics(cases)
    predictors = {name: expected_signal(*pair, signals[name]) for name, pair in statistics.items()}
    return predictors | {"ensemble_vortex": cases["ensemble_vortex"].values[..., None]}


def _ensemble_statistics(cases: xr.Dataset) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Statistics by start, week and regime, each with its sampling variance."""
    size = cases["members"].values[:, None, None]
    earlier_size = np.maximum(cases["earlier_members"].values, 1)[:, None, None]
    mean, earlier = cases["ensemble_mean_index"].values, cases["earlier_mean_index"].values
    variance, share_variance = (
        cases[f"variance_{q}"].values for q in ("mean_index", "share_active")
    )
    index = cases["member_index"].values
    trend = index[:, :, WEEK_LEADS].mean(axis=3) - index[:, :, WEEK_LEADS - 7].mean(axis=3)
    swing = index[:, :, WEEK_LEADS].std(axis=3)
    return {
        "ensemble_share": (cases["ensemble_share_active"].values, share_variance / size),
        "ensemble_index": (mean, variance / size),
        "ensemble_trend": (known_mean(trend, 1), known_variance(trend, 1) / size),
        "ensemble_swing": (known_mean(swing, 1), known_variance(swing, 1) / size),
        "ensemble_spread": (variance, 2 * variance**2 / (size - 1)),
        "earlier_share": (cases["earlier_share_active"].values, share_variance / earlier_size),
        "earlier_index": (earlier, variance / earlier_size),
        "change_since_earlier": (mean - earlier, variance / size + variance / earlier_size),
    }

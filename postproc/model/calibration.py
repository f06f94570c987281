"""From a method's output to three calibrated quantities, learned out of fold.

A method's `output` and `climatology` are datasets of one or more quantities by start, week and
regime, with each start's `season`. They are NaN where there is no forecast.
"""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import SEASONS, case_weights
from postproc.learning.logistic import apply_map, fit_map
from postproc.names import QUANTITIES, WEEKS
from postproc.regimes.activity import FORECAST_DIMS

# The quantities that can be mapped from `share_active`, and whether just one regime has each.
EXCLUSIVE = {"mean_active": False, "dominant": True}
MIN_CASES = 20
# The name under which a release stores the share of a method's anomaly that is kept.
SLOPE = "trust_{}"


def fit_calibration(
    output: xr.Dataset, climatology: xr.Dataset, observed: xr.Dataset, *, shrunk: bool
) -> Arrays:
    """Fit to a method's out-of-fold forecasts.

    Returns:
        If `shrunk`, the share of its anomaly from climatology to keep, by season and week. For
        each quantity that it lacks, a logistic map from its `share_active`, by week.
    """
    fitted: Arrays = {}
    for quantity in (q for q in QUANTITIES if q in output and shrunk):
        anomalies = (x[quantity] - climatology[quantity] for x in (output, observed))
        fitted[SLOPE.format(quantity)] = _slopes(*anomalies)

    share = _shrink(fitted, output, climatology)["share_active"]
    for quantity in (q for q in EXCLUSIVE if q not in output):
        maps = []
        for week in WEEKS:
            forecast = share.sel(week=week).dropna("start")
            outcome = observed[quantity].sel(week=week, start=forecast["start"])
            weights = case_weights(forecast["start"].values)
            exclusive = EXCLUSIVE[quantity]
            maps.append(fit_map(forecast.values, outcome.values, weights, exclusive=exclusive))
        fitted[f"map_{quantity}"] = np.array(maps)
    return fitted


def calibrate(fitted: Arrays, output: xr.Dataset, climatology: xr.Dataset) -> xr.DataArray:
    """The calibrated forecast by quantity, start, week and regime.

    It is NaN in a season that had too few out-of-fold forecasts to learn from.
    """
    forecast = _shrink(fitted, output, climatology)
    share = forecast["share_active"]
    for quantity in EXCLUSIVE.keys() - forecast.keys():
        forecast[quantity] = share
        if np.isfinite(share.values).any():
            mapped = apply_map(
                fitted[f"map_{quantity}"], share.values, exclusive=EXCLUSIVE[quantity]
            )
            forecast[quantity] = share.copy(data=mapped)
    # A week whose mean is above the threshold has at least one active day in seven.
    values = {quantity: forecast[quantity].values for quantity in QUANTITIES}
    values["mean_active"] = np.minimum(values["mean_active"], 7 * share.values)
    coords = {"quantity": list(QUANTITIES), **share.coords}
    return xr.DataArray(list(values.values()), coords, ("quantity", *FORECAST_DIMS))


def _slopes(forecast_anomaly: xr.DataArray, observed_anomaly: xr.DataArray) -> np.ndarray:
    """By season and week, the least-squares slope through the origin, kept within 0 to 1."""
    slopes = np.full((len(SEASONS), len(WEEKS)), np.nan)
    starts, seasons = forecast_anomaly["start"].values, forecast_anomaly["season"].values
    for season, week in np.ndindex(slopes.shape):
        forecast, observed = (x.values[:, week] for x in (forecast_anomaly, observed_anomaly))
        rows = np.isfinite(forecast).all(axis=-1) & (seasons == season)
        if rows.sum() >= MIN_CASES:
            weighted = case_weights(starts[rows])[:, None] * forecast[rows]
            covariance, variance = ((weighted * x[rows]).sum() for x in (observed, forecast))
            slopes[season, week] = covariance / (variance + 1e-12)
    return slopes.clip(0, 1)


def _shrink(fitted: Arrays, output: xr.Dataset, climatology: xr.Dataset) -> dict[str, xr.DataArray]:
    forecast = {q: output[q].transpose(*FORECAST_DIMS) for q in QUANTITIES if q in output}
    for quantity, values in forecast.items():
        if (slopes := fitted.get(SLOPE.format(quantity))) is not None:
            slope = slopes[output["season"].values, :, None]
            reference = climatology[quantity].transpose(*FORECAST_DIMS).values
            forecast[quantity] = values.copy(data=reference + slope * (values.values - reference))
    return forecast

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
    starts = output["start"].values
    for quantity in (q for q in QUANTITIES if q in output and shrunk):
        usual = _values(climatology, quantity)
        forecast, outcome = (_values(table, quantity) - usual for table in (output, observed))
        fitted[SLOPE.format(quantity)] = _slopes(forecast, outcome, starts, output["season"].values)

    share = shrink(fitted, output, climatology)["share_active"]
    for quantity in (q for q in EXCLUSIVE if q not in output):
        maps, happened = [], _values(observed, quantity)
        for week in range(len(WEEKS)):
            rows = np.isfinite(share[:, week]).all(axis=-1)
            pairs = share[rows, week], happened[rows, week]
            maps.append(fit_map(*pairs, case_weights(starts[rows]), exclusive=EXCLUSIVE[quantity]))
        fitted[f"map_{quantity}"] = np.array(maps)
    return fitted


def calibrate(fitted: Arrays, output: xr.Dataset, climatology: xr.Dataset) -> xr.DataArray:
    """The calibrated forecast by quantity, start, week and regime.

    It is NaN in a season that had too few out-of-fold forecasts to learn from.
    """
    forecast = shrink(fitted, output, climatology)
    share = forecast["share_active"]
    for quantity in EXCLUSIVE.keys() - forecast.keys():
        forecast[quantity] = share
        if np.isfinite(share).any():
            parameters = fitted[f"map_{quantity}"]
            forecast[quantity] = apply_map(parameters, share, exclusive=EXCLUSIVE[quantity])
    # A week whose mean is above the threshold has at least one active day in seven.
    forecast["mean_active"] = np.minimum(forecast["mean_active"], 7 * share)
    coords = {"quantity": list(QUANTITIES), **output["share_active"].coords}
    return xr.DataArray([forecast[q] for q in QUANTITIES], coords, ("quantity", *FORECAST_DIMS))


def _slopes(
    forecast_anomaly: np.ndarray,
    observed_anomaly: np.ndarray,
    starts: np.ndarray,
    seasons: np.ndarray,
) -> np.ndarray:
    """By season and week, the least-squares slope through the origin, kept within 0 to 1."""
    slopes = np.full((len(SEASONS), len(WEEKS)), np.nan)
    for season, week in np.ndindex(slopes.shape):
        forecast, observed = forecast_anomaly[:, week], observed_anomaly[:, week]
        rows = np.isfinite(forecast).all(axis=-1) & (seasons == season)
        if rows.sum() >= MIN_CASES:
            weighted = case_weights(starts[rows])[:, None] * forecast[rows]
            covariance, variance = ((weighted * x[rows]).sum() for x in (observed, forecast))
            slopes[season, week] = covariance / (variance + 1e-12)
    return slopes.clip(0, 1)


def shrink(fitted: Arrays, output: xr.Dataset, climatology: xr.Dataset) -> Arrays:
    """Each of the output's quantities, with as much of its anomaly as the calibration keeps."""
    forecast = {q: _values(output, q) for q in QUANTITIES if q in output}
    for quantity, values in forecast.items():
        if (slopes := fitted.get(SLOPE.format(quantity))) is not None:
            slope = slopes[output["season"].values, :, None]
            reference = _values(climatology, quantity)
            forecast[quantity] = reference + slope * (values - reference)
    return forecast


def _values(table: xr.Dataset, quantity: str) -> np.ndarray:
    return table.variables[quantity].transpose(*FORECAST_DIMS).values

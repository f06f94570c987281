"""From a method's own output to three calibrated quantities, learned out of fold."""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import SEASONS, case_weights
from postproc.learning.logistic import apply_map, fit_map
from postproc.names import QUANTITIES, WEEKS

MAPPED = {"mean_active": False, "dominant": True}
MIN_CASES = 20


def fit_calibration(output: Arrays, usual: Arrays, outcomes: xr.Dataset, *, shrunk: bool) -> Arrays:
    """How far to trust the method's departures, and maps to the quantities that it lacks.

    Args:
        output: The method's out-of-fold forecasts of the starts of `outcomes`.
        usual: Climatology's, likewise.
    """
    starts, season = outcomes["start"].values, outcomes["season"].values
    known = np.asarray(np.isfinite(output["share_active"]).all(axis=-1))
    fitted: Arrays = {}
    for quantity in (q for q in QUANTITIES if q in output and shrunk):
        trust = np.full((len(SEASONS), len(WEEKS)), np.nan)
        for number, week in np.ndindex(trust.shape):
            rows = known[:, week] & (season == number)
            if rows.sum() >= MIN_CASES:
                said = (output[quantity] - usual[quantity])[rows, week]
                came = (outcomes[quantity].values - usual[quantity])[rows, week]
                weighted = case_weights(starts[rows])[:, None] * said
                trust[number, week] = (weighted * came).sum() / ((weighted * said).sum() + 1e-12)
        fitted[f"trust_{quantity}"] = trust.clip(0, 1)

    share = _shrink(fitted, output, usual, season)["share_active"]
    known = np.asarray(np.isfinite(share).all(axis=-1))
    for quantity in (q for q in MAPPED if q not in output):
        happened = outcomes[quantity].values
        maps = [
            fit_map(
                share[rows, week],
                happened[rows, week],
                case_weights(starts[rows]),
                exclusive=MAPPED[quantity],
            )
            for week, rows in enumerate(known.T)
        ]
        fitted[f"map_{quantity}"] = np.array(maps)
    return fitted


def calibrate(fitted: Arrays, output: Arrays, usual: Arrays, season: np.ndarray) -> np.ndarray:
    """(quantity, start, week, regime). A season with no out-of-fold evidence gets no forecast."""
    forecast = _shrink(fitted, output, usual, season)
    share = forecast["share_active"]
    if np.isnan(share).all():
        return np.full((len(QUANTITIES), *share.shape), np.nan)
    for quantity in MAPPED.keys() - forecast.keys():
        forecast[quantity] = apply_map(fitted[f"map_{quantity}"], share, exclusive=MAPPED[quantity])
    # A week whose mean is above the threshold has at least one active day in seven.
    forecast["mean_active"] = np.minimum(forecast["mean_active"], 7 * share)
    return np.array([forecast[quantity] for quantity in QUANTITIES])


def _shrink(fitted: Arrays, output: Arrays, usual: Arrays, season: np.ndarray) -> Arrays:
    forecast = {quantity: output[quantity] for quantity in QUANTITIES if quantity in output}
    for quantity, values in forecast.items():
        if (trust := fitted.get(f"trust_{quantity}")) is not None:
            forecast[quantity] = usual[quantity] + trust[season, :, None] * (
                values - usual[quantity]
            )
    return forecast

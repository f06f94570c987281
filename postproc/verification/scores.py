"""The scores of a forecast, contingency tables and reliability.

References:
    Section 2.4 of https://arxiv.org/abs/2505.02680
"""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays

CELLS = ("tp", "fp", "fn", "tn")
BINS = 10


def squared_error(forecast: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Averaged over the last axis, such as the regimes. For probabilities it is the Brier score."""
    return ((forecast - observed) ** 2).mean(axis=-1, dtype=float)


def regime_error(forecast: xr.DataArray, observed: xr.DataArray) -> xr.DataArray:
    """`squared_error` over `regime`, for arrays with named dimensions."""
    over = [["regime"], ["regime"]]
    return xr.apply_ufunc(squared_error, forecast, observed, input_core_dims=over, join="inner")


def ranked_probability_score(forecast: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Each case's score, from (..., tercile) probabilities and outcomes of 0 and 1."""
    return observed.shape[-1] * squared_error(forecast.cumsum(axis=-1), observed.cumsum(axis=-1))


def contingency_cells(forecast: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """Each case's part of TP, FP, FN and TN, along a new last axis.

    Summed over cases they are the probabilistic table, or the traditional one for forecasts of
    0 and 1.
    """
    yes, event = np.broadcast_arrays(forecast.astype(float), happened.astype(float))
    return np.stack(
        [yes * event, yes * (1 - event), (1 - yes) * event, (1 - yes) * (1 - event)], -1
    )


def contingency_scores(table: np.ndarray) -> Arrays:
    """The paper's scores from tables along the last axis; NaN where a denominator is zero."""
    # Imported here because it is slow to load, and issuing a bulletin does not need it.
    from scores.categorical import BasicContingencyManager

    counts = {f"{cell}_count": xr.DataArray(table[..., n]) for n, cell in enumerate(CELLS)}
    manager = BasicContingencyManager(counts | {"total_count": xr.DataArray(table.sum(axis=-1))})
    return {
        "base_rate": manager.base_rate().values,
        "forecast_rate": manager.forecast_rate().values,
        "hit_rate": manager.hit_rate().values,
        "false_alarm_rate": manager.false_alarm_rate().values,
        "pss": manager.peirce_skill_score().values,
        "precision": manager.precision().values,
        "f1": manager.f1_score().values,
    }


def reliability_table(forecast: np.ndarray, happened: np.ndarray, bins: int = BINS) -> Arrays:
    """For each equal bin of probability that was used: its `cases`, `forecast` and `observed`."""
    place = np.minimum((forecast.ravel() * bins).astype(int), bins - 1)
    used, position, cases = np.unique(place, return_inverse=True, return_counts=True)
    return {
        "bin": used,
        "cases": cases,
        "forecast": np.bincount(position, forecast.ravel()) / cases,
        "observed": np.bincount(position, happened.ravel()) / cases,
    }


def brier_parts(table: Arrays) -> dict[str, float]:
    """From a reliability table: Brier = reliability - resolution + uncertainty, within binning."""
    share = table["cases"] / table["cases"].sum()
    base_rate = float(share @ table["observed"])
    return {
        "reliability": float(share @ (table["forecast"] - table["observed"]) ** 2),
        "resolution": float(share @ (table["observed"] - base_rate) ** 2),
        "uncertainty": base_rate * (1 - base_rate),
    }

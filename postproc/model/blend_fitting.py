"""Fit the blend's weights and amplitude, and forecast each year by weights that never saw it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from postproc.calendar import case_weights
from postproc.methods.base import Method, Options
from postproc.model.blend import SHARE_DIMS, WITH_ENSEMBLE, WITHOUT_ENSEMBLE, Blend
from postproc.names import INDEPENDENT_REGIMES
from postproc.verification.folds import year_splits

AMPLITUDE_STD = 0.3


def fit_blend(
    methods: Sequence[Method], shares: xr.DataArray, observed: xr.DataArray, options: Options
) -> tuple[Blend, xr.DataArray]:
    """Fit the weights, and then the amplitude on forecasts whose weights did not see their year.

    Returns:
        The blend, and its out-of-fold `share_active` by start, week and regime.
    """
    starts = shares["start"].values
    shares, observed = shares.transpose(*SHARE_DIMS), observed.transpose(*SHARE_DIMS[1:])
    folds = [
        (Blend.fit(methods, shares.isel(start=train), observed.isel(start=train), options), test)
        for train, test in year_splits(starts, options.folds)
    ]

    def out_of_fold(shares: xr.DataArray, amplitude: np.ndarray) -> np.ndarray:
        share = np.empty(observed.shape)
        for fold, test in folds:
            # No bulletin uses a fold's weights, and evolving them would be a fifth of a training.
            solver = replace(fold, amplitude=amplitude, exact=True)
            share[test] = solver.combine(shares.isel(start=test))["share_active"].values
        return share

    blend = Blend.fit(methods, shares, observed, options)
    climatology, unscaled = shares.values[0], np.ones(2)
    anomaly = observed.values - climatology
    without = out_of_fold(shares.where(xr.DataArray(~blend.uses_ensemble, dims="method")), unscaled)
    blend.amplitude[WITHOUT_ENSEMBLE] = _amplitude(without - climatology, anomaly, starts)
    has_ensemble = np.isfinite(shares.values[blend.uses_ensemble]).any(axis=(0, 3))
    if has_ensemble.any():
        departure = (out_of_fold(shares, unscaled) - climatology) * has_ensemble[..., None]
        blend.amplitude[WITH_ENSEMBLE] = _amplitude(departure, anomaly, starts)
    return blend, observed.copy(data=out_of_fold(shares, blend.amplitude))


def _amplitude(forecast: np.ndarray, observed: np.ndarray, starts: np.ndarray) -> float:
    """The slope of observed on forecast (start, week, regime) anomalies, under a prior of 1."""
    variance = np.nanmean(observed**2) + 1e-12
    weights = case_weights(starts)[:, None, None] * INDEPENDENT_REGIMES / forecast.shape[-1]
    covariance, information = (
        float(np.nansum(weights / variance * forecast * x)) for x in (observed, forecast)
    )
    return max((covariance + AMPLITUDE_STD**-2) / (information + AMPLITUDE_STD**-2), 0)

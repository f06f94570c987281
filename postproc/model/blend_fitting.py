"""Fit the blend's weights and amplitude, and forecast each year by weights that never saw it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from postproc.calendar import case_weights
from postproc.methods.base import Method, Options
from postproc.model.blend import Blend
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
    folds = [
        (Blend.fit(methods, shares.isel(start=train), observed.isel(start=train), options), test)
        for train, test in year_splits(shares["start"].values, options.folds)
    ]

    def out_of_fold(shares: xr.DataArray, amplitude: np.ndarray) -> xr.DataArray:
        parts = (
            replace(fold, amplitude=amplitude).combine(shares.isel(start=test))["share_active"]
            for fold, test in folds
        )
        return xr.concat(parts, "start").sortby("start")

    blend = Blend.fit(methods, shares, observed, options)
    uses_ensemble = xr.DataArray(blend.uses_ensemble, dims="method")
    has_ensemble = shares.where(uses_ensemble).notnull().any(["method", "regime"])
    without = out_of_fold(shares.where(~uses_ensemble), np.ones(2))
    with_ensemble = out_of_fold(shares, np.ones(2)).where(has_ensemble)
    climatology = shares.isel(method=0, drop=True)
    blend.amplitude = np.array(
        [_amplitude(x - climatology, observed - climatology) for x in (without, with_ensemble)]
    )
    blend.prepare_for_missing_inputs(methods)
    return blend, out_of_fold(shares, blend.amplitude)


def _amplitude(forecast_anomaly: xr.DataArray, observed_anomaly: xr.DataArray) -> float:
    """The slope of the observed anomaly on the forecast one, under a prior centred on 1."""
    weights = xr.DataArray(case_weights(forecast_anomaly["start"].values), dims="start")
    variance = float((observed_anomaly**2).mean()) + 1e-12
    precision = weights * INDEPENDENT_REGIMES / forecast_anomaly.sizes["regime"] / variance
    covariance = float((precision * forecast_anomaly * observed_anomaly).sum())
    information = float((precision * forecast_anomaly**2).sum())
    return max((covariance + AMPLITUDE_STD**-2) / (information + AMPLITUDE_STD**-2), 0)

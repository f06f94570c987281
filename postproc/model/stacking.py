"""The second stage of training: calibrate the methods' out-of-fold outputs, and blend them.

What this stage fits must not be scored on the years that it was fitted to, or noise would pass for
skill. So the whole stage is repeated without each fold of years, and scored on that fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.methods.base import Method, Options
from postproc.model.blend import SHARE_DIMS, Blend
from postproc.model.blend_fitting import fit_blend
from postproc.model.calibration import calibrate, fit_calibration, shrink
from postproc.model.forecast import forecast_table
from postproc.names import HEADLINE
from postproc.verification.folds import year_splits


@dataclass(frozen=True, eq=False)
class MethodOutputs:
    """The methods' out-of-fold outputs and the outcomes, along the same `start`."""

    methods: Sequence[Method]  # climatology first
    outputs: dict[str, xr.Dataset]  # by method
    blendable: xr.DataArray  # by method and start
    observed: xr.Dataset
    shrunk: bool = True  # if false, no method is pulled towards climatology

    def select(self, rows: np.ndarray) -> "MethodOutputs":
        """The same for some of the starts."""
        return replace(
            self,
            outputs={name: output.isel(start=rows) for name, output in self.outputs.items()},
            blendable=self.blendable.isel(start=rows),
            observed=self.observed.isel(start=rows),
        )


def fit_stack(past: MethodOutputs, options: Options) -> tuple[dict[str, Arrays], Blend]:
    """The calibration of each method and of the headline, and the blend."""
    climatology, observed = past.outputs["climatology"], past.observed
    calibration = {
        method.name: fit_calibration(
            past.outputs[method.name], climatology, observed, shrunk=method.shrunk and past.shrunk
        )
        for method in past.methods
    }
    shares = _shares(calibration, past)
    blend, share = fit_blend(past.methods, shares, observed["share_active"], options)
    headline = share.to_dataset(name="share_active")
    calibration[HEADLINE] = fit_calibration(headline, climatology, observed, shrunk=False)
    return calibration, blend


def held_out_forecasts(past: MethodOutputs, options: Options) -> xr.Dataset:
    """A `forecast_table` in which no year had a part in its own calibration or blend."""
    parts = []
    for train, test in year_splits(past.observed["start"].values, options.folds):
        calibration, blend = fit_stack(past.select(train), options)
        held_out = past.select(test)
        headline = blend.combine(_shares(calibration, held_out))[["share_active"]]
        forecasts = {
            name: calibrate(calibration[name], output, held_out.outputs["climatology"])
            for name, output in (held_out.outputs | {HEADLINE: headline}).items()
        }
        parts.append(forecast_table(forecasts))
    return xr.concat(parts, "start").sortby("start")


def _shares(calibration: dict[str, Arrays], past: MethodOutputs) -> xr.DataArray:
    """What the blend combines: the calibrated `share_active`, by method."""
    climatology = past.outputs["climatology"]
    shares = [
        shrink(calibration[name], output, climatology)["share_active"]
        for name, output in past.outputs.items()
    ]
    blendable = np.where(past.blendable.values[..., None, None], shares, np.nan)
    return xr.DataArray(blendable, {"method": list(past.outputs), **climatology.coords}, SHARE_DIMS)

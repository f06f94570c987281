"""A trained model, and the one function that forecasts: live, in replays and in hindcasts."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import as_days, season
from postproc.cases.basis import CaseBasis
from postproc.cases.climate import cases_in_cut_off_climate, output_in_climate_of_starts
from postproc.cases.inputs import Inputs
from postproc.cases.table import build_cases, models_of
from postproc.methods import available_methods, model_method
from postproc.methods.base import Method
from postproc.methods.climatology import with_climatology
from postproc.methods.ensemble import RawEnsemble
from postproc.methods.lim import LinearInverseModel
from postproc.model.blend import Blend
from postproc.model.calibration import calibrate
from postproc.model.coverage import RunCoverage
from postproc.model.running import (
    blendable_starts,
    method_view,
    no_forecast,
    run_method,
    usable_rows,
)
from postproc.names import HEADLINE

STARTS_AT_A_TIME = 256


@dataclass(frozen=True, eq=False)
class Model:
    """All that a training learns, and all that a forecast needs beside its case."""

    basis: CaseBasis
    fitted: dict[str, Arrays]  # by method
    calibration: dict[str, Arrays]  # by method, the blend too
    blend: Blend
    coverage: RunCoverage

    @property
    def methods(self) -> dict[str, Method]:
        """The fitted methods by name, less any whose package is no longer installed."""
        available = available_methods(self.basis.models)
        return {name: available[name] for name in self.fitted if name in available}

    def cases_for_methods(self, cases: xr.Dataset) -> xr.Dataset:
        """The cases as the methods see them: in the cut-off's climate, with its climatology."""
        moved = cases_in_cut_off_climate(cases, self.basis)
        return with_climatology(moved, self.fitted["climatology"])

    def to_arrays(self) -> Arrays:
        arrays = nest("basis", self.basis.to_arrays()) | nest("blend", self.blend.to_arrays())
        for part, by_method in (("fitted", self.fitted), ("calibration", self.calibration)):
            for name, learned in by_method.items():
                arrays |= nest(f"{part}/{name}", learned)
        return arrays | nest("coverage", self.coverage.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Model":
        blend = Blend.from_arrays(unnest("blend", arrays))
        return cls(
            CaseBasis.from_arrays(unnest("basis", arrays)),
            {name: unnest(f"fitted/{name}", arrays) for name in blend.names},
            {name: unnest(f"calibration/{name}", arrays) for name in (*blend.names, HEADLINE)},
            blend,
            RunCoverage(**unnest("coverage", arrays)),
        )


def forecast(model: Model, cases: xr.Dataset) -> xr.Dataset:
    """Every method's forecast and the blend's.

    Returns:
        `forecast` by method, quantity, start, week and regime, NaN where a method has none;
        each method's `weight` in the blend, and the blend's `amplitude`, by start and week; where
        a method `fell_back` to climatology; and `model_trusted`, by model and start: whether its
        run was corrected and in a season trained for. `trusted` says whether any was. Of the
        weights, `uncalibrated` and `assumed` say what `Blend.combine` does.
    """
    cases = model.cases_for_methods(cases)
    trusted = _trusted_runs(model, cases)
    outputs = _run_methods(model, cases, trusted)
    moved = {n: output_in_climate_of_starts(o, cases, model.basis) for n, o in outputs.items()}
    climatology = moved["climatology"]
    forecasts = {
        n: calibrate(model.calibration.get(n, {}), o, climatology) for n, o in moved.items()
    }

    shares = forecast_table(forecasts)["forecast"].sel(quantity="share_active", drop=True)
    blended = _blend(model, cases, shares, trusted)
    forecasts[HEADLINE] = calibrate(
        model.calibration[HEADLINE], blended[["share_active"]], climatology
    )

    never = np.zeros(cases.sizes["start"])
    fell_back = [outputs.get(name, {}).get("fell_back", never) == 1 for name in forecasts]
    model_trusted = _by_model_and_start(cases, trusted)
    return forecast_table(forecasts).assign(
        weight=blended["weight"].reindex({"method": list(outputs)}, fill_value=0),
        uncalibrated=blended["uncalibrated"].reindex({"method": list(forecasts)}, fill_value=False),
        assumed=blended["assumed"].reindex({"method": list(forecasts)}, fill_value=False),
        amplitude=blended["amplitude"],
        fell_back=(("method", "start"), fell_back),
        model_trusted=model_trusted,
        trusted=model_trusted.any("model"),
    )


def _blend(
    model: Model, cases: xr.Dataset, shares: xr.DataArray, trusted: np.ndarray
) -> xr.Dataset:
    """A run that is not `trusted` counts only raw, and only if the prior gives that a weight."""
    models = models_of(cases)
    weighs_raw = "ensemble" in model.fitted and model.blend.prior.raw_weights.any()
    if not weighs_raw:
        shares = shares.sel({"method": list(model.fitted)})
    methods = [m for name, m in available_methods(models).items() if name in shares["method"]]
    blendable = blendable_starts(methods, cases, trusted, trusted | weighs_raw)
    shares = shares.where(blendable.reindex_like(shares, fill_value=False))
    if not cases.sizes["run"]:
        return model.blend.combine(shares)
    by_run = {"usual": model.coverage.is_usual(cases), "members": cases["members"].values}
    raw_runs = xr.Dataset({name: _by_model_and_start(cases, v) for name, v in by_run.items()})
    raw_runs = raw_runs.rename(model="method").assign_coords(
        method=[model_method("ensemble", name, models) for name in models]
    )
    return model.blend.combine(shares, raw_runs.reindex({"method": shares["method"]}, fill_value=0))


def _run_methods(model: Model, cases: xr.Dataset, trusted: np.ndarray) -> dict[str, Arrays]:
    """Each method's output. Only a raw ensemble is shown the runs that are not `trusted`."""
    models = models_of(cases)
    methods, trusted_cases = available_methods(models), cases.isel(run=trusted)
    # A model that was added after the training has only its raw, uncalibrated forecast.
    added = [model_method("ensemble", name, models) for name in models[len(model.basis.models) :]]
    outputs = {}
    for name in dict.fromkeys([*model.fitted, *added]):
        if name not in methods:
            outputs[name] = no_forecast(cases)
        else:
            seen = cases if isinstance(methods[name], RawEnsemble) else trusted_cases
            outputs[name] = run_method(methods[name], model.fitted.get(name, {}), seen)
    return outputs


def _by_model_and_start(cases: xr.Dataset, by_run: np.ndarray) -> xr.DataArray:
    """Values along `run`, by model and start. They are zero or false where there is no run."""
    models, starts = models_of(cases), cases["start"].values
    found = np.zeros((len(models), len(starts)), by_run.dtype)
    for row, name in enumerate(models):
        runs = cases["run_model"].values == name
        found[row, np.searchsorted(starts, cases["run"].values[runs])] = by_run[runs]
    return xr.DataArray(found, {"model": models}, ("model", "start"))


def _trusted_runs(model: Model, cases: xr.Dataset) -> np.ndarray:
    """Along `run`: whether each is corrected, and of a model and time of year trained for."""
    weighed = model.blend.weighs_ensemble()[season(cases["run"].values)]
    return np.asarray(model.coverage.can_calibrate(cases) & weighed)


def forecast_starts(model: Model, inputs: Inputs, starts: np.ndarray) -> xr.Dataset:
    """`forecast` for any number of starts, in bounded memory."""
    parts = np.array_split(starts, -(-len(starts) // STARTS_AT_A_TIME))
    return xr.concat([forecast(model, build_cases(inputs, p, model.basis)) for p in parts], "start")


def forecast_table(forecasts: dict[str, xr.DataArray]) -> xr.Dataset:
    """Calibrated forecasts, as one `forecast` by method, quantity, start, week and regime."""
    first = next(iter(forecasts.values()))
    values = ("method", *first.dims), np.array([one.values for one in forecasts.values()])
    return xr.Dataset({"forecast": values}, first.coords).assign_coords(method=list(forecasts))


def plume(model: Model, case: xr.Dataset) -> tuple[str, np.ndarray] | None:
    """Whose members one case has to show, and their index by member, lead from 0 and regime."""
    if case.sizes["run"]:
        index = case["member_index"].values[0]
        method = model_method("ensemble", str(case["run_model"].values[0]), models_of(case))
        return method, index[np.isfinite(index).any(axis=(1, 2))]
    lim = model.methods.get("lim")
    if isinstance(lim, LinearInverseModel) and (rows := usable_rows(lim, case)).all():
        moved = method_view(lim, model.cases_for_methods(case), rows)
        index = lim.members(model.fitted[lim.name], moved)[0]
        days = as_days(case["start"]) + np.arange(index.shape[1])
        return lim.name, index + model.basis.shift_since_cut_off(days)
    return None

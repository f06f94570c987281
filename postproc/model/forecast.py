"""A trained model, and the one function that forecasts: live, in replays and in hindcasts."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import as_days
from postproc.cases.basis import CaseBasis
from postproc.cases.climate import cases_in_cut_off_climate, output_in_climate_of_starts
from postproc.cases.inputs import Inputs
from postproc.cases.table import build_cases, models_of, of_model
from postproc.methods import available_methods, model_method
from postproc.methods.base import Method
from postproc.methods.climatology import with_climatology
from postproc.methods.ensemble import RawEnsemble
from postproc.methods.lim import LinearInverseModel
from postproc.model.blend import Blend, weighted_share
from postproc.model.calibration import calibrate
from postproc.model.running import method_view, no_forecast, run_method, served_rows, usable_rows
from postproc.names import HEADLINE, QUANTITIES

SHARE = QUANTITIES.index("share_active")
STARTS_AT_A_TIME = 256


@dataclass(frozen=True, eq=False)
class Model:
    basis: CaseBasis
    fitted: dict[str, Arrays]  # by method
    calibration: dict[str, Arrays]  # by method, the blend too
    blend: Blend
    # By model and calendar day: whether reforecasts from that time of year were there to train on.
    ensemble_days: np.ndarray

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
            for name, own in by_method.items():
                arrays |= nest(f"{part}/{name}", own)
        return arrays | {"ensemble_days": self.ensemble_days}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Model":
        blend = Blend.from_arrays(unnest("blend", arrays))
        return cls(
            CaseBasis.from_arrays(unnest("basis", arrays)),
            {name: unnest(f"fitted/{name}", arrays) for name in blend.names},
            {name: unnest(f"calibration/{name}", arrays) for name in (*blend.names, HEADLINE)},
            blend,
            np.atleast_2d(arrays["ensemble_days"]),
        )


def forecast(model: Model, cases: xr.Dataset) -> xr.Dataset:
    """Every method's forecast and the blend's.

    Returns:
        `forecast` by method, quantity, start, week and regime, NaN where a method has none;
        each method's `weight` in the blend; where a method `fell_back` to climatology; and
        `model_trusted`, by model and start: whether its run was corrected and in a season trained
        for. `trusted` says whether any was.
    """
    cases = model.cases_for_methods(cases)
    season = cases["season"].values
    models = models_of(cases)
    methods = available_methods(models)
    trusted = _trusted_runs(model, cases)
    trusted_cases = cases.isel(run=trusted)
    # A model that was added after the training is shown as it comes.
    added = [model_method("ensemble", name, models) for name in models[len(model.basis.models) :]]
    outputs = {}
    for name in dict.fromkeys([*model.fitted, *added]):
        if name not in methods:
            outputs[name] = no_forecast(cases)
        else:
            seen = cases if isinstance(methods[name], RawEnsemble) else trusted_cases
            outputs[name] = run_method(methods[name], model.fitted.get(name, {}), seen)
    outputs = {
        name: output_in_climate_of_starts(output, cases["start"], model.basis)
        for name, output in outputs.items()
    }
    usual = outputs["climatology"]
    values = np.array(
        [calibrate(model.calibration.get(n, {}), o, usual, season) for n, o in outputs.items()]
    )

    blended = values[: len(model.fitted), SHARE].copy()
    for position, name in enumerate(model.fitted):
        if isinstance(method := methods.get(name), RawEnsemble):
            blended[position, ~served_rows(method, cases, trusted)] = np.nan
    weights = model.blend.weights(blended, season)
    share = {"share_active": weighted_share(weights, blended)}
    headline = calibrate(model.calibration[HEADLINE], share, usual, season)
    fell_back = [o.get("fell_back", np.zeros(len(season))) == 1 for o in (*outputs.values(), share)]
    weights = np.pad(weights, [(0, len(outputs) - len(weights)), (0, 0), (0, 0)])
    starts = cases["start"].values
    by_model = [np.isin(starts, of_model(trusted_cases, name)["run"]) for name in models]
    model_trusted = np.array(by_model, dtype=bool).reshape(len(models), len(starts))
    return forecast_table([*outputs, HEADLINE], np.concatenate([values, [headline]]), cases).assign(
        weight=(("method", "start", "week"), np.concatenate([weights, weights[:1] * np.nan])),
        fell_back=(("method", "start"), fell_back),
        model_trusted=xr.DataArray(model_trusted, {"model": models}, ("model", "start")),
        trusted=("start", model_trusted.any(axis=0)),
    )


def _trusted_runs(model: Model, cases: xr.Dataset) -> np.ndarray:
    """Along `run`: whether each is corrected, and of a model and time of year trained for."""
    rows = np.searchsorted(cases["start"].values, cases["run"].values)
    calendar_days, seasons = (cases[name].values[rows] for name in ("calendar_day", "season"))
    trained_for = np.zeros(len(rows), dtype=bool)
    for name, days in zip(model.basis.models, model.ensemble_days, strict=False):
        trained_for |= (cases["run_model"].values == name) & days[calendar_days]
    return np.asarray(
        trained_for & cases["corrected"].values & model.blend.weighs_ensemble()[seasons]
    )


def forecast_starts(model: Model, inputs: Inputs, starts: np.ndarray) -> xr.Dataset:
    """`forecast` for any number of starts, in bounded memory."""
    parts = np.array_split(starts, -(-len(starts) // STARTS_AT_A_TIME))
    return xr.concat([forecast(model, build_cases(inputs, p, model.basis)) for p in parts], "start")


def forecast_table(names: list[str], values: np.ndarray, cases: xr.Dataset) -> xr.Dataset:
    coords = {name: cases[name].variable for name in ("start", "week", "regime", "year", "season")}
    return xr.Dataset(
        {"forecast": (("method", "quantity", "start", "week", "regime"), values)},
        coords=coords | {"method": names, "quantity": list(QUANTITIES)},
    )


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

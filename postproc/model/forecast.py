"""A trained model, and the one function that forecasts: live, in replays and in hindcasts."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import as_days
from postproc.cases.climate import cases_in_cut_off_climate, output_in_climate_of_starts
from postproc.cases.inputs import Inputs
from postproc.cases.table import CaseBasis, build_cases, present
from postproc.methods import available_methods
from postproc.methods.base import Method
from postproc.methods.climatology import with_climatology
from postproc.methods.lim import LinearInverseModel
from postproc.model.blend import Blend, weighted_share
from postproc.model.calibration import calibrate
from postproc.model.running import method_view, no_forecast, run_method, usable_rows
from postproc.names import HEADLINE, QUANTITIES

SHARE = QUANTITIES.index("share_active")
STARTS_AT_A_TIME = 256


@dataclass(frozen=True, eq=False)
class Model:
    basis: CaseBasis
    fitted: dict[str, Arrays]  # by method
    calibration: dict[str, Arrays]  # by method, the blend too
    blend: Blend
    # By calendar day: whether reforecasts from that time of year were there to train on.
    ensemble_days: np.ndarray

    @property
    def methods(self) -> dict[str, Method]:
        """The fitted methods by name, less any whose package is no longer installed."""
        available = available_methods()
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
            arrays["ensemble_days"],
        )


def forecast(model: Model, cases: xr.Dataset) -> xr.Dataset:
    """Every method's forecast and the blend's.

    Returns:
        `forecast` by method, quantity, start, week and regime, NaN where a method has none;
        each method's `weight` in the blend; where a method `fell_back` to climatology; and
        whether the ensemble was `trusted`, that is, corrected and in a season trained for.
    """
    cases = model.cases_for_methods(cases)
    season = cases["season"].values
    trusted = present(cases, "corrected ensemble") & model.ensemble_days[cases["calendar_day"]]
    trusted &= model.blend.weighs_ensemble()[season]
    methods = model.methods
    outputs = {
        name: run_method(methods[name], fitted, cases) if name in methods else no_forecast(cases)
        for name, fitted in model.fitted.items()
    }
    outputs = {
        name: output_in_climate_of_starts(output, cases["start"], model.basis)
        for name, output in outputs.items()
    }
    usual = outputs["climatology"]
    values = np.array(
        [calibrate(model.calibration[n], o, usual, season) for n, o in outputs.items()]
    )

    blended = values[:, SHARE].copy()
    for position, name in enumerate(outputs):
        if model.blend.uses_ensemble[position]:
            blended[position, ~trusted] = np.nan
            if name != "ensemble":
                values[position][:, ~trusted] = np.nan
    weights = model.blend.weights(blended, season)
    share = {"share_active": weighted_share(weights, blended)}
    headline = calibrate(model.calibration[HEADLINE], share, usual, season)
    fell_back = [o.get("fell_back", np.zeros(len(season))) == 1 for o in (*outputs.values(), share)]
    return forecast_table([*outputs, HEADLINE], np.concatenate([values, [headline]]), cases).assign(
        weight=(("method", "start", "week"), np.concatenate([weights, weights[:1] * np.nan])),
        fell_back=(("method", "start"), fell_back),
        trusted=("start", trusted),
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
    if present(case, "ensemble").all():
        index = case["member_index"].values[0]
        return "ensemble", index[np.isfinite(index).any(axis=(1, 2))]
    lim = model.methods.get("lim")
    if isinstance(lim, LinearInverseModel) and (rows := usable_rows(lim, case)).all():
        moved = method_view(lim, model.cases_for_methods(case), rows)
        index = lim.members(model.fitted[lim.name], moved)[0]
        days = as_days(case["start"]) + np.arange(index.shape[1])
        return lim.name, index + model.basis.shift_since_cut_off(days)
    return None

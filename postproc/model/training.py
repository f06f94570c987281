"""Train every method, calibrate it on its out-of-fold forecasts, and weight the blend."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import one_thread
from postproc.calendar import is_sample_day
from postproc.cases.basis import CaseBasis
from postproc.cases.climate import (
    cases_in_cut_off_climate,
    outcomes_in_cut_off_climate,
    output_in_climate_of_starts,
)
from postproc.cases.delays import Protocol
from postproc.cases.inputs import Inputs
from postproc.cases.table import build_cases, present, select_cases
from postproc.errors import InputError, InsufficientData
from postproc.methods import available_methods, model_method
from postproc.methods.base import Method, Options
from postproc.methods.climatology import SmoothClimatology
from postproc.model.coverage import RunCoverage
from postproc.model.folds import Folds
from postproc.model.forecast import Model
from postproc.model.running import blendable_starts
from postproc.model.stacking import MethodOutputs, fit_stack, held_out_forecasts
from postproc.names import DRIVERS, TRAINING_MEMBERS
from postproc.regimes.activity import observed_outcomes

Progress = Callable[[Sequence[Method]], Iterable[Method]]


@dataclass(frozen=True, eq=False)
class Training:
    """A trained model, and the evidence for it."""

    model: Model
    left_out: dict[str, str]  # method: why
    # For two starts a week and every start with an ensemble: the cases, what happened, and
    # each method's forecast from a fit, a calibration and a blend that did not see that year.
    cases: xr.Dataset
    outcomes: xr.Dataset
    out_of_fold: xr.Dataset
    smooth_climatology: xr.DataArray  # its `share_active`, out of fold too


def scored_rows(cases: xr.Dataset) -> np.ndarray:
    """Two starts a week, and every start that has an ensemble."""
    return is_sample_day(cases["start"].values) | present(cases, "ensemble")


def training_cases(inputs: Inputs, basis: CaseBasis) -> tuple[xr.Dataset, xr.Dataset]:
    """Cases and outcomes of every day whose weeks had all been observed by the cut-off."""
    known = inputs.until(basis.cut_off)
    outcomes = observed_outcomes(known.index, known.days)
    complete = outcomes["share_active"].notnull().all(["week", "regime"]).values
    if not complete.any():
        raise InputError("The analysis record has no six unbroken weeks", "Supply one field a day.")
    cases = build_cases(
        known, known.days[complete], basis, max_members=TRAINING_MEMBERS, new_runs_only=True
    )
    return cases, outcomes.isel(start=complete).assign_coords(season=cases["season"])


def train(
    inputs: Inputs, cut_off: np.datetime64, options: Options, progress: Progress = iter
) -> Training:
    """Fit a model that has seen nothing dated after `cut_off`."""
    with one_thread():
        basis = CaseBasis.fit(inputs, cut_off)
        methods = candidate_methods(inputs.until(cut_off), options)
        training = fit_model(basis, *training_cases(inputs, basis), methods, options, progress)
    for name, method in available_methods(basis.models).items():
        if name in (options.methods or ()) and method not in methods:
            training.left_out[name] = f"it needs {' and '.join(method.needs)}"
    return training


def candidate_methods(inputs: Inputs, options: Options) -> list[Method]:
    """The methods asked for, less those of a driver or an ensemble that there is none of."""
    unused = set(DRIVERS) - inputs.drivers.keys()
    if not inputs.runs:
        unused.add("corrected ensemble")
    methods = available_methods(inputs.models)
    wanted = {"climatology", *(options.methods or methods)}
    # Asking for the first ensemble's method asks for that of every model.
    for kind in wanted & {"ensemble", "calibrated_ensemble"}:
        wanted |= {model_method(kind, model, inputs.models) for model in inputs.models}
    return [m for name, m in methods.items() if name in wanted and not unused & set(m.needs)]


def fit_model(
    basis: CaseBasis,
    cases: xr.Dataset,
    outcomes: xr.Dataset,
    methods: Sequence[Method],
    options: Options,
    progress: Progress = iter,
) -> Training:
    """Fit, calibrate and blend the methods. Those whose data are too thin are left out."""
    scored = scored_rows(cases)
    sample, observed = select_cases(cases, scored), outcomes.isel(start=scored)
    folds = Folds(
        cases_in_cut_off_climate(cases, basis),
        outcomes_in_cut_off_climate(outcomes, basis),
        scored,
        options,
    )
    fitted, outputs, left_out = {}, {}, {}
    for method in progress(methods):
        try:
            fitted[method.name] = folds.fit_all_years(method)
        except InsufficientData as reason:
            left_out[method.name] = str(reason)
        else:
            output = folds.out_of_fold(method)
            outputs[method.name] = output_in_climate_of_starts(output, sample, basis)

    kept = [method for method in methods if method.name in outputs]
    coverage = RunCoverage.of(sample)
    blendable = blendable_starts(
        kept, sample, sample["corrected"].values, coverage.is_usual(sample)
    )
    # The paper's protocol does not shrink forecasts towards climatology.
    past = MethodOutputs(kept, outputs, blendable, observed, basis.protocol is Protocol.OPERATIONAL)
    calibration, blend = fit_stack(past, options)
    blend.prepare_for_missing_inputs(kept)
    model = Model(basis, fitted, calibration, blend, coverage)
    smooth = folds.out_of_fold(SmoothClimatology("smooth_climatology"))
    smooth_share = output_in_climate_of_starts(smooth, sample, basis)["share_active"]
    out_of_fold = held_out_forecasts(past, options)
    return Training(model, left_out, sample, observed, out_of_fold, smooth_share)

"""Train every method, calibrate it on its out-of-fold forecasts, and weight the blend."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, calendar_offset, is_sample_day
from postproc.cases.basis import CaseBasis
from postproc.cases.climate import (
    cases_in_cut_off_climate,
    outcomes_in_cut_off_climate,
    output_in_climate_of_starts,
)
from postproc.cases.delays import Protocol
from postproc.cases.inputs import Inputs
from postproc.cases.table import build_cases, models_of, of_model, present, select_cases
from postproc.errors import InputError, InsufficientData
from postproc.methods import available_methods, model_method
from postproc.methods.base import Method, Options
from postproc.methods.climatology import Climatology, with_climatology
from postproc.model.blend import Blend, weighted_share
from postproc.model.calibration import calibrate, fit_calibration
from postproc.model.forecast import SHARE, Model, forecast_table
from postproc.model.running import fit_method, require_enough, run_method, served_rows
from postproc.names import DRIVERS, HEADLINE
from postproc.regimes.activity import observed_outcomes
from postproc.verification.folds import year_splits

# Reforecasts have 11 members. Real-time runs are cut to match, which bounds memory.
TRAINING_MEMBERS = 11
# A calendar day is covered if this many years have a reforecast within so many days of it.
COVER_YEARS, COVER_DAYS = 5, 21

Progress = Callable[[Sequence[Method]], Iterable[Method]]


@dataclass(frozen=True, eq=False)
class Training:
    model: Model
    left_out: dict[str, str]  # method: why
    # For two starts a week and every start with an ensemble: the cases, what happened, and
    # each method's calibrated forecast from a fit that did not see that year.
    cases: xr.Dataset
    outcomes: xr.Dataset
    out_of_fold: xr.Dataset


def one_thread() -> AbstractContextManager[object]:
    """The matrices are small, so BLAS threads only wait on one another: five times slower."""
    return threadpool_limits(1, user_api="blas")


def scored_rows(cases: xr.Dataset) -> np.ndarray:
    """Two starts a week, and every start that has an ensemble."""
    return is_sample_day(cases["start"].values) | present(cases, "ensemble")


def training_cases(inputs: Inputs, basis: CaseBasis) -> tuple[xr.Dataset, xr.Dataset]:
    """Cases and outcomes of every day whose weeks had all been observed by the cut-off."""
    known = inputs.until(basis.cut_off)
    outcomes = observed_outcomes(known.index, known.days)
    complete = outcomes["share_active"].notnull().all(["week", "regime"]).values
    if not complete.any():
        raise InputError("The analysis record has no six unbroken weeks. Supply one field a day.")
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
    scored = scored_rows(cases)
    moved_outcomes = outcomes_in_cut_off_climate(outcomes, basis)
    folds = _Folds(cases_in_cut_off_climate(cases, basis), moved_outcomes, scored, options)
    truth = outcomes.isel(start=scored)
    season = truth["season"].values
    fitted, outputs, left_out = {}, {}, {}
    for method in progress(methods):
        try:
            require_enough(method, cases)
            fitted[method.name] = fit_method(method, folds.whole, moved_outcomes, options)
        except InsufficientData as reason:
            left_out[method.name] = str(reason)
        else:
            output = folds.out_of_fold(method)
            outputs[method.name] = output_in_climate_of_starts(output, truth["start"], basis)

    # The paper publishes its forecasts as they come.
    shrink = basis.protocol is Protocol.OPERATIONAL
    usual = outputs["climatology"]
    methods = [method for method in methods if method.name in outputs]
    calibration = {
        m.name: fit_calibration(outputs[m.name], usual, truth, shrunk=shrink and m.shrunk)
        for m in methods
    }
    values = np.array([calibrate(calibration[n], o, usual, season) for n, o in outputs.items()])
    sample = select_cases(cases, scored)
    shares = values[:, SHARE].copy()
    for share, method in zip(shares, methods, strict=True):
        if method.uses_ensemble:
            share[~served_rows(method, sample, sample["corrected"].values)] = np.nan

    blend = Blend.fit(methods, shares, truth, options.seed, options.genetic)
    blend.prepare_for_missing_inputs(methods)
    blended = {"share_active": _blend_out_of_fold(methods, shares, truth, options)}
    calibration[HEADLINE] = fit_calibration(blended, usual, truth, shrunk=False)
    headline = calibrate(calibration[HEADLINE], blended, usual, season)
    return Training(
        Model(basis, fitted, calibration, blend, _covered_days(sample)),
        left_out,
        sample,
        truth,
        forecast_table([*outputs, HEADLINE], np.concatenate([values, [headline]]), sample),
    )


class _Folds:
    """Whole-year splits of the cases, each with the climatology of its own training years."""

    def __init__(
        self, cases: xr.Dataset, outcomes: xr.Dataset, scored: np.ndarray, options: Options
    ) -> None:
        self._options, self._size = options, int(scored.sum())
        climatology = Climatology("climatology")

        def referenced(rows: np.ndarray) -> xr.Dataset:
            own = cases.drop_dims("run").isel(start=rows), outcomes.isel(start=rows)
            return with_climatology(cases, climatology.fit(*own, options))

        try:
            require_enough(climatology, cases)
            self.whole = referenced(np.ones(len(scored), dtype=bool))
            self._splits = []
            for train, test in year_splits(cases["start"].values, options.folds):
                own = referenced(train)
                known = select_cases(own, train), outcomes.isel(start=train)
                self._splits.append((known, select_cases(own, test & scored), test[scored]))
        except InsufficientData as reason:
            raise InputError(
                f"The analysis record is too thin even for climatology: {reason}. "
                "Supply a longer record with fewer missing days."
            ) from None

    def out_of_fold(self, method: Method) -> Arrays:
        shape = (self._size, *self.whole["climatology"].shape[1:])
        output = {"share_active": np.full(shape, np.nan)}
        for known, cases, rows in self._splits:
            # A fold too thin for the method leaves its years without a forecast.
            with suppress(InsufficientData):
                held_out = run_method(method, fit_method(method, *known, self._options), cases)
                for name in held_out.keys() - {"fell_back"}:
                    output.setdefault(name, np.full(shape, np.nan))[rows] = held_out[name]
        return output


def _blend_out_of_fold(
    methods: Sequence[Method], shares: np.ndarray, truth: xr.Dataset, options: Options
) -> np.ndarray:
    blended = np.full(shares.shape[1:], np.nan)
    for train, test in year_splits(truth["start"].values, options.folds):
        own = truth.isel(start=train)
        blend = Blend.fit(methods, shares[:, train], own, options.seed, options.genetic)
        weights = blend.weights(shares[:, test], truth["season"].values[test])
        blended[test] = weighted_share(weights, shares[:, test])
    return blended


def _covered_days(cases: xr.Dataset) -> np.ndarray:
    """By model and calendar day: whether enough years have a corrected run near it."""
    covered = np.zeros((cases.sizes["model"], CALENDAR_DAYS), dtype=bool)
    for days, model in zip(covered, models_of(cases), strict=True):
        corrected = present(of_model(cases, model), "corrected ensemble")
        position, year = cases["calendar_day"].values[corrected], cases["year"].values[corrected]
        near = np.abs(calendar_offset(position, np.arange(CALENDAR_DAYS)[:, None])) <= COVER_DAYS
        days[:] = [len(np.unique(year[rows])) >= COVER_YEARS for rows in near]
    return covered

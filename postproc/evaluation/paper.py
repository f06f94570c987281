"""The paper's protocol, for comparison with its figures. It sees the future and flatters skill.

November-to-March starts are cut into four consecutive folds with no gap. Inputs have no
publication delay, the recent index is centred, predictors are chosen on the folds that are then
scored, and conditioned climatologies leave out only a start's own year.

References:
    Section 2.7 of https://arxiv.org/abs/2505.02680
"""

from dataclasses import replace

import numpy as np
import xarray as xr

from postproc.arrays import one_thread
from postproc.calendar import SEASONS
from postproc.cases.basis import CaseBasis
from postproc.cases.climate import cases_in_cut_off_climate, outcomes_in_cut_off_climate
from postproc.cases.delays import Protocol
from postproc.cases.inputs import Inputs
from postproc.cases.table import present, select_cases
from postproc.evaluation.result import HeldOut
from postproc.methods.base import Method, Options
from postproc.methods.climatology import Climatology, with_climatology
from postproc.methods.conditioned import ConditionedClimatology
from postproc.methods.network import Network
from postproc.model.forecast import forecast
from postproc.model.running import fit_method, method_view, usable_rows
from postproc.model.training import (
    candidate_methods,
    fit_model,
    scored_rows,
    training_cases,
)
from postproc.verification.folds import consecutive_fold

FOLDS = 4
UNSCORED = -1


def paper_methods(inputs: Inputs, options: Options) -> list[Method]:
    """The methods, each network with the predictors that do best on the scored folds."""
    methods = candidate_methods(inputs, options)
    with one_thread():
        basis, cases, outcomes, folds = _paper_cases(inputs)
        cases = cases_in_cut_off_climate(cases, basis)
        outcomes = outcomes_in_cut_off_climate(outcomes, basis)
        climatology = fit_method(Climatology("climatology"), cases, outcomes, options)
        cases = with_climatology(cases, climatology)
        for position, method in enumerate(methods):
            if isinstance(method, Network) and (rows := usable_rows(method, cases)).any():
                usable = method_view(method, cases, rows), outcomes.isel(start=rows)
                methods[position] = replace(method, daily=True).chosen_on(
                    *usable, options, folds[rows]
                )
    return methods


def paper_fold(inputs: Inputs, fold: int, methods: list[Method], options: Options) -> HeldOut:
    """The forecasts of one of the paper's four folds, from a model fitted to the other starts."""
    with one_thread():
        basis, cases, outcomes, folds = _paper_cases(inputs)
        test = folds == fold
        first, last = cases["start"].values[test][[0, -1]]
        rest = (cases["start"].values < first) | (cases["start"].values > last)
        training = fit_model(
            basis, select_cases(cases, rest), outcomes.isel(start=rest), methods, options
        )
        all_years = (
            training.model.cases_for_methods(cases),
            outcomes_in_cut_off_climate(outcomes, basis),
        )
        for method in methods:
            if isinstance(method, ConditionedClimatology) and method.name in training.model.fitted:
                training.model.fitted[method.name] = fit_method(method, *all_years, options)
        unseen = select_cases(cases, test)
        table = forecast(training.model, unseen)
        return HeldOut.of(fold, training, unseen, table, outcomes.isel(start=test))


def _paper_cases(inputs: Inputs) -> tuple[CaseBasis, xr.Dataset, xr.Dataset, np.ndarray]:
    basis = CaseBasis.fit(inputs, inputs.days[-1], Protocol.PAPER)
    cases, outcomes = training_cases(inputs, basis)
    winter = cases["season"].values == SEASONS.index("winter")
    scored = winter & present(cases, "corrected ensemble")
    if scored.sum() < FOLDS * Method.least_cases:
        scored = winter & scored_rows(cases)
    folds = np.full(len(scored), UNSCORED)
    folds[scored] = consecutive_fold(scored.sum(), FOLDS)
    return basis, cases, outcomes, folds

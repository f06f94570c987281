"""Nested cross-validation: the whole of `train` is run again without each fold's years."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from postproc.arrays import one_thread
from postproc.calendar import DAY, is_sample_day, winter_year
from postproc.cases.climate import outcomes_in_cut_off_climate, output_in_climate_of_starts
from postproc.cases.inputs import Inputs
from postproc.cases.runs import starts_with_a_new_run
from postproc.cases.table import build_cases
from postproc.errors import InsufficientData
from postproc.evaluation.plain_ridge import NAME, plain_ridge
from postproc.evaluation.result import HeldOut
from postproc.evaluation.trajectories import held_out_views, monthly_trajectories
from postproc.methods.base import Options
from postproc.model.forecast import forecast
from postproc.model.training import Training, train
from postproc.regimes.activity import observed_outcomes
from postproc.regimes.lowpass import HALF_WIDTH
from postproc.trajectories.generation import PathModel
from postproc.trajectories.paths import LAST_LEAD, Trajectories
from postproc.verification.folds import GAP, year_fold

FOLDS = 8
# Trajectories reach further than the weeks do.
PATH_GAP = (LAST_LEAD + HALF_WIDTH) * DAY

# From a fold's training and some held-out starts with their paths, to the impacts' scores.
ImpactScorer = Callable[[Training, Iterable[tuple[date, Trajectories]]], pd.DataFrame]


def scored_starts(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """Two starts a week and all with an ensemble, whose weeks were observed; and their folds."""
    with_runs = starts_with_a_new_run(inputs, inputs.delays.run_offsets)
    wanted = is_sample_day(inputs.days) | np.isin(inputs.days, with_runs)
    shares = observed_outcomes(inputs.index, inputs.days[wanted])["share_active"]
    starts = inputs.days[wanted][shares.notnull().all(["week", "regime"]).values]
    return starts, year_fold(winter_year(starts), FOLDS)


def without_years(inputs: Inputs, years: np.ndarray, gap: np.timedelta64 = GAP) -> Inputs:
    """Hide the years, and the `gap` after each, in which its last starts' outcomes lie."""

    def hidden(days: np.ndarray) -> np.ndarray:
        return np.isin(winter_year(days), years) | np.isin(winter_year(days - gap), years)

    return inputs.without(hidden)


def train_without(inputs: Inputs, years: np.ndarray, options: Options) -> Training:
    """A whole training on the record with these July-to-June years hidden."""
    return train(without_years(inputs, years), inputs.days[-1], options)


def nested_fold(
    inputs: Inputs, fold: int, options: Options, score_impacts: ImpactScorer | None = None
) -> HeldOut:
    """One fold's forecasts, from a whole training that did not see its years."""
    starts, folds = scored_starts(inputs)
    starts = starts[folds == fold]
    training = train_without(inputs, np.unique(winter_year(starts)), options)
    with one_thread():
        cases = build_cases(inputs, starts, training.model.basis, new_runs_only=True)
        table = forecast(training.model, cases)
        held_out = HeldOut.of(fold, training, cases, table, observed_outcomes(inputs.index, starts))
        if paths := _path_model(inputs, training, cases):
            held_out = replace(held_out, views=held_out_views(paths, cases, table, inputs.index))
            if score_impacts:
                impacts = score_impacts(training, monthly_trajectories(paths, cases, table))
                held_out = replace(held_out, impacts=impacts)
        share = _yardstick(training, cases)

    yardstick = xr.full_like(held_out.table.isel(method=[0]), np.nan).assign_coords(method=[NAME])
    yardstick["forecast"].loc[{"quantity": "share_active"}] = share[None]
    return replace(held_out, table=xr.concat([held_out.table, yardstick], "method"))


def _yardstick(training: Training, cases: xr.Dataset) -> np.ndarray:
    """The plain ridge's `share_active`. It follows the warming as the methods do."""
    model = training.model
    share = plain_ridge(
        model.cases_for_methods(training.cases),
        outcomes_in_cut_off_climate(training.outcomes, model.basis),
        model.cases_for_methods(cases),
    )
    output = output_in_climate_of_starts({"share_active": share}, cases, model.basis)
    return output["share_active"].values


def _path_model(inputs: Inputs, training: Training, cases: xr.Dataset) -> PathModel | None:
    """None if the record has too many gaps for trajectories."""
    known = without_years(inputs, np.unique(cases["year"]), PATH_GAP)
    try:
        return PathModel.fit(known, training.model.basis, training.cases)
    except InsufficientData:
        return None

"""Trajectories in a simulated world whose two models have too little spread.

This shows that the machinery works, and is no evidence of real skill.
"""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from postproc.cases.table import build_cases
from postproc.model.forecast import forecast
from postproc.regimes.warming import Warming
from tests.trajectories.trial import Trial


@pytest.fixture(scope="module")
def trial():
    return Trial(9, 8)


@pytest.mark.parametrize("leads", [range(1, 8), range(8, 15), range(15, 29)])
def test_daily_probabilities_are_reliable_and_beat_the_raw_members(trial, leads):
    scores = trial.daily_scores(leads)
    # Eight winters' sampling error alone gives about 0.001.
    assert scores["trajectories"]["reliability"] < min(0.0025, scores["raw"]["reliability"])
    assert scores["trajectories"]["brier"] < 0.99 * scores["raw"]["brier"]


def test_ranks_are_flat_and_the_weeks_agree_with_the_headline(trial):
    assert trial.tables["ranks"]["share"].between(0.05, 0.15).all()
    assert trial.tables["agreement"]["largest_difference"][:3].max() < 0.01
    assert 7 <= trial.tables["skill_horizon"].set_index("view")["skill_horizon"]["active"] < 50


def test_paths_that_follow_members_keep_the_records_persistence(trial):
    made = trial.trajectories("1996-01-08")
    for lag in (1, 5):
        ours, record = (
            xr.corr(paths, paths.shift(lead=lag), "member").sel(lead=slice(20, 45)).mean()
            for paths in (made.forecast, made.climatology)
        )
        assert abs(ours - record) < 0.015 * lag


def test_any_models_may_be_missing_on_the_day(trial):
    start, spreads = "1996-01-08", {}
    for models in [("long", "short"), ("short",), ()]:
        made = trial.trajectories(
            start, runs=tuple(r for r in trial.inputs.runs if r.model in models)
        )
        assert made.ensembles == models
        spreads[models] = made.forecast.sel(lead=2).std("member").mean()
    assert spreads["short",] < 0.8 * spreads[()]


def test_with_no_input_the_paths_are_todays_climatology(trial):
    blank = {"runs": (), "drivers": {}, "analysis": trial.inputs.analysis * np.nan}
    made = trial.trajectories("1996-07-01", **blank)
    assert abs(made.forecast - made.climatology).max() < 0.01


def test_paths_fade_into_a_climate_that_goes_on_warming(trial):
    # Two metres a year, each of which adds 0.01 to European blocking.
    response = np.tile(0.01 * np.eye(7)[4], (366, 1))
    warming = Warming(np.zeros(1), np.full(1, 2.0), np.zeros(()), response)
    case = build_cases(trial.inputs, np.array(["1996-12-30"], "M8[D]"), trial.model.basis)
    steady, warmer = (
        replace(trial.paths, basis=replace(trial.model.basis, warming=climate)).trajectories(
            case, forecast(trial.model, case)
        )
        for climate in (Warming.none(), warming)
    )
    # Lead 60 is 7.65 years after the cut-off.
    for shift in (warmer.forecast - steady.forecast, warmer.climatology - steady.climatology):
        np.testing.assert_allclose(shift.sel(lead=60).mean("member"), 15.3 * response[0], atol=0.01)

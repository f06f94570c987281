"""Trajectories in a simulated world whose two models have too little spread.

This shows that the machinery works, and is no evidence of real skill.
"""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import season
from postproc.cases.table import build_cases, of_first_model
from postproc.evaluation.trajectories import held_out_views
from postproc.evaluation.trajectory_tables import trajectory_tables
from postproc.methods.base import Options
from postproc.model.forecast import forecast
from postproc.model.training import train
from postproc.regimes.warming import Warming
from postproc.trajectories.generation import PathModel
from postproc.verification.scores import brier_parts, reliability_table
from tasks.sources.simulated.world import SimulatedModel
from tests.memory_world import world_inputs

CUT_OFF = np.datetime64("1989-06-30")
MODELS = {
    "long": (SimulatedModel(), "Mon"),
    "short": (SimulatedModel(stream=1, last_lead=35), "Mon"),
}


class Trial:
    def __init__(self):
        self.inputs = world_inputs(17, models=MODELS)
        methods = ("calibrated_ensemble", "calibrated_ensemble_short")
        training = train(self.inputs, CUT_OFF, Options(methods=methods))
        self.model = training.model
        fitted = PathModel.fit(self.inputs, self.model.basis, training.cases)
        self.paths = PathModel.from_arrays(fitted.to_arrays(), self.model.basis)
        days = self.inputs.days
        starts = days[(days > CUT_OFF) & (season(days) == 0) & np.is_busday(days, "Mon")]
        self.cases = build_cases(self.inputs, starts, self.model.basis)
        table = forecast(self.model, self.cases)
        self.views = held_out_views(self.paths, self.cases, table, self.inputs.index)
        self.tables = {
            n: t.query("season == 'all'") for n, t in trajectory_tables(self.views).items()
        }

    def trajectories(self, start, **changes):
        case = build_cases(
            replace(self.inputs, **changes), np.array([start], "M8[D]"), self.model.basis
        )
        return self.paths.trajectories(case, forecast(self.model, case))


@pytest.fixture(scope="module")
def trial():
    return Trial()


@pytest.mark.parametrize("leads", [range(1, 8), range(8, 15), range(15, 29)])
def test_daily_probabilities_are_reliable_and_beat_the_raw_members(trial, leads):
    probability, _, observed = (
        trial.views["active"].sel(lead=list(leads)).transpose("source", ...).values
    )
    members = of_first_model(trial.cases)["member_index"].sel(
        run=trial.views["start"], lead=list(leads)
    )
    raw = (members > 1).mean("member").values

    ours, theirs = (brier_parts(reliability_table(p, observed)) for p in (probability, raw))
    brier, raw_brier = (np.mean((p - observed) ** 2) for p in (probability, raw))
    print(f"{leads}: {ours} and {brier}, against the raw members' {theirs} and {raw_brier}")
    assert ours["reliability"] < min(0.0015, theirs["reliability"])
    assert brier < 0.99 * raw_brier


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

"""From a model's files to the bulletin and the scores, nothing after the issue time is seen."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from postproc.cases.delays import Delays
from postproc.trajectories.paths import Trajectories, label_paths
from tasks.bulletin.impacts.hindcast import ImpactHindcast
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.reports.evaluation.impact_scores import impact_cases, impact_scores
from tests.leakage.record import DAYS, noise
from tests.model_worlds import Weather
from tests.worlds import deploy

SETTINGS = """
[[impacts]]
name = "Heat"
file = "heat.csv"
[[impacts.ensemble]]
name = "own"
files = ["runs.nc"]
[[impacts.ensemble]]
name = "lost"
files = ["lost.nc"]
"""
START = date(1998, 2, 5)
WEATHER, REGIMES = Weather(), RegimeHistory(noise(), Delays(), None)
VALUES = WEATHER.temperature[:"1998-12-31"]
RUNS = WEATHER.runs(pd.date_range("1996-01-04", "1998-06-30", freq="7D"), leads=30).values
TRAJECTORIES = Trajectories(
    *map(label_paths, np.random.default_rng(0).normal(size=(2, 63, 1000, 7))),
    analogue_days=DAYS[100:1100],
)


def hindcast(folder, values=VALUES, runs=RUNS, more=""):
    folder.mkdir(exist_ok=True)
    values.rename_axis("date").rename("heat").to_csv(folder / "heat.csv")
    runs.reset_coords(drop=True).rename("t2m").to_netcdf(folder / "runs.nc")
    service = deploy(folder, SETTINGS + more)
    return ImpactHindcast(service.settings, service.store)


def forecast(folder, **inputs):
    return hindcast(folder, **inputs).forecast(START, REGIMES, TRAJECTORIES)


@pytest.fixture(scope="module")
def true(tmp_path_factory):
    return forecast(tmp_path_factory.mktemp("true"))


def test_later_values_and_runs_change_nothing(true, tmp_path):
    values = VALUES.where(VALUES.index <= "1998-02-03", 20 - VALUES)
    runs = RUNS.where(RUNS["start"] <= np.datetime64("1998-02-05"), 560 - RUNS)
    changed = forecast(tmp_path, values=values, runs=runs)
    assert changed == true and true.series[0].models[0].run == START
    np.testing.assert_equal(changed.forecast, true.forecast)


def test_the_run_of_the_start_itself_does(true, tmp_path):
    warmer = forecast(tmp_path, runs=RUNS + (RUNS["start"] == np.datetime64("1998-02-05")))
    assert 0.7 < (warmer.forecast["Heat"] - true.forecast["Heat"])[:, 1:8].mean() < 1.2


def test_the_bulletin_has_each_models_part(true):
    (series,) = true.series
    own, lost = series.models
    assert (own.source, own.run, own.members, own.past_runs) == ("files", START, 11, 109)
    assert own.weights["week1"] > 0.8 and own.weights["week4"] < own.weights["week2"]
    assert own.median[:30] == pytest.approx(np.median(true.forecast["Heat"], 0)[:30], abs=0.3)
    assert own.median[30:] == [None] * 33 and own.note is None
    assert (lost.run, lost.median, lost.weights["week1"]) == (None, [], 0)
    assert "no file matches lost.nc" in lost.note and series.note == lost.note


def test_each_source_is_scored_alone_on_the_forecasts_thirds(tmp_path):
    starts = [
        (day.date(), TRAJECTORIES) for day in pd.date_range("1998-01-08", periods=6, freq="28D")
    ]
    scores = impact_scores(impact_cases(hindcast(tmp_path), REGIMES, starts))
    week_1 = scores.query("period == 'week1'").set_index("method")
    models = ["forecast", "calibrated_own", "raw_own"]
    assert set(week_1.index) == {*models, "own_past", "regimes"} and set(week_1["cases"]) == {6}
    assert week_1["skill"][models].min() > 0.4 > abs(week_1["skill"]["regimes"])
    # The raw runs end within the next month.
    assert "raw_own" not in set(scores.query("period == 'month'")["method"])


def test_a_series_without_a_model_follows_the_one_that_it_goes_with(true, tmp_path):
    demand = 1000 - 10 * WEATHER.temperature + 5 * Weather(9).temperature
    others = pd.DataFrame({"demand": demand, "far": Weather(5).temperature})
    others[:"1998-12-31"].rename_axis("date").to_csv(tmp_path / "others.csv")
    tables = "".join(
        f'[[impacts]]\nname = "{name}"\nfile = "others.csv"\ncolumn = "{name}"\n' for name in others
    )
    usual, warmer = (
        forecast(tmp_path, runs=runs, more=tables).forecast
        for runs in (RUNS, RUNS + (RUNS["start"] == np.datetime64("1998-02-05")))
    )
    assert -12 < (warmer["demand"] - usual["demand"])[:, 1:8].mean() < -7
    np.testing.assert_equal(warmer["far"], usual["far"])
    np.testing.assert_equal(usual["Heat"], true.forecast["Heat"])


def test_a_models_note_does_not_hide_that_a_back_test_loses_the_series(tmp_path, caplog):
    impacts = hindcast(tmp_path)
    for start in (START, date(2000, 2, 3), date(2000, 2, 7)):
        impacts.forecast(start, REGIMES, None)
    assert (caplog.text.count("lost.nc"), caplog.text.count("Heat is left out")) == (1, 1)

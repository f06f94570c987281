"""An impact forecast knows neither later values nor later regimes, and is scored out of sample."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from postproc.calendar import season, winter_year
from postproc.cases.delays import Delays
from postproc.impacts.level import Level
from postproc.impacts.model import RegimeRecord, SeriesModel
from postproc.impacts.replay import Replay
from postproc.impacts.response import Response
from postproc.trajectories.paths import Trajectories, label_paths
from tasks.base.settings import Settings
from tasks.base.settings.site import ImpactSettings
from tasks.base.store import open_store
from tasks.bulletin.impacts.forecasting import ImpactForecaster
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.impacts.runs import SeriesEnsembles
from tasks.bulletin.impacts.series import Series
from tests.leakage.record import DAYS, day, noise, other_after, span

RECORD = noise()
# It follows the first regime, and persists as that does.
VALUES = pd.Series(RECORD.analysis[:, 0] + noise(2).analysis[:, 0], pd.DatetimeIndex(DAYS), float)
WEEKS = DAYS[::7]


TRAJECTORIES = Trajectories(
    *map(label_paths, np.random.default_rng(0).normal(size=(2, 63, 1000, 7))),
    analogue_days=DAYS[100:1100],
)


@pytest.fixture
def forecast(tmp_path):
    def of(start, values=VALUES, inputs=RECORD):
        # The second is short, so that it follows the first.
        all_series = [
            Series(ImpactSettings(name=name, file="a.csv", delay_days=2), some)
            for name, some in {"A": values, "B": values["1995":]}.items()
        ]
        store = open_store(settings := Settings(store=str(tmp_path)))
        forecaster = ImpactForecaster(store, all_series, SeriesEnsembles(settings, store))
        return forecaster.forecast(start, RegimeHistory(inputs, Delays(), None), TRAJECTORIES)

    return of


def test_the_newest_value_is_as_old_as_its_delay(forecast):
    assert forecast(date(1998, 2, 4)).series[0].known_until == date(1998, 2, 2)


@pytest.mark.parametrize(("start", "last_day"), [(4, "1997-12-31"), (5, "1998-01-31")])
def test_a_month_is_fitted_only_once_it_is_analysed(forecast, start, last_day):
    assert str(forecast(date(1998, 2, start)).main_week[0].learned_until) == last_day


@pytest.mark.parametrize("first_day", ["1998-02-01", "1998-01-25", "1997-11-01"])
def test_a_series_is_forecast_where_the_analyses_have_only_just_begun(forecast, first_day):
    kept = day(first_day) <= DAYS
    parts = {name: getattr(RECORD, name)[kept] for name in ("days", "analysis", "preliminary")}
    found = forecast(date(1998, 2, 9), inputs=replace(RECORD, **parts))
    assert list(found.paths) == ["A", "B"]


def test_later_values_and_regimes_change_no_path_and_no_figure(forecast):
    start = date(1998, 2, 5)
    true = forecast(start)
    later = VALUES.where(VALUES.index <= "1998-02-03", 5 - 2 * VALUES)
    changed = forecast(start, later, other_after(RECORD, "1998-01-31"))
    assert list(true.paths) == ["A", "B"] and changed == true
    np.testing.assert_equal(changed.forecast, true.forecast)
    np.testing.assert_equal(changed.climatology, true.climatology)
    assert forecast(start, VALUES + (VALUES.index == "1998-02-03")) != true


def test_the_index_of_a_fit_ends_ten_days_before_its_last_analysis():
    record = RegimeHistory(RECORD, Delays(), None).until(date(1998, 1, 31))
    assert span(DAYS[np.isfinite(record.index_on(DAYS)[:, 0])])[1] == "1998-01-21"


def test_the_level_of_a_day_knows_no_later_value():
    steady = np.resize([1.0, -1.0], 3000)
    before, after = (Level.of(steady + step * (np.arange(3000) >= 2900), 448) for step in (0, 9))
    moved = np.abs(after.mean - before.mean) > 0.005
    assert np.flatnonzero(moved)[0] == 2900


def test_a_past_start_has_no_regime_forecast_that_was_made_after_it():
    record = RegimeRecord(DAYS[0], RECORD.index.values, DAYS[[10]], np.ones((1, 3, 7)))
    assert np.flatnonzero(np.isfinite(record.shifts_at(DAYS[:20])[:, 0, 0])).tolist() == [
        10,
        11,
        12,
        13,
    ]


def test_a_response_that_only_one_year_shows_is_not_credited_to_that_year():
    # Each regime is active on a weekday of its own, so that none stands in for another.
    index = 2 * np.eye(7)[np.arange(len(DAYS)) % 7] * (-1) ** np.arange(len(DAYS))[:, None]
    anomaly = 10 * index[:, 0] + 10 * index[:, 1] * (winter_year(DAYS) == 1994)
    response = Response.fit(DAYS, index[:, None], anomaly)
    januaries = np.array([day("1994-01-15"), day("1995-01-15")])
    own_year, next_year = response.held_out_effect(januaries, np.eye(7)[[1, 1]])
    assert abs(own_year) < 0.1 and next_year > 0.6


def test_the_replay_does_not_rest_on_the_fits_that_saw_every_year():
    shifts = np.random.default_rng(0).normal(size=(len(DAYS), 3, 7))
    model = SeriesModel(VALUES, RegimeRecord(DAYS[0], RECORD.index.values, DAYS, shifts))
    response, persistence = model.response, model.persistence

    def replayed(spoiled_response=response, gains=persistence.gains):
        model.response, model.persistence = spoiled_response, replace(persistence, gains=gains)
        replay = model.replay(model.past, WEEKS[winter_year(WEEKS) == 1994], 2)
        return replay.regimes.tolist(), replay.own_past.tolist()

    without_1994 = (persistence.first_year + np.arange(len(persistence.gains)) == 1994)[
        :, None, None
    ]
    assert replayed() == replayed(replace(response, slopes=-response.slopes))
    assert replayed() != replayed(replace(response, held_out_slopes=-response.held_out_slopes))
    assert replayed() == replayed(gains=persistence.gains * without_1994)
    assert replayed() != replayed(gains=persistence.gains * ~without_1994)


def test_a_year_has_no_part_in_the_spread_that_it_is_scored_with(monkeypatch):
    signal, error = np.random.default_rng(0).normal(size=(2, len(WEEKS), 1))
    spreads = []

    def noting_spread(shift, spread):
        spreads.append(spread)
        return np.full((len(shift), 3), 1 / 3)

    monkeypatch.setattr("postproc.impacts.replay.tercile_probabilities", noting_spread)
    in_1994 = winter_year(WEEKS) == 1994
    for forecast in (signal, signal * ~in_1994[:, None]):
        scored = np.ones(len(WEEKS), bool)
        Replay(WEEKS, signal + error, signal, 0 * signal, forecast, scored).skill(range(1), 0)
    assert (np.isclose(*spreads) == in_1994[season(WEEKS) == 0]).all()

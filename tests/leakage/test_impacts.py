"""An impact forecast knows neither later values nor later regimes, and is scored out of sample."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.calendar import winter_year
from postproc.cases.delays import Delays
from postproc.impacts.anomalies import Anomalies
from postproc.impacts.evidence import weigh_evidence
from postproc.impacts.model import ImpactModel
from postproc.impacts.periods import RegimeOutlook
from postproc.impacts.response import Response
from tasks.base.settings import Settings
from tasks.base.settings.site import ImpactSettings
from tasks.base.store import open_store
from tasks.bulletin.impacts.forecasting import ImpactForecaster
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.impacts.series import Series
from tests.leakage.record import DAYS, day, noise, other_after, span

RECORD = noise()
# It follows the first regime, and persists as that does.
VALUES = pd.Series(RECORD.analysis[:, 0] + noise(2).analysis[:, 0], pd.DatetimeIndex(DAYS), float)
WEEKS = DAYS[::7]


@pytest.fixture
def forecast(tmp_path):
    def of(start, values=VALUES, inputs=RECORD):
        series = Series(ImpactSettings(name="A", file="a.csv", delay_days=2), values)
        forecaster = ImpactForecaster(open_store(Settings(store=str(tmp_path))), [series])
        week = RegimeOutlook("week3", "forecast_week", range(15, 22), xr.DataArray(np.eye(7)[0]))
        return forecaster.forecast(start, RegimeHistory(inputs, Delays(), None), [week])

    return of


def test_the_newest_value_is_as_old_as_its_delay(forecast):
    assert forecast(date(1998, 2, 4)).series[0].known_until == date(1998, 2, 2)


@pytest.mark.parametrize(("start", "last_day"), [(4, "1997-12-31"), (5, "1998-01-31")])
def test_a_month_is_fitted_only_once_it_is_analysed(forecast, start, last_day):
    assert str(forecast(date(1998, 2, start)).main_week[0].learned_until) == last_day


def test_later_regimes_change_nothing(forecast):
    start = date(1998, 2, 5)
    true = forecast(start)
    assert true.periods and forecast(start, inputs=other_after(RECORD, "1998-01-31")) == true


def test_the_index_of_a_fit_ends_ten_days_before_its_last_analysis():
    index = RegimeHistory(RECORD, Delays(), None).until(date(1998, 1, 31))[0]
    assert span(index.dropna("day")["day"])[1] == "1998-01-21"


def test_the_level_and_the_recent_past_know_no_later_value():
    departure = np.r_[np.zeros(40), np.ones(40)]
    anomalies = Anomalies(day("1998-01-01"), departure, np.ones(80), half_life=14)
    days = np.array([day("1998-02-09"), day("1998-02-10")])
    assert (anomalies.level(days) > 0).tolist() == [False, True]
    assert (anomalies.recent(days, 7) > 0).tolist() == [False, True]
    assert anomalies.ahead(days[:1], days[:1] + 15, 7).tolist() == [1]


def test_a_response_that_only_one_year_shows_is_not_credited_to_that_year():
    # Each regime is active on a weekday of its own, so that none stands in for another.
    shares = np.eye(7)[np.arange(len(DAYS)) % 7] * (-1) ** np.arange(len(DAYS))[:, None]
    anomaly = 10 * shares[:, 0] + 10 * shares[:, 1] * (winter_year(DAYS) == 1994)
    response = Response.fit(DAYS, shares, anomaly)
    januaries = np.array([day("1994-01-15"), day("1995-01-15")])
    own_year, next_year = response.held_out_effect(januaries, np.eye(7)[[1, 1]])
    assert abs(own_year) < 0.1 and next_year > 0.6


def test_skill_does_not_rest_on_the_slopes_that_saw_every_year():
    coords = {"start": VALUES.index.values, "week": [2, 3, 4], "regime": range(7)}
    departures = xr.DataArray(np.random.default_rng(0).normal(size=(len(DAYS), 3, 7)), coords)
    first = ImpactModel(VALUES, RECORD.index, departures)
    fitted = {name: np.asarray(values) for name, values in first.to_arrays().items()}

    def skill(spoiled=None):
        arrays = {name: -a if name.endswith(f"/{spoiled}") else a for name, a in fitted.items()}
        model = ImpactModel(VALUES, RECORD.index, departures, arrays)
        known, departure = model.anomalies(VALUES), xr.DataArray(np.zeros(7))
        return model.forecast(known, DAYS[-1] + 2, range(15, 22), departure).skill

    assert skill("slopes") == skill() != skill("held_out_slopes")


def test_a_predictor_that_works_in_only_one_year_has_no_skill():
    observed = np.random.default_rng(0).normal(size=len(WEEKS))
    recent = np.where(winter_year(WEEKS) == 1994, observed, 0)
    evidence = weigh_evidence(WEEKS, observed, regimes=np.zeros(len(WEEKS)), recent=recent)
    assert evidence.weights[1] > 0.9 and np.abs(evidence.skill[:, 0]).max() < 1e-6

"""Impacts, on the real record where it matters."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from postproc.arrays import fingerprint
from postproc.errors import InputError
from postproc.impacts.learning import learn_impact
from postproc.impacts.normal import Normal
from postproc.names import QUANTITIES, REGIMES
from tasks.base.settings import Settings
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.impacts.forecasting import forecast_impacts, learn_impacts
from tasks.bulletin.impacts.series import impacts_in_use, read_impact
from tasks.bulletin.impacts.verifying import verify_impacts
from tasks.bulletin.published import read_verification
from tasks.bulletin.publishing import publish
from tasks.bulletin.schema import Activity, Week
from tasks.bulletin.verifying import verify
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tasks.releases.training import causal_inputs, train_to
from tasks.site import update_site
from tests.shared_data import shared
from tests.worlds import SMALL_WORLD, copy_of, deploy, real_settings

CUT_OFF = date(2012, 12, 31)
ENGLAND, GERMANY = "impacts/hadcet_meantemp_daily.txt", "impacts/opsd_germany_daily.csv"


@pytest.fixture(scope="module")
def training(real_record_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("impacts")
    copy_of(real_record_folder, folder)
    service = deploy(folder, f'{real_settings()}[training]\nmethods = ["regression"]\n')
    definition = load_definition(service.store, read_releases(service.store).current().definition)
    return train_to(
        service.settings,
        causal_inputs(service.settings, service.store, definition, CUT_OFF),
        np.datetime64(CUT_OFF),
    )


def settings(path, column=None):
    return Settings(impacts=[{"name": "It", "file": str(path), "column": column}])


def read(path, column=None):
    own = settings(path, column)
    return read_impact(own, own.impacts[0], date(2030, 1, 1))


def forecast(learned, first_day=date(2013, 1, 14), **shares):
    usual = dict.fromkeys(REGIMES, 0.15)
    methods = {"blend": usual | shares, "climatology": usual}
    week = Week(
        week=3,
        first_day=first_day,
        last_day=first_day + timedelta(6),
        methods={n: Activity(**dict.fromkeys(QUANTITIES, own)) for n, own in methods.items()},
        weights={},
    )
    (impact,) = forecast_impacts(learned, week, "winter")
    return impact


def test_greenland_blocking_is_cold_in_central_england_in_winter(training):
    learned = learn_impacts(settings(shared(ENGLAND)), training)
    blocked = forecast(learned, GL=0.5)
    assert blocked.typical["GL"] == min(blocked.typical.values()) < -1
    assert blocked.typical["ZO"] > 1
    assert blocked.probability["below"] > 0.4 > 0.3 > blocked.probability["above"]
    assert sum(blocked.probability.values()) == pytest.approx(1)
    assert 2 < blocked.lower_limit < blocked.upper_limit < 7
    assert abs(blocked.skill.skill) < 0.05
    assert list(forecast(learned).probability.values()) == pytest.approx([1 / 3] * 3)


def test_european_blocking_is_calm_for_german_wind_but_three_years_prove_no_skill(training):
    blocked = forecast(learn_impacts(settings(shared(GERMANY), "Wind"), training), EuBL=0.5)
    assert blocked.typical["EuBL"] < 0 < blocked.typical["ZO"]
    assert blocked.probability["below"] > 1 / 3 > blocked.probability["above"]
    assert blocked.skill.verdict == "unknown"


def test_demand_is_usually_low_at_christmas(training):
    learned = learn_impacts(settings(shared(GERMANY), "Consumption"), training)
    before, during = (forecast(learned, date(2013, 12, day)) for day in (10, 24))
    assert during.upper_limit < before.lower_limit - 100


def test_nothing_after_the_cut_off_is_used(training):
    series = read(shared(ENGLAND))
    changed = series.where(series.index <= str(CUT_OFF), 50)
    assert fingerprint(learn_impact(changed, training)) == fingerprint(
        learn_impact(series, training)
    )


def test_series_that_ignore_the_regimes_are_seldom_credited_with_skill(training):
    days = pd.date_range("1995-01-01", CUT_OFF)
    noise = lfilter([1], [1, -0.8], np.random.default_rng(0).standard_normal((10, len(days))))
    lows = np.array([learn_impact(pd.Series(own, days), training)["skill"][:, 1] for own in noise])
    # At 5% each, more than four of twenty has a chance of 0.3%.
    assert (lows > 0).sum() <= 4


@pytest.mark.parametrize(("days", "slope", "reason"), [(500, 1, "two whole"), (3000, 0, "varies")])
def test_a_series_that_cannot_be_learned_is_left_out(
    training, tmp_path, caplog, days, slope, reason
):
    index = pd.date_range(end=CUT_OFF, periods=days, name="date")
    pd.Series(slope * np.arange(days), index, name="value").to_csv(tmp_path / "short.csv")
    assert learn_impacts(settings(tmp_path / "short.csv"), training) == {}
    assert reason in caplog.text


def test_anomalies_are_free_of_season_and_trend_in_level_and_spread():
    days = pd.date_range("1993-01-01", CUT_OFF)
    years = np.arange(len(days)) / 365.25
    fleet, winter = 1 + years / 10, 1 + 0.4 * np.cos(2 * np.pi * years)
    noise = np.random.default_rng(0).standard_normal(len(days))
    series = pd.Series(100 * fleet * winter * (1 + 0.3 * noise), days)
    weeks = days[:-7:7]
    anomaly = Normal.fit(series).anomaly(series, weeks.values)
    for part in (weeks.year < 1998, weeks.year > 2007, weeks.quarter == 1, weeks.quarter == 3):
        error = 1 / np.sqrt(part.sum())
        assert anomaly[part].mean() == pytest.approx(0, abs=3 * error)
        assert anomaly[part].std() == pytest.approx(1, abs=3 * error)


def test_a_netcdf_series_is_read_despite_its_wrong_valid_range():
    path = shared("impacts/Observations_Germany.nc")
    assert read(path, "t2m").mean() == pytest.approx(282.940, abs=1e-3)
    with pytest.raises(InputError, match=r"Observations_Germany.*`column`.*t2m"):
        read(path)


def test_codes_for_missing_days_are_not_values(tmp_path):
    (tmp_path / "t.csv").write_text("date,t\n2020-01-01,-9.9\n2020-01-02,-99.9\n2020-01-03,-999\n")
    assert read(tmp_path / "t.csv").tolist() == [-9.9]


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ('[[impacts]]\nname = "A"\nfile = "a.csv"\n' * 2, "two series are called 'A'"),
        ('[[impacts]]\nname = "A\\u0007"\nfile = "a.csv"', "impacts.0.name.*one line"),
        ('[[impacts]]\nname = "A"\nfile = "http://127.0.0.1/a.csv"', "local file"),
        ('[site]\nurl = "javascript:alert(1)"', "site.url"),
    ],
)
def test_bad_settings_are_refused(tmp_path, tables, words):
    with pytest.raises(InputError, match=words):
        impacts_in_use(deploy(tmp_path, tables).settings)


def test_a_missing_or_stale_series_delays_only_its_outcome(small_world, tmp_path):
    table = '[[impacts]]\nname = "Simulated temperature"\nfile = "t.csv"\n'
    service, start = deploy(tmp_path, SMALL_WORLD + table), date(2024, 12, 2)
    draft = Forecaster(service.settings, service.store, [start]).draft(start)
    assert draft.bulletin.impacts[0].name == "Simulated temperature"
    publish(service.store, draft.bulletin, draft.members)
    verify(service.store, date(2025, 3, 1))
    (fault,) = verify_impacts(service.settings, service.store)
    assert "t.csv" in fault
    assert update_site(service.settings, service.store, [start]) == []
    assert service.store.read(f"public/bulletins/{start}.html")

    def outcomes(last_day, value):
        days = pd.date_range("2024-12-01", last_day, name="date")
        pd.Series(value + days.day, days, name="value").to_csv(tmp_path / "t.csv")
        assert verify_impacts(service.settings, service.store) == []
        assert update_site(service.settings, service.store, []) == []
        return [(o.mean, o.tercile) for o in read_verification(service.store, start).impacts]

    assert outcomes("2024-12-22", 10) == []
    assert outcomes("2024-12-23", 10) == [(30, "above")]
    assert outcomes("2024-12-31", -50) == [(30, "above")]
    assert b"<b>30.0 \xc2\xb0C</b>" in service.store.read(f"public/bulletins/{start}.html")

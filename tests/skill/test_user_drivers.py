"""A driver of the user's own, from its file to the bulletin."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.cases.delays import Protocol
from postproc.cases.drivers import day_of, driver_columns, value_of
from postproc.cases.user_drivers import fit_user_scales
from postproc.errors import InputError
from tasks.archive.loading import load_analysis
from tasks.base.settings.loading import load_settings
from tasks.bulletin.drafting import Forecaster
from tasks.readers.drivers import read_driver
from tasks.releases.index import read_releases
from tasks.releases.stored import load_release
from tasks.sources import read_local_sources
from tests.worlds import SMALL_WORLD, SMALL_WORLD_UNTIL, deploy, fill_and_train

START = date(2025, 1, 6)
DAYS = pd.date_range("2000-01-01", "2009-12-31")
SEASONAL_CYCLE = 100 * np.cos(2 * np.pi * DAYS.day_of_year / 365.25)


def table(days, values):
    return pd.DataFrame({"date": days, "value": values}).to_csv(index=False)


def columns(series, starts, **delays):
    return driver_columns(
        {"snow": series},
        np.array(starts, dtype="datetime64[D]"),
        vortex_scale=np.full((2, 366), np.nan),
        user_scales=fit_user_scales({"snow": series}),
        protocol=Protocol.OPERATIONAL,
        delays=delays,
    )


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e6])
def test_it_is_used_as_an_anomaly_whatever_its_unit(unit):
    anomaly = np.random.default_rng(0).normal(size=len(DAYS))
    series = read_driver("snow", table(DAYS, unit * (SEASONAL_CYCLE + 20 * anomaly)).encode(), "")
    found = value_of(columns(series, DAYS + pd.Timedelta(days=4)), "snow")
    assert np.abs(found - anomaly).max() < 0.25


@pytest.mark.parametrize(
    ("step", "delays", "newest"),
    [
        ("D", {}, "2008-03-06"),
        ("D", {"snow": 10}, "2008-02-29"),
        ("MS", {}, "2008-02-01"),
        ("MS", {"snow": 11}, "2008-01-01"),
    ],
)
def test_it_is_known_after_its_delay(step, delays, newest):
    days = pd.date_range(DAYS[0], DAYS[-1], freq=step)
    values = np.random.default_rng(0).normal(size=len(days))
    series = read_driver("snow", table(days, values).encode(), "")
    assert day_of(columns(series, ["2008-03-10"], **delays), "snow")[0] == np.datetime64(newest)


def test_a_short_or_constant_record_has_no_scale():
    constant = xr.DataArray(np.full(len(DAYS), 3.0), {"day": DAYS.values})
    short = (constant + np.arange(len(DAYS)))[:700]
    assert fit_user_scales({"constant": constant, "short": short}) == {}


def test_it_may_be_any_index_with_one_value_a_day():
    assert read_driver("pna", b"date,pna\n2020-01-01,-120\n2020-01-02,2\n", "").values[0] == -120
    with pytest.raises(InputError, match="index of mjo"):
        read_driver("mj0", b"date,RMM1,RMM2\n2020-01-01,1,1\n2020-01-02,1,1\n", "")


def test_settings_take_a_file_a_table_or_a_variable(tmp_path, monkeypatch):
    config = tmp_path / "regimecast.toml"
    config.write_text('[drivers]\nMJO = "default"\nPNA = { file = "p.csv", delay_days = 10 }')
    monkeypatch.setenv("REGIMECAST_DRIVERS__NAO", "n.csv")
    assert {name: (d.file, d.delay_days) for name, d in load_settings(config).drivers.items()} == {
        "mjo": ("default", None),
        "PNA": (str(tmp_path / "p.csv"), 10),
        "nao": (str(tmp_path / "n.csv"), None),
    }


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('mjoo = "default"', "correct the name"),
        ('"../snow" = "s.csv"', "cannot name a driver"),
        ('analysis = "s.csv"', "cannot name a driver"),
        ('snow = "a.csv"\nSnow = "b.csv"', "listed twice"),
        ('snow = { file = "s.csv", delay_days = -1 }', "drivers.snow.delay_days"),
    ],
)
def test_bad_settings_are_refused(tmp_path, lines, cause):
    (config := tmp_path / "regimecast.toml").write_text(f"[drivers]\n{lines}")
    with pytest.raises(InputError, match=cause):
        load_settings(config)


def test_it_reaches_the_forecast_and_the_bulletin(small_world, tmp_path):
    # This simulated driver gives the future away, so that its use cannot be missed.
    definition = load_release(
        small_world.store, read_releases(small_world.store).current().id
    ).definition
    index = load_analysis(small_world.store, definition).index.sel(regime="GL")
    foresight = (300 + 40 * index.shift(day=-28)).dropna("day").round(2)
    folder = tmp_path / "own"
    settings = SMALL_WORLD.partition("[training]")[0].replace(
        '[ensemble]\nsource = "simulated"', '[ensemble]\nsource = "none"'
    )
    settings += '[training]\nmethods = ["regression"]\n[drivers]\n'
    settings += '"Siberian snow" = { file = "snow.csv", delay_days = 10 }\n'
    service = deploy(folder, settings)

    def bulletin_with(series):
        (folder / "snow.csv").write_text(table(series["day"].values, series.values))
        read_local_sources(service.settings, service.store)
        return Forecaster(service.settings, service.store, [START]).draft(START).bulletin

    (folder / "snow.csv").write_text(table(foresight["day"].values, foresight.values))
    fill_and_train(service, SMALL_WORLD_UNTIL)
    recent = foresight["day"] > np.datetime64("2024-12-20")
    # It gets there over a week, since quality control leaves out a jump.
    share = (recent.cumsum() / 7).clip(max=1)
    high, low = (bulletin_with((1 - share) * foresight + share * value) for value in (380.0, 220.0))
    driver = high.drivers["Siberian snow"]
    assert (driver.day, driver.value) == (date(2024, 12, 27), 380.0)
    assert driver.anomaly > 1 and high.driver_classes["Siberian snow"].state == "high"
    shares = [bulletin.week(3).methods["blend"].share_active["GL"] for bulletin in (high, low)]
    assert shares[0] > shares[1] + 0.2

    service = deploy(folder, f'{settings}soil = "snow.csv"\n')
    stale = bulletin_with(foresight.where(recent == 0))
    assert any("Siberian snow" in reason for reason in stale.degraded)
    assert any("soil is not used" in note for note in stale.notes)

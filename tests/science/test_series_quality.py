"""Faults in a user's series are flagged, and real weather and prices are not."""

from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.quality.series import series_flags
from postproc.quality.series_breaks import at_newest_level
from tests.shared_data import shared

TABLES = (
    "../faults/awkward-series.csv",
    "../faults/load-zeros-for-gaps.csv",
    "../faults/price-crisis.csv",
    "impacts/opsd_germany_daily.csv",
    "impacts/germany_wind_speed_daily.csv",
)


@cache
def examples():
    tables = [pd.read_csv(shared(name), index_col=0, parse_dates=True) for name in TABLES]
    tables.append(xr.load_dataset(shared("impacts/Observations_Germany.nc")).to_pandas())
    found = {name: table[name].dropna() for table in tables for name in table if name != "region"}
    path = shared("impacts/hadcet_meantemp_daily.txt")
    england = pd.read_csv(path, sep=r"\s+", index_col=0, parse_dates=True)["Value"]["1993":]
    return found | {
        "England": england,
        "heating degrees": (15.5 - england).clip(lower=0),
        "cooling degrees": (england - 18).clip(lower=0),
        "full reservoir": (1.05 * found["reservoir"]).clip(upper=100),
        "calm price": found["price"][:"2008"],
        "smooth demand": found["step_down"][:"2010-05"],
        "weekdays' demand": found["Consumption"][lambda series: series.index.day_of_week < 5],
        "rain over 1 mm": found["pr"].where(found["pr"] > 1, 0).round(1),
    }


def flagged(series, breaks=(), unit=""):
    """Each flag's test, first day and number of days."""
    return [(f.check, str(f.days[0]), len(f.days)) for f in series_flags(series, breaks, unit)]


def changed(name, first_day, days, change):
    series = examples()[name].copy()
    first = series.index.searchsorted(first_day)
    series.iloc[first : first + days] = change(series.iloc[first : first + days])
    return series


@pytest.mark.parametrize(
    "name",
    [
        *("England", "t2m", "pr", "gh_500", "wind_speed", "Consumption", "Wind", "Solar"),
        *("heating degrees", "cooling degrees", "rain", "reservoir", "full reservoir"),
        *("price", "price_crisis", "fleet_doubles", "gaps", "weekdays", "solar_grows"),
        *("weekdays' demand", "rain over 1 mm"),
    ],
)
def test_real_behaviour_passes_at_any_time(name):
    series = examples()[name]
    for end in np.linspace(730, len(series), 6).astype(int):
        assert flagged(series.iloc[:end]) == []


@pytest.mark.parametrize("name", ["heating degrees", "cooling degrees", "pr", "Solar", "England"])
def test_short_records_pass(name):
    for first in range(0, 1500, 125):
        for days in (400, 500):
            assert flagged(examples()[name].iloc[first : first + days]) == []


def test_the_reported_files():
    (zeros,) = series_flags(examples()["load"])
    days = ["2009-12-08", "2009-12-09", "2009-12-10", "2010-01-01", "2010-01-02"]
    assert zeros.days.astype(str).tolist() == days
    assert flagged(examples()["stuck"]) == [("flat line", "2010-07-15", 201)]
    assert flagged(examples()["step_down"]) == [("step", "2010-06-01", 945)]
    assert flagged(examples()["step_down"], [date(2010, 6, 1)]) == []


@pytest.mark.parametrize(
    ("name", "first_day", "days", "change", "check"),
    [
        ("England", "2010-01-10", 1, lambda _: 85, "range"),
        ("England", "2010-01-10", 4, lambda x: x + 273.15, "range"),
        ("England", "2010-01-10", 60, lambda x: 1.8 * x + 32, "range"),
        ("England", "2010-07-10", 2, lambda _: 0, "range"),
        ("England", "2010-01-10", 10, lambda _: 0, "flat line"),
        ("Consumption", "2010-03-03", 1, lambda x: 10 * x, "range"),
        ("wind_speed", "2010-01-10", 5, lambda x: 1000 * x, "range"),
        ("wind_speed", "2010-01-10", 2, lambda _: 85, "range"),
        ("wind_speed", "2010-01-10", 10, lambda x: 10 * x, "range"),
        ("pr", "2010-04-10", 3, lambda _: 999, "range"),
        ("calm price", "2008-01-10", 5, lambda x: 1000 * x, "range"),
        ("Wind", "2015-01-10", 2, lambda _: 0, "range"),
        ("calm price", "2008-01-10", 1, lambda x: 10 * x, "range"),
    ],
)
def test_just_the_spoiled_days_are_flagged(name, first_day, days, change, check):
    assert flagged(changed(name, first_day, days, change)) == [(check, first_day, days)]


def test_a_fault_does_not_excuse_the_next():
    series = examples()["England"].copy()
    series[pd.to_datetime(["2003-05-01", "2008-01-10", "2008-01-13"])] = 85
    assert flagged(series) == [("range", "2003-05-01", 3)]
    series[pd.date_range("1997-06-01", periods=14, freq="365D")] = 85
    assert flagged(series) == [("range", "1997-06-01", 17)]


def test_a_flat_line_does_not_excuse_the_next():
    series = examples()["England"].copy()
    for year in range(2001, 2009):
        series[f"{year}-01-01" : f"{year}-02-15"] = 3.33 + year % 2
    series["2010-10-01":"2011-01-31"] = 12.95
    assert flagged(series) == [("flat line", "2001-01-02", 8 * 45 + 122)]


def test_a_series_may_not_rest_at_a_new_record():
    solar = changed("Solar", "2016-06-10", 90, lambda _: 250)
    assert flagged(solar) == [("flat line", "2016-06-11", 89)]


@pytest.mark.parametrize("name", ["Consumption", "wind_speed", "calm price"])
def test_zeros_that_recur_are_still_gaps(name):
    series = examples()[name]
    christmas = (series.index.month == 12) & (series.index.day >= 24)
    for gaps in (christmas, np.random.default_rng(0).random(len(series)) < 0.12):
        (flag,) = series_flags(series.mask(gaps, 0))
        assert flag.days.tolist() == series.index[gaps].date.tolist()


def test_rain_that_stops_for_half_a_year_is_stuck():
    ((check, _, days),) = flagged(changed("pr", "2010-01-10", 180, lambda _: 0))
    assert check == "flat line" and days >= 180


@pytest.mark.parametrize("days", [1, 20, 400])
@pytest.mark.parametrize(
    ("name", "factor", "offset"),
    [
        ("England", 1.8, 32),
        ("England", 1, 273.15),
        ("wind_speed", 1000, 0),
        ("Consumption", 1e-3, 0),
    ],
)
def test_another_unit_is_found_on_its_first_day(name, factor, offset, days):
    series = changed(name, "2010-01-10", days, lambda x: factor * x + offset)
    series = series[: pd.Timestamp("2010-01-09") + pd.Timedelta(days=days)]
    assert [flag[1:] for flag in flagged(series)] == [("2010-01-10", days)]


@pytest.mark.parametrize(
    ("name", "year", "factor"),
    [
        *(("Consumption", 2010, factor) for factor in (0.3, 0.5, 1.5)),
        ("wind_speed", 2010, 3.6),
        ("calm price", 2006, 0.1),
        ("calm price", 2006, 10),
        ("Solar", 2015, 0.001),
    ],
)
def test_a_lasting_change_stays_out_until_it_is_a_break(name, year, factor):
    for month in (1, 4, 7, 10):
        first = pd.Timestamp(year, month, 10)
        series = changed(name, first, 10**5, lambda x: factor * x)[str(year - 9) :]
        for days in (27, 100, 500):
            known = series[: first + pd.Timedelta(days=days)]
            ((check, day, _),) = flagged(known)
            assert check == "step" and abs((pd.Timestamp(day) - first).days) <= 3
        assert "step" not in [flag[0] for flag in flagged(known, [date.fromisoformat(day)])]


def test_holidays_do_not_pass_for_the_return():
    series = changed("Consumption", "2010-12-01", 10**5, lambda x: 1.5 * x)
    christmas, easter = (
        pd.date_range("2010-12-23", "2011-01-03"),
        pd.date_range("2011-04-21", periods=6),
    )
    for day in [*christmas, *easter, "2017-12-31"]:
        assert [flag[:2] for flag in flagged(series[:day])] == [("step", "2010-12-01")]


@pytest.mark.parametrize(("days", "factor"), [(5, 225), (18, 5), (35, 3), (3, -1), (1, -0.1)])
def test_a_price_may_spike_for_days_or_weeks(days, factor):
    series = changed("calm price", "2008-02-01", days, lambda x: factor * x)
    for later in (0, 3, 30, 300):
        assert flagged(series[: pd.Timestamp("2008-01-31") + pd.Timedelta(days=days + later)]) == []


def test_a_currency_tells_a_price_with_seasons_from_a_demand():
    series = changed("smooth demand", "2008-02-01", 5, lambda x: 8 * x)
    assert flagged(series, unit="GWh") == [("range", "2008-02-01", 5)]
    assert flagged(series, unit="EUR/MWh") == flagged(series, unit="£/MWh") == []


def test_a_price_may_jump_as_far_as_it_wanders():
    steps = np.random.default_rng(0).normal(0, 0.01, 1500)
    steps[1400] = 0.15
    assert flagged(pd.Series(np.exp(steps.cumsum()), pd.date_range("2020", periods=1500))) == []


def test_a_prices_spike_is_judged_again_when_it_lasts():
    series = changed("calm price", "2008-01-10", 4, lambda x: 8 * x)
    assert flagged(series[:"2008-01-10"]) == [("range", "2008-01-10", 1)]
    assert flagged(series[:"2008-01-12"]) == flagged(series) == []


@pytest.mark.parametrize("last_day", ["2010-06-01", "2010-06-10", "2012-12-31"])
def test_the_past_is_moved_to_the_level_after_a_break(last_day):
    series = examples()["step_down"][:last_day]
    moved = at_newest_level(series, [date(2010, 6, 1), date(2030, 1, 1)])
    assert (moved / series)[:"2010-05-31"].to_numpy() == pytest.approx(0.85, abs=0.015)
    assert moved["2010-06-01":].equals(series["2010-06-01":])

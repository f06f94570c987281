"""The tests of analyses and drivers against their own record."""

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import as_days, calendar_day
from postproc.quality.analyses import height_flags
from postproc.quality.drivers import driver_flags
from postproc.quality.flags import is_flagged
from postproc.quality.record import spoiled
from tasks.archive.drivers import read_driver_file
from tasks.readers.fields import read_fields
from tasks.readers.variables import HEIGHT
from tests.memory_world import series
from tests.shared_data import shared


def between(days, first, last):
    return (days >= np.datetime64(first)) & (days <= np.datetime64(last))


def driver(name, file):
    return read_driver_file(name, shared(file), file).copy()


@pytest.fixture(scope="module")
def record():
    fields = xr.concat(list(read_fields(HEIGHT, shared("record/z500.nc"))), "field")
    return as_days(fields["start"]), fields["height"].values


def test_the_real_record_passes_also_with_warming_or_rough_days(record):
    days, heights = record
    assert height_flags(days, heights) == []
    assert height_flags(days, heights + (np.arange(len(days)) / 365)[:, None, None]) == []
    germany = xr.load_dataset(shared("impacts/Observations_Germany.nc"))["gh_500"].fillna(5500)
    rough = (germany - germany.mean()).values[:, None, None]
    assert height_flags(as_days(germany["time"]), heights[: len(rough)] + rough) == []


@pytest.mark.parametrize("fault", ["100 m high", "110 m low", "a tenth"])
def test_spoiled_months_of_analyses_are_flagged_and_no_other_day(record, fault):
    days, heights = record
    wrong = between(days, "2009-12-01", "2009-12-31") | between(days, "2011-07-10", "2011-08-10")
    month = calendar_day(days) // 15
    usual = np.array([heights[month == each].mean(axis=0) for each in range(25)])[month[wrong]]
    changed = heights.copy()
    changed[wrong] = {
        "100 m high": heights[wrong] + 100,
        "110 m low": heights[wrong] - 110,
        "a tenth": usual + (heights[wrong] - usual) / 10,
    }[fault]
    assert np.array_equal(is_flagged(days, height_flags(days, changed)), wrong)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("spv", "record/spv.csv"),
        ("mjo", "drivers/romi.cpcolr.1x.txt"),
        ("mjo", "drivers/rmm.74toRealtime.txt"),
        ("nao", "drivers/norm.daily.nao.cdas.z500.19500101_current.csv"),
        ("aao", "drivers/norm.daily.aao.cdas.z700.19790101_current.csv"),
        ("pna", "drivers/norm.daily.pna.cdas.z500.19500101_current.csv"),
        ("ao", "drivers/nnr1.19790101_20011230.ao.daily.csv"),
        ("ao", "drivers/ao.data"),
        ("enso", "drivers/oni.ascii.txt"),
        ("enso", "drivers/RONI.ascii.txt"),
        ("enso", "drivers/wksst9120.for"),
        ("qbo", "drivers/qbo.dat"),
        ("qbo", "drivers/qbo.data"),
        ("qbo", "drivers/qbo.u50.index"),
        ("sst", "drivers/tna.data"),
    ],
)
def test_real_drivers_pass_wherever_their_file_begins(name, file):
    values = driver(name, file)
    for first in range(0, len(values), len(values) // 4):
        assert driver_flags(name, values[first:]) == []


@pytest.mark.parametrize("variable", ["gh_500", "pr", "t2m"])
def test_real_weather_passes_as_a_driver(variable):
    values = xr.load_dataset(shared("impacts/Observations_Germany.nc"))[variable].dropna("time")
    assert driver_flags("own", series(values["time"].values, values.values)) == []


def test_a_month_of_tripled_mjo_is_flagged_also_where_it_looks_usual():
    mjo = driver("mjo", "drivers/romi.cpcolr.1x.txt")
    days = as_days(mjo["day"])
    wrong = between(days, "2009-12-01", "2009-12-31")
    mjo.values[wrong] *= 3
    assert np.array_equal(is_flagged(days, driver_flags("mjo", mjo)), wrong)


def test_a_vortex_in_knots_is_flagged_winter_after_winter():
    index = driver("spv", "record/spv.csv")
    days = as_days(index["day"])
    winter = np.cos(2 * np.pi * calendar_day(days) / 366)
    wind = 14 + 22 * winter + (7 + 5 * winter) * index.values
    knots = np.where(days >= np.datetime64("2010-09-01"), 1.944 * wind, wind)
    flagged = is_flagged(days, driver_flags("spv", series(days, knots)))
    assert not flagged[days < np.datetime64("2010-09-01")].any()
    assert (knots[days < np.datetime64("2010-09-01")] < 80).all()
    assert (knots > 95).sum() > 10 and flagged[knots > 95].all()


def test_a_typo_costs_one_day_and_a_stuck_index_all_but_its_first_days():
    index = driver("spv", "record/spv.csv")
    index.loc["2005-02-03"] = 50
    index.loc["2008-01-01":"2008-03-31"] = index.loc["2008-01-01"].item()
    stuck, typo = driver_flags("spv", index)
    assert typo.days.astype(str).tolist() == ["2005-02-03"]
    assert str(stuck.days[0]) < "2008-01-12" and str(stuck.days[-1]) == "2008-03-31"


@pytest.mark.parametrize("first_year", range(1989, 1993))
def test_the_record_mjo_of_march_2015_passes(first_year):
    mjo = driver("mjo", "drivers/rmm.74toRealtime.txt")
    assert driver_flags("mjo", mjo.sel(day=slice(str(first_year), None))) == []


def test_an_earlier_fault_excuses_no_later_one():
    index = driver("spv", "record/spv.csv")
    for first, last in (("1982-05", "1982-06"), ("2002-01", "2002-02"), ("2008-01", "2008-03")):
        index.loc[first:last] = index.loc[first].values[0]
    index.loc["1982-01-01"] = 50
    index.loc["2010-01"] += 12
    days = np.array(["2002-02-01", "2008-02-01", "2010-01-15", "2010-03-15"], "datetime64[D]")
    assert is_flagged(days, driver_flags("spv", index)).tolist() == [True, True, True, False]


@pytest.mark.parametrize("seed", range(5))
def test_no_verdict_depends_on_a_later_value(seed):
    random = np.random.default_rng(seed)
    days = np.datetime64("2000-01-01") + np.arange(4000)
    values = np.convolve(random.normal(size=4019), np.ones(20), "valid")
    for first in random.integers(2000, 3900, 4):
        values[first : first + random.integers(1, 60)] += random.choice([-60, 60])
    whole = spoiled(days, values)
    assert whole.any()
    for end in (*random.integers(1500, 4000, 8), whole.argmax(), whole.argmax() + 1):
        assert np.array_equal(spoiled(days[:end], values[:end]), whole[:end])

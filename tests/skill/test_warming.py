"""A rise in height added to the real record, which has none, and to the simulated world."""

from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import as_days, is_sample_day, month
from postproc.cases.inputs import Inputs
from postproc.cases.table import CaseBasis
from postproc.methods.base import Options
from postproc.model.forecast import forecast_starts
from postproc.model.training import train
from postproc.regimes.activity import observed_outcomes
from postproc.regimes.fitting import fit_definition
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.patterns import bump
from tasks.archive.loading import load_heights
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tests.memory_world import series
from tests.worlds import copy_of, deploy, fill_and_train

CUT_OFF = np.datetime64("2006-06-30")
OPTIONS = Options(methods=("markov", "ridge"))
BLOCKING = ["EuBL", "ScBL"]
# Metres a year. Each has an area mean of about 1.
RISES = {
    "none": 0.0,
    "uniform": 1.0,
    "scandinavia": 0.6 + 2 * bump(62, 15, LATITUDES, LONGITUDES),
    "greenland": 0.6 + 2 * bump(68, -45, LATITUDES, LONGITUDES),
}


@pytest.fixture(scope="module")
def record(real_record_folder, tmp_path_factory):
    """Makes the real record's inputs with one of RISES added, and the definition to CUT_OFF."""
    store = copy_of(real_record_folder, tmp_path_factory.mktemp("warming")).store
    heights = load_heights(store, np.datetime64("2012-12-31"))
    patterns = load_definition(store, read_releases(store).current().definition).patterns
    days = as_days(heights["day"])
    years = ((days - days[0]).astype(float) / 365.25)[:, None, None]

    @cache
    def with_rise(name):
        risen = heights + (years * RISES[name]).astype(np.float32)
        definition = fit_definition(risen[days <= CUT_OFF], patterns=patterns)
        analysis = definition.reduce(risen.values, days)
        mean_height = series(days, definition.mean_height(risen.values, days))
        return Inputs(
            definition, days, analysis, np.zeros(len(days), bool), mean_height=mean_height
        )

    return with_rise


def week_3_after_the_cut_off(inputs):
    """Each method's and the `observed` share of active days, along `method`."""
    days = inputs.days[(inputs.days > CUT_OFF + 30) & (inputs.days < inputs.days[-40])]
    starts = days[is_sample_day(days)]
    table = forecast_starts(train(inputs, CUT_OFF, OPTIONS).model, inputs, starts)
    shares = table["forecast"].sel(quantity="share_active", drop=True).to_dataset("method")
    observed = observed_outcomes(inputs.index, starts)["share_active"]
    return shares.assign(observed=observed).to_dataarray("method").sel(week=3)


@pytest.fixture(scope="module")
def hindcast(record):
    return cache(lambda name: week_3_after_the_cut_off(record(name)))


def summer_mean(shares):
    return shares.isel(start=np.isin(month(shares["start"]), range(5, 10))).mean("start")


def mean_squared_error(shares):
    return ((shares - shares.sel({"method": "observed"})) ** 2).mean(["start", "regime"])


@pytest.mark.parametrize(
    ("rise", "regimes"), [("uniform", BLOCKING), ("scandinavia", BLOCKING), ("greenland", ["GL"])]
)
def test_every_method_rises_by_70_to_140_per_cent_of_what_is_observed(hindcast, rise, regimes):
    change = (summer_mean(hindcast(rise)) - summer_mean(hindcast("none"))).sel(regime=regimes)
    ratio = change / change.sel({"method": "observed"})
    print(rise, ratio.to_pandas().round(2))
    assert (change.sel({"method": "observed"}) > 0.05).all()
    assert ((ratio > 0.7) & (ratio < 1.4)).all()


def test_warming_is_neither_skill_nor_a_lean(hindcast):
    def skill(shares):
        errors = mean_squared_error(shares)
        return 1 - errors.sel({"method": "blend"}) / errors.sel({"method": "climatology"})

    def lean(shares):
        means = summer_mean(shares)
        return means.sel({"method": "blend"}) - means.sel({"method": "climatology"})

    assert abs(skill(hindcast("uniform")) - skill(hindcast("none"))) < 0.003
    assert abs(lean(hindcast("uniform"))).max() < 0.015


def test_a_record_with_no_trend_loses_nothing(record, hindcast):
    ignoring_warming = week_3_after_the_cut_off(replace(record("none"), mean_height=None))
    assert mean_squared_error(hindcast("none")).values == pytest.approx(
        mean_squared_error(ignoring_warming).values, rel=0.001
    )


def test_the_warming_is_fitted_on_the_past_alone(record):
    inputs = record("uniform")
    later = xr.DataArray(inputs.days > CUT_OFF, dims="day")
    altered = replace(inputs, mean_height=inputs.mean_height + 50 * later)
    fitted, refitted = (CaseBasis.fit(x, CUT_OFF).warming.to_arrays() for x in (inputs, altered))
    np.testing.assert_equal(fitted, refitted)


def test_the_rise_is_carried_forward_for_five_years_and_no_further(record):
    fitted = CaseBasis.fit(record("uniform"), CUT_OFF)
    days = np.array(["2007-07-01", "2011-07-01", "2016-07-01", "2056-07-01"], "datetime64[D]")
    for basis in (fitted, CaseBasis.from_arrays(fitted.to_arrays())):
        shift = basis.shift_since_cut_off(days)
        assert shift[0].max() > 0.01
        assert shift == pytest.approx(np.outer([1, 5, 5, 5], shift[0]), rel=0.02, abs=1e-4)


def test_the_simulations_trend_reaches_the_release(tmp_path):
    settings = """
store = "store"
analysis.source = "simulated"
ensemble.source = "none"
simulation = { first_day = 2014-07-01, last_day = 2024-06-30, trend = 4 }
training.methods = ["climatology"]
"""
    manifest = fill_and_train(deploy(tmp_path, settings), date(2024, 6, 30))
    assert manifest.height_trend == pytest.approx(4, abs=1.5)

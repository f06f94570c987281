"""The regression that turns a departure of the indices into a map."""

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import as_days, calendar_day
from postproc.names import REGIMES
from postproc.regimes.index import AREA
from postproc.trajectories.maps import fit_height_regression, height_anomaly
from tasks.archive.loading import load_heights
from tasks.base.store.folder import Folder
from tasks.releases.index import read_releases
from tasks.releases.stored import load_release

JANUARY = np.datetime64("2010-01-15")


@pytest.fixture(scope="module")
def record(real_record_folder):
    """The heights, their index definition, and the regression that the release learned."""
    store = Folder(real_record_folder / "store")
    definition = load_release(store, read_releases(store).current().id).definition
    heights = load_heights(store, np.datetime64("2011-12-31"))
    return heights, definition, fit_height_regression(heights.sel(day=slice("2003")), definition)


def by_regime(values):
    return xr.DataArray(values, {"regime": list(REGIMES)})


def test_maps_describe_unseen_weeks_where_summed_patterns_do_not(record):
    heights, definition, regression = record
    days = as_days(heights["day"])
    index = definition.index(definition.reduce(heights.values, days), days)
    anomaly = heights.values - definition.baseline[calendar_day(days)]
    squares = []
    for row in np.flatnonzero(days > np.datetime64("2004-01-01"))[:-20:14]:
        week, middle = slice(row - 3, row + 4), days[row]
        departure, observed = index[week].mean(axis=0), anomaly[week].mean(axis=0)
        mapped = height_anomaly(regression, definition, by_regime(departure), middle).values
        summed = (
            np.tensordot(departure, definition.patterns, 1) * definition.norm[calendar_day(middle)]
        )
        squares.append([((observed - each) ** 2).ravel() @ AREA for each in (0, mapped, summed)])
    variance, *errors = np.nansum(squares, axis=0)
    mapped_share, summed_share = 1 - np.array(errors) / variance
    assert mapped_share == pytest.approx(regression["explained"].mean(), abs=0.07)
    assert mapped_share > 0.6 > 2 * summed_share


def test_a_small_error_in_any_combination_of_indices_gives_a_small_map(record):
    _, definition, regression = record
    errors = 0.05 * np.random.default_rng(0).standard_normal((50, len(REGIMES)))
    maps = [height_anomaly(regression, definition, by_regime(error), JANUARY) for error in errors]
    assert np.abs(maps).max() < 25


def test_greenland_blocking_is_a_high_over_greenland(record):
    _, definition, regression = record
    departure = by_regime([0, -1, -0.5, 0.3, -0.2, 0.2, 1])
    metres = height_anomaly(regression, definition, departure, JANUARY)
    assert metres.sel(latitude=66, longitude=-45) > 50
    assert metres.sel(latitude=42, longitude=-15) < -20


def test_a_steady_rise_in_height_changes_no_map(record):
    heights, definition, regression = record
    known = heights.sel(day=slice("2003"))
    rise = known["day"].copy(data=np.arange(len(known)) * 3 / 365)
    warmed = fit_height_regression(known + rise, definition)
    np.testing.assert_allclose(warmed["slopes"], regression["slopes"], atol=0.01)


def test_too_short_a_record_gives_no_regression(record):
    heights, definition, _ = record
    assert fit_height_regression(heights[:400], definition) == {}

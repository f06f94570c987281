"""A new variable is one record."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import xarray as xr

from postproc.errors import InputError
from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import read_catalogue
from tasks.archive.inspection import field_table
from tasks.archive.loading import load_inputs
from tasks.readers.fields import NoSuchField, read_fields
from tasks.readers.units import Units
from tasks.readers.variables import REGIME_BOX, VARIABLES, Variable
from tasks.sources import read_local_sources
from tasks.sources.ecmwf.datastore import datastore_request
from tasks.sources.ecmwf.mars import mars_request
from tasks.sources.ecmwf.orders import Order
from tests import gribs
from tests.leakage.record import noise
from tests.worlds import deploy

T850 = Variable(
    name="t850",
    title="850 hPa temperature",
    hectopascals=850,
    units=Units("°C", "'K'", {"degc": 1, "k": 1}, offsets={"k": -273.15}, told_by_size=("k",)),
    grid=REGIME_BOX,
    plausible=(-70, 50),
    grib_units={"t": "K"},
    netcdf_names="t|ta",
    era5_name="temperature",
    s2s_name="temperature",
    mars_parameter="130",
)
NEAR_GROUND = replace(
    T850, name="screen", hectopascals=None, grib_units={"2t": "K"}, netcdf_names="t2m"
)
GRID = gribs.COARSE_BOX
HEIGHTS = 5600 - 2 * GRID[0][:, None] + GRID[1]


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(VARIABLES, "t850", T850)


def netcdf(path, name, value, units, **coords):
    axes = {"time": [np.datetime64("2020-01-01", "ns")], "lat": GRID[0], "lon": GRID[1]}
    values = np.full((1, *HEIGHTS.shape), float(value))
    xr.Dataset({name: (list(axes), values, {"units": units})}, axes | coords).to_netcdf(path)
    return path


def test_it_is_archived_beside_the_heights_and_inspected(tmp_path):
    day, other = np.datetime64("2020-01-01"), {"grid": GRID, "name": "t"}
    (tmp_path / "era5.grib").write_bytes(
        gribs.era5(9.80665 * HEIGHTS, day, grid=GRID)
        + gribs.era5(250, day, **other, level=500)
        + gribs.era5(278.15, day, **other, level=850)
    )
    (tmp_path / "run.grib").write_bytes(
        b"".join(
            gribs.forecast(HEIGHTS + lead + member, day, 24 * lead, member, grid=GRID)
            + gribs.forecast(270.15 + lead, day, 24 * lead, member, **other, level=850)
            for member in range(2)
            for lead in range(2)
        )
    )
    service = deploy(
        tmp_path,
        'analysis = {source = "files", files = "era5.grib"}\n'
        'ensemble = {source = "files", files = "run.grib"}',
    )
    settings, store = service.settings, service.store
    assert read_local_sources(settings, store) == []

    assert [d.fields for d in read_catalogue(store).deliveries] == [["height", "t850"]] * 2
    (year,) = archived_years(store, "t850")
    np.testing.assert_allclose(year["values"], np.full((1, 21, 40), 5), atol=0.01)
    table = field_table(settings, tmp_path / "run.grib", "t850", forecast=True)
    assert table["mean_t850"].tolist() == pytest.approx([-3, -3, -2, -2], abs=0.01)
    # The regime forecast does without it.
    (run,) = load_inputs(settings, store, noise().definition).runs
    assert run.values.shape == (2, 47, 9)


@pytest.mark.parametrize(("value", "units"), [(278.15, "K"), (5, "degC"), (278.15, ""), (5, "")])
@pytest.mark.parametrize(
    ("variable", "name", "coords"),
    [(T850, "ta", {"plev": 85000.0}), (NEAR_GROUND, "t2m", {"height": 2.0})],
    ids=["aloft", "near the ground"],
)
def test_netcdf_is_read_in_any_of_its_units(tmp_path, variable, name, coords, value, units):
    (batch,) = read_fields(variable, netcdf(tmp_path / "t.nc", name, value, units, **coords))
    np.testing.assert_allclose(batch[variable.name], 5, atol=1e-4)


def test_another_level_and_an_impossible_value_are_refused(tmp_path):
    with pytest.raises(NoSuchField, match=r"no 850 hPa temperature \(t\), only t at 500 hPa"):
        list(read_fields(T850, netcdf(tmp_path / "a.nc", "t", 250, "K", level=500)))
    with pytest.raises(InputError, match=r"not a plausible 850 hPa temperature.* 278 °C"):
        list(read_fields(T850, netcdf(tmp_path / "b.nc", "t", 278, "degC", level=850)))


def test_it_can_be_ordered():
    order = Order("forecast", "t850", (date(2026, 1, 5),), leads=(0, 1))
    form, mars = datastore_request((order,)), mars_request(order)
    assert (form["variable"], form["level_value"]) == (["temperature"], ["850_hpa"])
    assert (mars["param"], mars["levelist"], mars["area"]) == ("130", "850", "90/-81/30/40.5")

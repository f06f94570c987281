"""Files from the providers, against the values published with them."""

from dataclasses import replace
from functools import partial

import eccodes
import numpy as np
import pytest
import xarray as xr

from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.regrid import Axis, GridWindow, ascending
from tasks.readers.containers import read_any
from tasks.readers.fields import Names, NoSuchField, read_fields
from tasks.readers.grib import read_grib
from tasks.readers.netcdf import read_dataset
from tasks.readers.patterns import read_patterns
from tasks.readers.units import GRAVITY
from tasks.readers.variables import HEIGHT, VORTEX_WIND
from tests.shared_data import shared


def with_window(variable, window):
    return replace(variable, grid=replace(variable.grid, window=window))


# The samples have a few longitudes only. Their mean checks the decoding, and is no vortex index.
WIND_ON_ANY_ARC = with_window(VORTEX_WIND, partial(VORTEX_WIND.grid.window, whole=False))


def every_point(latitudes, longitudes):
    axes = map(ascending, (latitudes, longitudes))
    return GridWindow(*(Axis.between(positions, degrees, degrees) for positions, degrees in axes))


def decoded(name):
    """Labels and values of the 500 hPa fields on the file's own grid."""
    wanted = with_window(HEIGHT, every_point)
    slabs = list(
        read_any(
            shared(f"formats/{name}"),
            lambda stream: read_grib(stream, wanted, forecast=False),
            lambda dataset: read_dataset(dataset, wanted, Names(), forecast=False),
        )
    )
    return [np.concatenate([getattr(s, part) for s in slabs]) for part in ("labels", "values")]


@pytest.mark.parametrize(
    ("name", "count", "mean", "is_forecast", "preliminary"),
    [
        ("z500_ens.grib", 51, 5735.94 * GRAVITY, True, False),
        ("era5-levels-members.grib", 40, 5504.14 * GRAVITY, False, False),
        ("era5_pl_old_cds.nc", 44, 5824.50 * GRAVITY, False, False),
        ("era5_pl_new_cds.nc", 40, 5812.52 * GRAVITY, False, False),
        ("era5t_pl_new_cds.nc", 6, 5763.42 * GRAVITY, False, True),
        ("gfs_gh500_2011011012_f120.grib2", 1, 5509.44, True, False),
    ],
)
def test_heights_decode_to_their_published_means(name, count, mean, is_forecast, preliminary):
    labels, values = decoded(name)
    assert len(set(labels[["start", "member"]].tolist())) == len(values) == count
    assert values.mean() == pytest.approx(mean, rel=1e-6)
    assert set(labels["is_forecast"]) == {is_forecast}
    assert set(labels["preliminary"]) == {preliminary}
    assert np.isnat(labels["set_date"]).all()


def test_an_ensemble_with_its_control_last():
    labels, values = decoded("z500_ens.grib")
    assert list(labels["member"]) == [*range(1, 51), 0]
    assert set(labels["lead_hours"]) == {96}
    assert np.sqrt(values.var(0, ddof=1).mean()) / GRAVITY == pytest.approx(42.30, abs=0.005)


@pytest.mark.parametrize("name", ["era5-levels-members.grib", "gfs_gh500_2011011012_f120.grib2"])
def test_global_files_match_cfgrib_and_xarray(name):
    path = shared(f"formats/{name}")
    ours = xr.concat(list(read_fields(HEIGHT, path)), "field")
    with xr.open_dataset(path, engine="cfgrib", indexpath="") as file:
        field = file["gh"] if "gh" in file else file["z"].sel(isobaricInhPa=500) / GRAVITY
        field = field.assign_coords(longitude=(field.longitude + 180) % 360 - 180).load()
    field = field.sortby(["latitude", "longitude"]).transpose("time", ..., missing_dims="ignore")
    expected = field.interp(latitude=LATITUDES, longitude=LONGITUDES)
    np.testing.assert_allclose(ours.height.values.ravel(), expected.values.ravel(), atol=0.01)
    box = field.sel(latitude=slice(30, 90), longitude=slice(-80, 40))
    means = box.weighted(np.cos(np.deg2rad(box.latitude))).mean(["latitude", "longitude"])
    np.testing.assert_allclose(ours["mean"], means.values.ravel(), atol=0.01)


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("s2s_control_2026-08-10T00Z.grib2", NoSuchField, "no 500 hPa height.*t at 500 hPa"),
        ("ecmwf_reforecast_hdate.grib", NoSuchField, "no 500 hPa height.*only 2t"),
        ("era5_u_10hpa_60n_short.nc", NoSuchField, "no 500 hPa height.*only u"),
        ("z500_ens.grib", InputError, "does not cover"),
        ("era5_pl_old_cds.nc", InputError, "does not cover"),
        ("era5_pl_new_cds.nc", InputError, "does not cover"),
        ("era5t_pl_new_cds.nc", InputError, "does not cover"),
    ],
)
def test_other_samples_are_refused_for_a_true_reason(name, error, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}") as refusal:
        list(read_fields(HEIGHT, shared(f"formats/{name}")))
    assert refusal.type is error


def test_a_grib1_reforecast_has_its_hindcast_date_and_its_set_date(tmp_path):
    handle = eccodes.codes_new_from_message(
        shared("formats/ecmwf_reforecast_hdate.grib").read_bytes()
    )
    temperatures = eccodes.codes_get_values(handle)
    eccodes.codes_set_key_vals(handle, "typeOfLevel=isobaricInhPa,level=500,shortName=gh")
    eccodes.codes_set_values(handle, temperatures + 5200)
    (tmp_path / "f").write_bytes(eccodes.codes_get_message(handle))
    (batch,) = read_fields(HEIGHT, tmp_path / "f")
    assert batch.start == np.datetime64("2021-06-15")
    assert batch.set_date == np.datetime64("2023-06-15")
    assert (batch.member, batch.lead_hours, batch.is_forecast) == (2, 6, True)


@pytest.mark.parametrize("day", ["16", "20"])
@pytest.mark.parametrize(
    ("kind", "years", "members", "mean"),
    [
        ("cf", [2017], [0], 33.678),
        ("pf", [2017], range(1, 51), 22.690),
        ("chc", range(1997, 2017), [0], 25.662),
        ("phc", range(1997, 2017), range(1, 11), 24.082),
    ],
)
def test_winds_from_the_former_web_api(day, kind, years, members, mean):
    path = shared(f"formats/s2s_u60_10hPa_201711{day}_{kind}_short.nc")
    fields = xr.concat(list(read_fields(WIND_ON_ANY_ARC, path, forecast=True)), "field")
    wind = fields.set_index(field=["start", "lead_hours", "member"]).wind.unstack()
    assert list(wind.start.values) == [np.datetime64(f"{year}-11-{day}") for year in years]
    assert list(wind.lead_hours) == list(range(0, 47 * 24, 24))
    assert list(wind.member) == list(members)
    assert fields.is_forecast.all()
    if day == "16":
        assert wind.mean(skipna=False) == pytest.approx(mean, abs=5e-4)


def test_two_longitudes_decode_but_are_no_vortex_index():
    path = shared("formats/era5_u_10hpa_60n_short.nc")
    (batch,) = read_fields(WIND_ON_ANY_ARC, path)
    assert batch.wind.mean() == pytest.approx(18.360, abs=5e-4)
    assert not batch.is_forecast.any()
    with pytest.raises(InputError, match="lacks the whole circle"):
        list(read_fields(VORTEX_WIND, path))


def test_the_record_comes_in_bounded_batches():
    sizes = [batch.sizes["field"] for batch in read_fields(HEIGHT, shared("record/z500.nc"))]
    assert sum(sizes) == 11684
    assert max(sizes) <= 2000


def test_the_replicated_patterns_are_matched_by_name():
    patterns = read_patterns(shared("record/patterns.nc"))
    assert tuple(patterns.regime.values) == REGIMES
    greenland = patterns.sel(latitude=66, longitude=-51)
    assert greenland.idxmax("regime") == "GL"
    assert greenland.idxmin("regime") in ("ZO", "ScTr")
    assert patterns.sel(latitude=66, longitude=18).idxmax("regime") == "ScBL"

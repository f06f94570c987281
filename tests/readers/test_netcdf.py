import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.readers import netcdf
from tasks.readers.fields import Names, NoSuchField, read_fields
from tasks.readers.patterns import read_patterns
from tasks.readers.units import GRAVITY
from tasks.readers.variables import HEIGHT, VORTEX_WIND

DAYS = pd.date_range("2024-02-28", periods=3)
STEPS = pd.to_timedelta([0, 1, 2], "D")


def axis(name, values):
    return xr.DataArray(values, {name: values}, name)


def plane(latitudes=LATITUDES, longitudes=LONGITUDES):
    """Bilinear around the box, so interpolation from any grid is exact."""
    north, east = axis("latitude", latitudes), (axis("longitude", longitudes) + 180) % 360 - 180
    return (5800 - 4 * north + east * (0.5 + north / 200)).drop_attrs()


def analysis(*grid):
    return (xr.DataArray([0, 10, 20], {"time": DAYS}) + plane(*grid)).rename("gh")


def ensemble():
    """Each field's offset spells out its start, lead and member."""
    offsets = xr.DataArray([0, 100], {"time": DAYS[:2]}) + xr.DataArray(
        [0, 10, 20], {"step": STEPS}
    )
    return (offsets + axis("number", [0, 1]) + plane()).rename("gh")


@pytest.fixture
def read(tmp_path):
    def read(data, variable=HEIGHT, file_format="NETCDF4", **options):
        data.to_netcdf(tmp_path / "file.nc", format=file_format)
        return xr.concat(list(read_fields(variable, tmp_path / "file.nc", **options)), "field")

    return read


@pytest.mark.parametrize("seed", range(40))
def test_any_layout_gives_the_same_fields(read, monkeypatch, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    monkeypatch.setattr(netcdf, "SLAB_VALUES", pick(1, 10**6))
    step = pick(1.25, 1.5, 2.5, 3.0, 5.0)
    longitudes = np.arange(*pick((0, 360), (0, 360.1), (-180, 180), (-90, 50), (270, 410)), step)
    longitudes = pick(longitudes, longitudes % 360, random.permutation(longitudes))
    field = analysis(np.arange(90, pick(20, -91), -step)[:: pick(1, -1)], longitudes)
    factor, units = pick((GRAVITY, "m**2 s**-2"), (GRAVITY, "m2/s2"), (1, "gpm"), (0.1, "dam"))
    field = (field * factor).assign_attrs(pick({"units": units}, {}))
    if level := pick(None, ("level", 1, "millibars"), ("plev", 100, "Pa"), ("lev", 100, "")):
        levels = xr.DataArray(np.array([850, 500]) * level[1], dims=level[0], name=level[0])
        field = xr.concat([field / 4, field], levels.assign_attrs(units=level[2]))
    field = field.transpose(*random.permutation(field.dims))
    dataset = xr.Dataset({"t": field / 20, pick("z", "gh", "ZG", "hgt", "Z500"): field})
    dataset = dataset.rename(
        pick({}, {"latitude": "lat", "longitude": "lon"}, {"time": "valid_time"})
    )
    fields = read(dataset, file_format=pick("NETCDF4", "NETCDF3_64BIT"))
    np.testing.assert_allclose(fields.height, analysis(), atol=0.001)
    np.testing.assert_array_equal(fields.start, DAYS)
    assert not (fields.is_forecast.any() or fields.lead_hours.any() or fields.member.any())


def in_days(field, name):
    return field.assign_coords({name: (name, [0.0, 1.0, 2.0], {"units": "days"})})


def stacked(field):
    field = field.stack(n=["time", "step"]).reset_index("n")
    field = field.assign_coords(forecast_reference_time=field.time, time=field.time + field.step)
    return field.rename(step="forecast_period")


def strung(field):
    """The former web API's layout: valid times, one run after another."""
    field = stacked(field).drop_vars(["forecast_reference_time", "forecast_period"])
    return field.swap_dims(n="time")


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        (lambda f: f.assign_coords(valid_time=f.time + f.step), {}),
        (lambda f: f.assign_coords(valid_time=f.time + f.step).drop_vars("step"), {}),
        (lambda f: f.rename(time="init", step="lead", number="member").transpose(), {}),
        (lambda f: in_days(f.rename(time="S", step="L", number="M", latitude="Y"), "L"), {}),
        (stacked, {}),
        (strung, {"forecast": True}),
        (
            lambda f: f.rename("height").rename(time="a", step="b", number="c"),
            {"names": Names("height", "a", "b", "c")},
        ),
    ],
)
def test_ensemble_layouts(read, monkeypatch, layout, options):
    monkeypatch.setattr(netcdf, "SLAB_VALUES", 4000)
    fields = read(layout(ensemble()), **options)
    offsets = 100 * (fields.start == DAYS[1]) + fields.lead_hours / 2.4 + fields.member
    assert np.unique(offsets).size == fields.sizes["field"] == 12
    np.testing.assert_allclose(fields.height, offsets + plane(), atol=0.001)
    assert fields.is_forecast.all()


def test_a_control_apart_is_member_zero(read):
    control = ensemble().isel(time=0, number=0).drop_vars("number")
    fields = read(control, names=Names(member="ens"))
    assert list(fields.member) == [0, 0, 0]
    assert list(fields.lead_hours) == [0, 24, 48]


def test_members_without_a_control_show_that_valid_times_are_a_forecast(read):
    assert read(analysis() + 0 * axis("number", [1, 2]).rename("gh")).lead_hours.max() == 48
    assert read(analysis() + 0 * axis("number", [0, 1]).rename("gh")).lead_hours.max() == 0


def test_final_and_preliminary_days_along_an_expver_dimension(read):
    field = analysis()
    final = field.time < DAYS[2]
    mixed = xr.concat([field.where(final), field.where(~final)], axis("expver", [1, 5]))
    mixed.encoding = {"dtype": "i2", "scale_factor": 0.02, "add_offset": 5500, "_FillValue": -32767}
    fields = read(mixed, file_format="NETCDF3_64BIT")
    assert list(fields.preliminary) == [False, False, True]
    np.testing.assert_allclose(fields.height, field, atol=0.011)


def test_a_calendar_without_leap_days_keeps_its_dates(read):
    time = ("time", [0, 1, 2], {"units": "days since 2024-02-28", "calendar": "noleap"})
    assert list(read(analysis().assign_coords(time=time)).start.dt.day) == [28, 1, 2]


def test_holes_and_empty_days_are_missing(read, caplog):
    field = analysis(np.arange(30, 91, 1.5), np.arange(-81, 41, 1.5))
    field[0], field[1, 1, 1] = np.nan, np.nan
    assert list(read(field).start) == [DAYS[2]]
    assert "1 fields have holes" in caplog.text


def test_a_grid_one_step_short_is_extended_with_its_nearest_values(read):
    fields = read(analysis(np.arange(31, 89.1, 2), np.arange(-79.5, 39.1, 1.5)))
    np.testing.assert_allclose(fields.height[0], plane(LATITUDES.clip(31, 89)), atol=0.001)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda f: f - 5500, "not a plausible"),
        (lambda f: f * 0.54, "not a plausible"),
        (lambda f: (f * GRAVITY).assign_attrs(units="m"), "not a plausible"),
        (lambda f: f.where(f.latitude != 60, -9999), "not a plausible"),
        (lambda f: f.assign_attrs(units="K"), "units are 'K'"),
        (lambda f: f.assign_coords(level=700), "no 500 hPa height.*gh at 700 hPa"),
        (lambda f: f.rename("t"), "no 500 hPa height"),
        (lambda f: f.isel(time=[]), "empty"),
        (lambda f: f.sel(latitude=slice(36, 90)), "does not cover"),
        (lambda f: f.assign_coords(longitude=f.longitude + 80), "does not cover"),
        (lambda f: f.drop_sel(longitude=[0, 3]), "not regular"),
        (lambda f: f.rename(latitude="j").assign_coords(lat=plane().rename(latitude="j")), "regul"),
        (lambda f: f.drop_vars("latitude"), "no latitude"),
        (lambda f: f.expand_dims(model=2), "dimension 'model'"),
        (lambda f: f.isel(time=0, drop=True), "no recognised time"),
        (lambda f: f.assign_coords(time=[0, 1, 2]), "does not hold dates"),
        (lambda f: f.expand_dims(step=[1, 2]), "'step' has no units"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, data, cause):
    with pytest.raises(InputError, match=f"file.nc: .*{cause}"):
        read(data(analysis()))


def test_misspelt_names_and_unequal_runs_are_refused(read):
    with pytest.raises(NoSuchField, match="called 'hieght'"):
        read(analysis(), names=Names(variable="hieght"))
    with pytest.raises(InputError, match="no coordinate 'begin'"):
        read(analysis(), names=Names(start="begin"))
    with pytest.raises(InputError, match="forecasts of one length"):
        read(strung(ensemble()).isel(time=slice(1, None)), forecast=True)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("unlimited", [[], ["time"]])
def test_a_file_cut_anywhere_is_refused(tmp_path, kind, unlimited):
    path = tmp_path / "file.nc"
    analysis().to_netcdf(path, format=kind, unlimited_dims=unlimited, engine="netcdf4")
    whole = path.read_bytes()
    assert next(read_fields(HEIGHT, path)).sizes["field"] == 3
    for length in (6, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            list(read_fields(HEIGHT, path))


def test_netcdf_in_a_zip(tmp_path):
    analysis().to_netcdf(tmp_path / "z.nc")
    with zipfile.ZipFile(tmp_path / "download.nc", "w") as archive:
        archive.write(tmp_path / "z.nc", "data_0.nc")
    (fields,) = read_fields(HEIGHT, tmp_path / "download.nc")
    np.testing.assert_allclose(fields.height, analysis(), atol=0.001)


def wind():
    wave = 30 * np.cos(np.deg2rad(axis("longitude", np.arange(0, 361, 5.0))))
    return (xr.DataArray([-5, 0, 40], {"time": DAYS}) + wave).assign_coords(latitude=60).rename("u")


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        (lambda u: u, Names(variable="height")),
        (lambda u: xr.concat([u / 9, u], axis("plev", [100000, 1000])), Names()),
        (lambda u: xr.concat([u / 9, u], axis("level", [1000, 10])), Names()),
        (lambda u: u.rename("jet").assign_attrs(units="m/s"), Names(variable="jet")),
    ],
)
def test_vortex_wind_counts_a_repeated_meridian_once(read, layout, names):
    fields = read(layout(wind()), VORTEX_WIND, names=names)
    np.testing.assert_allclose(fields.wind, [-5, 0, 40], atol=1e-9)


@pytest.mark.parametrize(
    ("data", "variable"),
    [
        (lambda u: u.rename("u10"), None),
        (lambda u: u.rename("u10").assign_attrs(units="m/s"), "u10"),
        (lambda u: u.assign_coords(level=1000), None),
        (lambda u: u.assign_coords(height=10), None),
        (lambda u: u.rename("u850").assign_attrs(standard_name="eastward_wind"), None),
        (lambda u: xr.Dataset({"u": u, "z": u + 5500}), None),
        (lambda u: (u + 5500).rename("height"), "height"),
    ],
)
def test_other_fields_are_never_taken_for_the_vortex(read, data, variable):
    with pytest.raises(NoSuchField):
        read(data(wind()), VORTEX_WIND, names=Names(variable))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda u: u.sel(longitude=slice(0, 300)), "whole circle"),
        (lambda u: u.assign_coords(latitude=65), "no rows at or closely around 60N"),
        (lambda u: u.where(u < 60, 9999), "not a plausible zonal wind"),
    ],
)
def test_wind_refusals(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data(wind()), VORTEX_WIND)


def patterns(*grid):
    return (xr.DataArray(range(1, 8), {"regime": list(REGIMES)}) * (plane(*grid) - 5560)) / 500


@pytest.mark.parametrize("official", [False, True])
def test_patterns_are_matched_by_name(tmp_path, official):
    shuffled = patterns(np.arange(30, 90.1, 0.5), np.arange(-80, 40.1, 0.5))[[3, 0, 6, 1, 5, 2, 4]]
    dataset = shuffled.to_dataset(name="Z0500_mean").assign(Z0500_std=abs(shuffled))
    if official:
        dataset.attrs["ClassNames"] = " ".join(shuffled.regime.values)
        dataset = dataset.drop_vars("regime")
    dataset.to_netcdf(tmp_path / "patterns.nc")
    xr.testing.assert_allclose(read_patterns(tmp_path / "patterns.nc"), patterns())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda p: p.drop_vars("regime"), "have no names"),
        (lambda p: p.assign_coords(regime=["AT", *REGIMES[:-1]]), "are called AT AT ZO"),
        (lambda p: p[:6], "seven maps"),
        (lambda p: p.where(p.latitude != 60), "missing values"),
        (lambda p: p + 5500, "no anomaly"),
        (lambda p: p.sel(longitude=slice(-40, 40)), "does not cover"),
    ],
)
def test_pattern_refusals(tmp_path, data, cause):
    data(patterns()).to_netcdf(tmp_path / "patterns.nc")
    with pytest.raises(InputError, match=f"patterns.nc: .*{cause}"):
        read_patterns(tmp_path / "patterns.nc")

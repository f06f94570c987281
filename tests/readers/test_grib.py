import io
import zipfile

import eccodes
import numpy as np
import pytest
import xarray as xr

from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.readers import containers, grib
from tasks.readers.fields import NoSuchField, read_fields
from tasks.readers.units import GRAVITY
from tasks.readers.variables import HEIGHT, VORTEX_WIND
from tests import gribs

DAY = "2024-02-29"


@pytest.fixture
def read(tmp_path):
    def read(*messages, variable=HEIGHT, **options):
        (tmp_path / "file").write_bytes(b"".join(messages))
        return xr.concat(
            list(read_fields(variable, tmp_path / "file", label="upload", **options)), "field"
        )

    return read


def plane(latitudes, longitudes):
    """Bilinear around the box, so interpolation from any grid is exact."""
    east = (longitudes + 180) % 360 - 180
    return 5800 - 4 * latitudes[:, None] + east * (0.5 + latitudes[:, None] / 200)


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_labels_of_analyses_forecasts_and_reforecasts(read):
    fields = read(
        gribs.era5(5500 * GRAVITY, "2000-01-01T12"),
        gribs.era5(5510 * GRAVITY, DAY, expver="0005"),
        gribs.forecast(5520, DAY, 0),
        gribs.forecast(250, DAY, 0, name="t"),
        gribs.forecast(1500, DAY, 0, level=850),
        gribs.forecast(5530, DAY, 1104, 100, process=162),
        gribs.reforecast(5540, "2004-02-28", 24, 10, set_date=DAY),
        gribs.reforecast(5550, "2004-02-28", 24, 10, set_date="2025-02-28"),
    )
    np.testing.assert_allclose(fields["mean"], range(5500, 5560, 10), atol=0.01)
    starts = ["2000-01-01T12", DAY, DAY, DAY, "2004-02-28", "2004-02-28"]
    np.testing.assert_equal(fields.start.values, np.array(starts, "datetime64[ns]"))
    sets = ["NaT"] * 4 + [DAY, "2025-02-28"]
    np.testing.assert_equal(fields.set_date.values, np.array(sets, "datetime64[ns]"))
    assert list(fields.lead_hours) == [0, 0, 0, 1104, 24, 24]
    assert list(fields.member) == [0, 0, 0, 100, 10, 10]
    assert list(fields.is_forecast) == [False, False, True, True, True, True]
    assert list(fields.process) == [145, 145, 161, 162, 161, 161]
    assert list(fields.preliminary) == [False, True, False, False, False, False]
    assert fields.height.dtype == np.float32


@pytest.mark.parametrize(("unit", "hours"), [(0, 2), (1, 120), (2, 2880), (11, 720)])
def test_steps_in_other_units(read, unit, hours):
    handle = eccodes.codes_new_from_message(gribs.forecast(5500, DAY, 120))
    message = bytearray(eccodes.codes_get_message(handle))
    message[eccodes.codes_get(handle, "offsetSection4") + 17] = unit
    assert read(bytes(message)).lead_hours == hours


@pytest.mark.parametrize("seed", range(24))
def test_any_grid_scan_and_packing_gives_the_same_field(read, seed):
    random = np.random.default_rng(seed)
    step = random.choice([1.0, 1.5, 2.0, 2.5, 5.0])
    latitudes = np.arange(90, random.choice([20, -91]), -step)[:: random.choice([1, -1])]
    west, east = random.choice([(0, 360), (-180, 180), (-90, 50)])
    grid = latitudes, np.arange(west, east, step)[:: random.choice([1, -1])]
    keys = {"grid": grid, "bitsPerValue": 20, "jPointsAreConsecutive": int(random.integers(2))}
    if seed % 2:
        message = gribs.era5(plane(*grid) * GRAVITY, DAY, **keys)
    else:
        packing = str(random.choice(["grid_simple", "grid_ccsds", "grid_ieee"]))
        message = gribs.forecast(plane(*grid), DAY, 24, packingType=packing, **keys)
    np.testing.assert_allclose(read(message).height[0], plane(LATITUDES, LONGITUDES), atol=0.01)


@pytest.mark.parametrize("bits", [3, 7, 8, 12, 16, 17, 24, 25, 26, 32])
@pytest.mark.parametrize("decimals", [0, 2, -1])
def test_unpacking_agrees_with_eccodes(read, bits, decimals):
    grid = LATITUDES, LONGITUDES
    values = np.random.default_rng(bits).normal(5500, 60, (21, 40))
    keys = {"grid": grid, "name": "gh", "decimalScaleFactor": decimals, "bitsPerValue": bits}
    for message in (gribs.era5(values, DAY, **keys), gribs.forecast(values, DAY, 0, **keys)):
        expected = eccodes.codes_get_values(eccodes.codes_new_from_message(message))
        np.testing.assert_allclose(read(message).height.values.ravel(), expected, rtol=1e-7)


@pytest.mark.parametrize("bits", [16, 24])
def test_a_grib1_message_past_eight_megabytes(read, bits):
    grid = np.linspace(90, -90, 1801), np.arange(3600) / 10
    large = gribs.era5(plane(*grid), DAY, grid=grid, name="gh", bitsPerValue=bits)
    fields = read(large, gribs.era5(5500, DAY, name="gh"))
    assert len(large) > 2**23
    np.testing.assert_allclose(fields.height[0], plane(LATITUDES, LONGITUDES), atol=0.02)
    assert fields["mean"][1] == pytest.approx(5500)


def test_several_fields_in_one_message(read):
    first, second = (gribs.forecast(plane(*gribs.BOX) + lead, DAY, lead) for lead in (0, 24))
    product = eccodes.codes_get(eccodes.codes_new_from_message(second), "offsetSection4")
    body = first[16:-4] + second[product:]
    fields = read(first[:8], (16 + len(body)).to_bytes(8), body)
    assert list(fields.lead_hours) == [0, 24]
    assert fields["mean"].diff("field") == pytest.approx(24, abs=0.01)


def test_a_field_given_as_both_z_and_gh_counts_once(read):
    fields = read(gribs.forecast(5500, DAY, 0), gribs.forecast(5500 * GRAVITY, DAY, 0, name="z"))
    assert fields.sizes["field"] == 1


def test_a_hole_makes_a_field_missing_only_inside_the_box(read):
    inside, outside = np.full((2, 121, 240), 5500.0)
    inside[11, 1] = outside[100, 1] = np.nan
    messages = [
        gribs.forecast(values, DAY, 24 * lead, grid=gribs.GLOBE)
        for lead, values in enumerate([inside, outside, np.nan])
    ]
    assert list(read(*messages).lead_hours) == [24]


def test_vortex_wind_is_the_mean_round_the_circle(read):
    grid = np.array([62.0, 58.0, 54.0]), np.arange(0, 360, 4.0)
    wind = -grid[0][:, None] / 2 + 25 * np.sin(np.deg2rad(grid[1]))
    fields = read(
        gribs.era5(wind, DAY, grid=grid, name="u", level=10),
        gribs.era5(5, DAY, grid=grid, name="u", level=1000),
        gribs.forecast(12.5, DAY, 24, 3, grid=gribs.CIRCLE, name="u", level=10),
        variable=VORTEX_WIND,
    )
    np.testing.assert_allclose(fields.wind, [-30, 12.5], atol=0.001)


def test_a_zip_is_read_through_and_its_other_files_are_passed_over(read):
    files = {
        "control.grib": gribs.forecast(5500, DAY, 0),
        "wind.grib": gribs.forecast(5, DAY, 0, name="u"),
        "a/perturbed": gribs.forecast(5500, DAY, 0, 1),
        "__MACOSX/._control.grib": b"\0\5\26\7",
        "README": b"hello",
    }
    assert list(read(zipped(**files)).member) == [0, 1]


def good():
    return gribs.forecast(plane(*gribs.BOX), DAY, 24)


def reduced_grid():
    handle = eccodes.codes_grib_new_from_samples("reduced_gg_pl_32_grib2")
    eccodes.codes_set_key_vals(handle, "typeOfLevel=isobaricInhPa,level=500,shortName=gh")
    return eccodes.codes_get_message(handle)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"<html>503</html>", "not GRIB, netCDF or zip"),
        (lambda: good() + good()[:-1], "cut short"),
        (lambda: good() + b"GR", "cut short"),
        (lambda: gribs.era5(5e4, DAY)[:60], "cut short"),
        (lambda: good()[:3000] + good(), "damaged"),
        (lambda: good() + bytes(100_000), "damaged"),
        (lambda: good() + b"<html>Gateway timeout</html>", "damaged"),
        (lambda: good()[:8] + (2**40).to_bytes(8), "limit"),
        (lambda: gribs.forecast(30, DAY, 0), "not a plausible"),
        (lambda: gribs.era5(5500, DAY), "not a plausible"),
        (lambda: gribs.era5(5e4, DAY, grid=gribs.CIRCLE), "does not cover"),
        (lambda: gribs.era5(5e4, DAY, marsType="em"), "an ensemble statistic"),
        (lambda: gribs.era5(5e4, DAY, timeRangeIndicator=123), "over a period"),
        (reduced_grid, "not a regular"),
        (lambda: zipped(a=good())[:-30], "zip is cut short"),
        (lambda: zipped(a=good()[:-9]), "a: the GRIB is cut short"),
        (lambda: zipped(**{"a": good(), "b.nc": b"Forbidden"}), "b.nc: it is not GRIB"),
        (lambda: zipped(**{"a.zip": zipped(a=good())}), "zip inside a zip"),
        (lambda: zipped(notes=b"hello"), "no GRIB or netCDF"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, cause):
    with pytest.raises(InputError, match=f"^upload: .*{cause}"):
        read(content())


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (containers, "SMALL_ZIP_BYTES"),
        (containers, "MAX_ZIP_MEMBERS"),
        (containers, "MAX_UNZIPPED_BYTES"),
        (grib, "MAX_FIELDS"),
        (grib, "MAX_GRID_POINTS"),
    ],
)
def test_size_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InputError, match="past the limit"):
        read(zipped(a=good() * 2, b=bytes(10**7)))


def test_each_reader_says_when_its_field_is_absent(read):
    with pytest.raises(NoSuchField, match=r"no zonal wind at 10 hPa.*gh at 500 hPa"):
        read(good(), variable=VORTEX_WIND)
    with pytest.raises(NoSuchField, match="gh at 850 hPa"):
        read(gribs.forecast(1500, DAY, 0, level=850))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.grib: it cannot be read"):
        list(read_fields(HEIGHT, tmp_path / "absent.grib"))

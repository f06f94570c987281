"""Kinds of file that users report: the reported file, and others of its kind."""

import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES, cell_areas
from postproc.regimes.index import Definition
from tasks.archive.catalogue import read_catalogue
from tasks.archive.deliveries import delivery_file
from tasks.archive.ensembles import reduced_fields
from tasks.archive.inspection import field_table
from tasks.archive.repair import repair_archive
from tasks.archive.runs import assemble_runs
from tasks.base.settings import Settings
from tasks.readers.drivers import read_driver
from tasks.readers.series import SeriesFile
from tasks.sources import files, read_local_sources
from tests.shared_data import shared
from tests.worlds import deploy

SETTINGS = """
[analysis]
source = "files"
files = ["z.zarr"]
[ensemble]
source = "files"
files = ["{}"]
"""
START = pd.Timestamp("2009-12-14")


def reported(name):
    return shared(f"../faults/{name}")


def forecast_table(path):
    return field_table(Settings(), path, "height", True)


def labels(table):
    return [sorted(set(table[name])) for name in ("start", "lead", "member")]


def run(offsets, leads=(0, 1)):
    """Each member's height at 60N is 5500 m plus its offset and the lead."""
    values = 5500 + np.add.outer(list(offsets.values()), leads)[..., None, None]
    values = values + 8 * (60 - LATITUDES)[:, None] + 0 * LONGITUDES
    steps = pd.to_timedelta(leads, "D")
    coords = {"member": list(offsets), "step": steps, "lat": LATITUDES, "lon": LONGITUDES}
    return xr.DataArray(values, coords, list(coords), "gh").assign_coords(time=START)


def write_zarr(field, path, version=3):
    field.to_dataset().to_zarr(path, mode="w", consolidated=False, zarr_format=version)


def flat_definition():
    """A field's projection on each pattern is its offset from `run`'s usual heights."""
    usual = run({0: 0}).values[0, 0]
    return Definition(
        patterns=np.ones((7, *usual.shape)),
        baseline=np.broadcast_to(usual, (366, *usual.shape)),
        norm=np.ones(366),
        mean=np.zeros(7),
        std=np.ones(7),
        origin="fit",
        first_day=np.datetime64("2000-01-01"),
        last_day=np.datetime64("2008-12-31"),
        name_correlation=np.ones(7),
        area=cell_areas().ravel(),
        stored_as="flat",
    )


@pytest.fixture
def archive(tmp_path):
    def archive(pattern):
        if not (tmp_path / "z.zarr").exists():
            write_zarr(run({0: 0}).isel(member=0, step=0, drop=True), tmp_path / "z.zarr")
        service = deploy(tmp_path, SETTINGS.format(pattern))
        read_local_sources(service.settings, service.store)
        return service.store

    return archive


def run_deliveries(store):
    return [each for each in read_catalogue(store).deliveries if each.kind == "forecast"]


def archived_runs(store):
    return assemble_runs(
        (each, reduced_fields(store, each, flat_definition())) for each in run_deliveries(store)
    )


@pytest.mark.parametrize(
    ("file", "leads", "members"),
    [
        ("text-members/days00to10.nc", range(11), [0, 1, 2]),
        ("text-members/days11to32.nc", range(11, 33), [0, 2]),
        ("split-at-day-10/days01to10.nc", range(1, 11), [0]),
        ("split-at-day-10/days11to35.nc", range(11, 36), [0]),
        ("gencast.nc", range(1, 5), [0, 1]),
        ("anemoi.nc", range(1, 5), [0]),
        ("run.zarr", range(4), [0, 1]),
    ],
)
def test_reported_forecasts(file, leads, members):
    assert labels(forecast_table(reported(file))) == [["2009-12-14"], list(leads), members]


def test_a_run_that_wgrib2_split_is_archived_as_one(archive):
    (whole,) = archived_runs(archive(reported("split-at-day-10") / "*.nc"))
    assert str(whole.start) == "2009-12-14"
    assert list(np.flatnonzero(np.isfinite(whole.values[0, :, 0])))[:20] == list(range(1, 21))


@pytest.mark.parametrize(
    "names", [("c00", "p01", "p02"), ("ctl", "n1", "p1"), (b"r1i1p1", b"r1i2p1", b"r2i1p1")]
)
def test_named_members_join_by_name(tmp_path, archive, names):
    offsets = dict(zip(names, (0, 10, 20), strict=True))
    run(offsets, [0, 1]).to_netcdf(tmp_path / "first.nc")
    run(offsets, [2]).isel(member=[2, 0]).to_netcdf(tmp_path / "second.nc")
    for number in range(3):
        run(offsets, [3]).isel(member=number).to_netcdf(tmp_path / f"member{number}.nc")
    (whole,) = archived_runs(archive("*.nc"))
    np.testing.assert_array_equal(
        sorted(whole.values[:, :4, 0].tolist()),
        [[0, 1, 2, 3], [10, 11, np.nan, 13], [20, 21, 22, 23]],
    )


def test_names_beside_a_bare_dimension_are_shown(tmp_path):
    field = run({"wet": 0, "dry": 10}).rename(member="label").swap_dims(label="ens")
    field.to_netcdf(tmp_path / "run.nc")
    heights = forecast_table(tmp_path / "run.nc").groupby("member")["mean_height"].mean()
    assert heights["dry"] - heights["wet"] == pytest.approx(10)


def test_files_that_an_earlier_reader_archived_are_read_again(tmp_path, archive, monkeypatch):
    run({"a": 0, "b": 10}).to_netcdf(tmp_path / "run.nc")
    with monkeypatch.context() as earlier:
        earlier.setattr(files, "READER_VERSION", 1)
        earlier.setattr("tasks.readers.members._number", lambda name: "ab".index(name))
        archived_runs(archive("*.nc"))
    (delivery,) = run_deliveries(store := archive("*.nc"))
    assert reduced_fields(store, delivery, flat_definition())["height/member"].min() > 1


def as_gencast(field):
    field = field.rename(time="datetime").rename(step="time", member="sample")
    return field.assign_coords(datetime=field.datetime + field.time)


def flattened(field):
    field = field.stack(values=["lon", "lat"]).reset_index("values")
    return field.isel(values=np.random.default_rng(0).permutation(field.sizes["values"]))


@pytest.mark.parametrize(
    "layout",
    [
        as_gencast,
        lambda f: as_gencast(f).assign_coords(datetime=START),
        flattened,
        lambda f: xr.Dataset({"z": 0 * f, "z_500": f}),
    ],
)
def test_ai_models_layouts_read_like_cfgribs(tmp_path, layout):
    field = run({0: 0, 1: 10}, [1, 2])
    field = (field + field.lon * field.lat / 100).rename("gh")
    field.to_netcdf(tmp_path / "plain.nc")
    layout(field).to_netcdf(tmp_path / "other.nc")
    assert forecast_table(tmp_path / "other.nc").equals(forecast_table(tmp_path / "plain.nc"))


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (lambda f: flattened(f).isel(values=slice(1, None)), "flattened to one dimension"),
        (lambda f: as_gencast(f).drop_vars("datetime"), "leads .* and no start"),
        (lambda f: f.assign_coords(member=["a", "a"]), "same name"),
        (
            lambda f: (
                f.drop_vars("time")
                .expand_dims(batch=2)
                .assign_coords(time=("batch", [START, START]))
            ),
            "dimension 'batch'",
        ),
    ],
)
def test_unclear_layouts_are_refused(tmp_path, layout, cause):
    layout(run({0: 0, 1: 10})).to_netcdf(tmp_path / "run.nc")
    with pytest.raises(InputError, match=cause):
        forecast_table(tmp_path / "run.nc")


@pytest.mark.parametrize(("version", "pattern"), [(3, "runs/**/*"), (2, "runs/a.zarr/")])
def test_a_zarr_folder_is_kept_revised_and_restored(tmp_path, archive, version, pattern):
    write_zarr(run({0: 0}), folder := tmp_path / "runs" / "a.zarr", version)
    archive(pattern)
    write_zarr(run({0: 0}), folder, version)
    assert len(run_deliveries(archive(pattern))) == 1
    write_zarr(run({0: 30}), folder, version)
    newest = run_deliveries(store := archive(pattern))[-1]
    store.delete(newest.key)
    repair_archive(store)
    shutil.rmtree(folder)
    with delivery_file(store, newest) as path:
        assert labels(forecast_table(path)) == [["2009-12-14"], [0, 1], [0]]
    assert list(archived_runs(store)[0].values[0, :2, 0]) == [30, 31]


def test_a_zarr_folder_zipped_by_hand_or_damaged(tmp_path):
    write_zarr(run({0: 0}), folder := tmp_path / "a.zarr")
    shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a.zarr")
    assert forecast_table(tmp_path / "a.zip").equals(forecast_table(folder))
    (folder / "gh/c/0/0/0/0").write_bytes(b"cut")
    with pytest.raises(InputError, match="Zarr folder is damaged"):
        forecast_table(folder)


@pytest.fixture
def series(tmp_path):
    def series(text, column=None, timezone=None):
        (tmp_path / "series").write_text(text)
        found = SeriesFile(tmp_path / "series", "series").series(column, timezone=timezone)
        return dict(zip(found.index.day, found.round(2), strict=True))

    return series


@pytest.mark.parametrize(
    ("file", "column", "timezone", "values"),
    [
        ("settlement-periods.csv", "ND", "Europe/London", [25000, 26000, 27000]),
        ("settlement-periods.csv", "ND", None, [25000, 26000, 27000]),
        ("eco2mix-half-hours.xls", "Consommation", None, [60000, 61000, 62000]),
        ("openmeteo-two-tables.csv", "precipitation_sum", None, [0, 1.2, 0]),
        ("openmeteo-two-tables.csv", "temperature_2m", None, [9, 10, 11]),
        ("openmeteo-fixed-offset.csv", None, None, [9, 10, 11]),
    ],
)
def test_reported_series(file, column, timezone, values):
    assert list(SeriesFile(reported(file), file).series(column, timezone=timezone)) == values


@pytest.mark.parametrize(
    ("file", "column", "timezone", "cause"),
    [
        ("eco2mix-latin1.xls", "Nucléaire", None, "not UTF-8 .*Latin-1"),
        ("openmeteo-two-tables.csv", None, None, "a second table begins at line 78"),
        ("openmeteo-two-tables.csv", "rain", None, "no column .*temperature_2m .*precipitation"),
        ("openmeteo-fixed-offset.csv", None, "Europe/Berlin", "leave `timezone` out"),
    ],
)
def test_reported_series_that_are_refused(file, column, timezone, cause):
    with pytest.raises(InputError, match=cause):
        SeriesFile(reported(file), file).series(column, timezone=timezone)


def test_omitted_repeats_get_a_remedy_that_works(series, caplog):
    path = reported("prices-repeats-omitted.csv")
    assert 3 not in series(path.read_text())
    assert 'series.resample("15min").ffill()' in caplog.text
    filled = pd.read_csv(path, index_col=0, parse_dates=True).resample("15min").ffill()
    assert [series(filled.to_csv())[day] for day in (3, 6, 9)] == [72.82, 74.35, 73.40]


def numbered(month, periods_by_day, name="Hour"):
    rows = [f"2023-{month}-{d},{n},{d}\n" for d, periods in periods_by_day.items() for n in periods]
    return f"Date,{name},load\n" + "".join(rows)


HOURS, HALVES = range(1, 25), range(1, 49)


@pytest.mark.parametrize(
    ("text", "timezone", "days"),
    [
        (numbered("01", {11: HOURS, 12: HOURS, 13: range(1, 24)}), None, [11, 12]),
        (numbered("01", {11: range(24), 12: range(1, 24)}, "HR"), None, [11]),
        (numbered("01", {11: range(0, 24, 3), 12: range(0, 21, 3)}), None, [11]),
        (numbered("01", {11: HALVES, 12: HOURS}, "SP"), None, [11]),
        (numbered("03", {25: HALVES, 26: range(1, 47)}, "Period"), "Europe/London", [25, 26]),
        (numbered("10", {28: HALVES, 29: HALVES}, "Period"), "Europe/London", [28]),
        (numbered("03", {12: [1, 2, *range(4, 25)]}, "Hour Ending"), "America/Chicago", [12]),
    ],
)
def test_numbered_periods_make_whole_days(series, text, timezone, days):
    assert series(text, timezone=timezone) == {day: day for day in days}


def test_a_numbered_hour_comes_twice_only_when_the_clocks_go_back(series):
    text = numbered("11", {"05": HOURS}) + "2023-11-05,2,30\n"
    assert series(text, timezone="America/Chicago") == {5: 6}
    with pytest.raises(InputError, match="period 2 of 2023-11-05 comes a second time"):
        series(text)


def test_a_short_table_may_come_first(series):
    hours = "".join(f"2023-01-11T{hour:02}:00,5\n" for hour in range(24))
    text = f"time,rain,snow\n2023-01-11,1.5,0\n\ntime,wind\n{hours}"
    assert (series(text, "rain"), series(text, "wind")) == ({11: 1.5}, {11: 5})
    with pytest.raises(InputError, match="line 7: 'x' is not a number"):
        series(text.replace("02:00,5", "02:00,x"), "wind")


@pytest.mark.parametrize("mark", ["", "Z"])
@pytest.mark.parametrize("first_day", ["2023-03-24", "2023-10-27"])
def test_londons_days_in_utc_need_the_zone(series, first_day, mark):
    days = pd.date_range(first_day, periods=5, tz="Europe/London")
    text = "".join(f"{day.tz_convert(None):%Y-%m-%dT%H:%M}{mark},{day.day}\n" for day in days)
    assert series(text, timezone="Europe/London") == {day: day for day in days.day}
    with pytest.raises(InputError, match="`timezone`"):
        series(text)


@pytest.mark.parametrize(
    ("name", "hours", "mean"),
    [
        ("price", [-5, -99.99, -3, 12], -4),
        ("value", [60, -20, -99.99, -36], -4),
        ("value", [-80, -85, -99.99, -23], -12),
        ("price", [5, -99.99, 3, 12], None),
        ("temperature", [-5, -99.99, -3, 2], None),
    ],
)
def test_minus_99_99_is_real_among_negative_prices(series, name, hours, mean):
    values = pd.Series([*hours, *[0] * 44], pd.date_range("2023-01-11", periods=48, freq="h"))
    assert series(values.rename(name).rename_axis("time").to_csv()).get(11) == mean


def test_minus_99_99_is_a_gap_in_daily_temperatures(series):
    assert series("date,t\n2023-01-11,-120\n2023-01-12,-99.99\n") == {11: -120}


def test_relative_weekly_nino_is_an_index_of_its_own():
    content = reported("cpc-relative-weekly.txt").read_bytes()
    index = read_driver("enso", content, "file")
    assert (list(index), index.attrs["index"]) == ([1.4, 1.5, 1.6], "relative-nino34-weekly")
    with pytest.raises(InputError, match="layout is unknown"):
        read_driver("enso", content.replace(b"2026 ", b"2026 0.0"), "file")


@pytest.mark.parametrize("header", [b"  YR  MTH  ANOM\n", b""])
def test_a_monthly_table_of_anomalies(header):
    index = read_driver("enso", header + b"2026   9  1.25\n2026  10 -0.50\n", "file")
    assert (list(index), index.attrs["cadence"]) == ([1.25, -0.5], "monthly")


@pytest.mark.parametrize("ending", [b"\n", b""])
def test_the_last_year_may_be_unfinished(ending):
    content = reported("cpc-nao-monthly.table").read_bytes().rstrip()
    index = read_driver("nao", content + ending, "file")
    assert (index.size, index.sel(day="2026-11-01"), index[-1]) == (35, 0.25, 0.25)
    with pytest.raises(InputError, match="cut short"):
        read_driver("nao", content[:-1], "file")

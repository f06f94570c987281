"""An impact's ensemble, as `inspect ensemble` shows it."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.errors import InputError
from tasks.archive.inspection import ensemble_table
from tasks.readers.run_steps import daily_values, steps_of
from tests.shared_data import shared
from tests.standins.gefs import message

START = np.datetime64("2010-01-04", "ns")
HOURS = {"units": "hours"}


def rows(path, variable=None, at=()):
    table = ensemble_table(path, variable, at)
    return [(*row[:4], round(row[4], 2)) for row in table.itertuples(index=False)]


def saved(folder, field, name="run.nc"):
    field.rename(field.name or "t2m").to_netcdf(folder / name)
    return folder / name


def on_grid(values, latitudes, longitudes):
    coords = {"lat": latitudes, "lon": longitudes}
    field = xr.DataArray(np.array(values, float), coords)
    return field.assign_coords(init=START, step=((), 24, HOURS))


def test_the_real_file_of_valid_times_starts_on_the_day_in_its_name():
    table = ensemble_table(shared("ensembles/seas5_england_20100101.nc"), "t2m", ())
    assert list(table) == ["start", "lead", "member", "valid", "value"]
    assert table.iloc[0, :4].tolist() == ["2010-01-01", 1, 0, "2010-01-02"]
    assert len(table) == 215 * 25
    with xr.open_dataset(shared("ensembles/seas5_t2m_england_1981-2012.nc")) as record:
        expected = record["t2m"].sel(init="2010-01-01").values.T.ravel() + 273.15
    np.testing.assert_allclose(table["value"][: 46 * 25], expected, atol=0.01)


def test_real_rain_that_adds_up_becomes_each_days_own():
    path = shared("ensembles/seas5_england_20100101.nc")
    table = ensemble_table(path, "tp", ["51.1,-3.5"]).query("member == 3")
    with xr.open_dataset(path) as file:
        by_february = file["tp"].sel(time="2010-02-01", number=3).values[0, 0]
    assert table.query("valid < '2010-02-01'")["value"].sum() == pytest.approx(by_february)


def test_real_daily_means_in_grib_belong_to_the_day_that_they_cover():
    found = rows(shared("formats/s2s_control_2026-08-10T00Z.grib2"), "t2m", ["52.5,-1.5"])
    assert [row[:4] for row in found] == [
        ("2026-08-10", 0, 0, "2026-08-10"),
        ("2026-08-10", 1, 0, "2026-08-11"),
    ]
    assert all(283 < row[4] < 300 for row in found)


def test_steps_within_a_day_are_averaged_and_parts_of_days_are_left_out(tmp_path):
    hours = [6, 12, 18, 24, 30, 36, 42, 48, 60, 72]
    coords = {"step": ("step", hours, HOURS), "time": START}
    field = xr.DataArray([9, 9, 9, 1, 2, 3, 6, 4, 8, 9.0], coords, "step")
    assert rows(saved(tmp_path, field)) == [
        ("2010-01-04", 1, 0, "2010-01-05", 3),
        ("2010-01-04", 2, 0, "2010-01-06", 6),
    ]


def test_grib_temperature_is_that_at_2_m_unless_a_level_is_named(tmp_path):
    levels = {"850 mb": 270, "2 m above ground": 280}
    fields = [
        message(np.full((7, 12), kelvin), "TMP", level, date(2010, 1, 4), 24, 0)
        for level, kelvin in levels.items()
    ]
    (path := tmp_path / "run.grib2").write_bytes(b"".join(fields))
    assert [rows(path, name)[0][4] for name in ("t850", "temperature")] == [270, 280]


def test_valid_times_serve_beside_a_bare_lead_or_a_start_in_an_attribute(tmp_path):
    days = pd.date_range("2010-01-05", periods=2)
    bare = xr.DataArray([1, 2.0], {"lead": [7, 8], "valid": ("lead", days), "init": START}, "lead")
    stated = xr.Dataset({"t": ("time", [1, 2.0])}, {"time": days}, {"init_time": "2010-01-04"})
    stated.to_netcdf(tmp_path / "stated.nc")
    expected = [("2010-01-04", 1, 0, "2010-01-05", 1), ("2010-01-04", 2, 0, "2010-01-06", 2)]
    assert rows(saved(tmp_path, bare)) == rows(tmp_path / "stated.nc") == expected


def test_runs_may_share_one_axis_of_valid_times(tmp_path):
    days = pd.date_range("2010-01-04", periods=3)
    field = xr.DataArray([[1, 2, np.nan], [np.nan, 3, 4]], {"init": days[:2], "valid": days})
    assert [(row[0], row[1], row[4]) for row in rows(saved(tmp_path, field))] == [
        ("2010-01-04", 0, 1),
        ("2010-01-04", 1, 2),
        ("2010-01-05", 0, 3),
        ("2010-01-05", 1, 4),
    ]


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        pytest.param(["60,-1"], 1, id="on-a-cell"),
        pytest.param(["60,359.5"], 1.5, id="across-greenwich"),
        pytest.param(["60,-1,3", "0,0,1"], 2, id="weighted"),
        pytest.param(["0,0.5"], 5, id="beside-the-sea"),
        pytest.param([], (0.5 * (2 + 3 + 1) + 5 + 4) / 3.5, id="area"),
    ],
)
def test_a_grid_is_read_at_points_or_over_its_area(tmp_path, at, expected):
    field = on_grid([[2, 3, 1], [5, np.nan, 4]], [60, 0], [0, 1, 359])
    assert rows(saved(tmp_path, field), at=at)[0][4] == round(expected, 2)


@pytest.mark.parametrize("at", ["-1.9,52.5", "52,3", "52,180"])
def test_a_point_outside_the_grid_is_refused(tmp_path, at):
    path = saved(tmp_path, on_grid([[1, 2], [3, 4]], [52, 53], [-2, -1]))
    with pytest.raises(InputError, match="outside its grid, which has latitudes 52 to 53"):
        rows(path, at=[at])


def test_stations_give_the_nearest_or_their_mean(tmp_path):
    places = {"lat": ("site", [51.5, 53.4, 55.9]), "lon": ("site", [-0.1, -2.2, -3.2])}
    field = xr.DataArray([1, 2, 6.0], places | {"init": START, "step": ((), 24, HOURS)}, "site")
    path = saved(tmp_path, field)
    assert [rows(path, at=at)[0][4] for at in (["53.5,-2"], [])] == [2, 3]


def test_zarr_is_read_like_netcdf(tmp_path):
    field = on_grid([[1, 2], [3, 4]], [52, 53], [-2, -1]).rename("tas")
    field.to_zarr(tmp_path / "run.zarr", consolidated=False)
    assert rows(tmp_path / "run.zarr", "temperature", ["53,-1"])[0][4] == 4


@pytest.mark.parametrize(
    "text",
    [
        "start,valid,member,value\n2010-02-01,2010-02-13,1,1.5\n2010-02-01,2010-02-13,2,-2\n",
        "start,lead,member,valid,value\n2010-02-01,12,2,2010-02-13,-2\n2010-02-01,12,1,2010-02-13,1.5\n",
        "start,lead,number,t2m\n2010-02-01,12,1.0,1.5\n2010-02-01,12,2.0,-2\n2010-02-01,12,3,-999\n",
        ",start,valid,1,2,mean\n0,2010-02-01,2010-02-13,1.5,-2,-0.25\n",
        "My model\n\nValid;Start;p01;p02;p03\r\n13/02/2010;01/02/2010;1,5;-2;\r\n",
        "start,valid,member,value\n,,,degC\n2010-02-01,2010-02-13,1,1.5\n2010-02-01,2010-02-13,2,-2\nTotal,,,-0.5\n",
    ],
    ids=["long", "inspected", "leads", "wide", "spreadsheet", "units"],
)
def test_tables_of_every_layout_give_the_same(tmp_path, text):
    (path := tmp_path / "runs.csv").write_text(text)
    assert rows(path) == [
        ("2010-02-01", 12, 1, "2010-02-13", 1.5),
        ("2010-02-01", 12, 2, "2010-02-13", -2),
    ]


def test_named_members_keep_their_names(tmp_path):
    (path := tmp_path / "runs.csv").write_text(
        "start,valid,control,wet\n2010-01-04,2010-01-05,1,2\n"
    )
    assert [row[2::2] for row in rows(path)] == [("control", 1), ("wet", 2)]


def test_rain_in_buckets_of_several_lengths_makes_the_days_total():
    steps = steps_of(
        start=START,
        hours=[3, 6, 9, 12, 18, 24, 30],
        period=[3, 6, 3, 6, 6, 6, 6],
        is_total=True,
        value=[1, 2, 0, 3, 0, 5, 9.0],
    )
    assert daily_values(steps)[["lead", "value"]].values.tolist() == [[0, 10]]


def test_members_that_start_later_in_the_day_stay_apart(tmp_path):
    lines = [f"2010-01-04 {hour}:00,2010-01-05,{hour}" for hour in ("00", "12")]
    (path := tmp_path / "runs.csv").write_text("\n".join(["start,valid,value", *lines, ""]))
    assert [row[1:] for row in rows(path)] == [
        (1, 0, "2010-01-05", 0),
        (1, 12000, "2010-01-05", 12),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,value\n2010-01-04,1\n", "no column 'start'"),
        ("start,valid,value\n2010-01-04,2010-01-03,1\n", "line 2: '2010-01-03' is before its"),
        (
            "start,valid,a\n2010-01-04,2010-01-05,1\n2010-01-04,2010-02-30,1\n",
            "line 3: '2010-02-30'",
        ),
        (
            "start,valid,value\n" + "2010-01-04,2010-01-05,1\n2010-01-04,2010-01-05,2\n",
            "two values",
        ),
        ("start,valid,member,t,wind\n2010-01-04,2010-01-05,0,1,2\n", "unclear which column"),
        ("start,valid,t2m,wind\n2010-01-04,2010-01-05,1,2\n", "unclear which column"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "runs.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        rows(path)

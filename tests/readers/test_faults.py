"""Files that were once misread, through the commands that users run."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.analyses import archived_years
from tasks.readers.slabs import naming
from tasks.sources import read_local_sources
from tests.shared_data import shared
from tests.worlds import deploy

FILES = '[analysis]\nsource = "files"\nfiles = ["{}"]\n[ensemble]\nsource = "none"\n'


@pytest.fixture
def inspect(offline_cli):
    def run(kind, file, *options):
        path = shared(f"../faults/{file}") if isinstance(file, str) else file
        return offline_cli("inspect", kind, path, *options)

    return run


def rows(outcome):
    return pd.read_csv(io.StringIO(outcome.succeeded().out))


def fields(tmp_path, times, offsets, **attrs):
    """Heights of 5500 m plus each offset, falling towards the pole."""
    slope = np.broadcast_to(8 * (60 - LATITUDES)[:, None], (len(LATITUDES), len(LONGITUDES)))
    values = 5500 + np.asarray(offsets, dtype=float)[:, None, None] + slope
    coords = {"time": ("time", times, attrs), "lat": LATITUDES, "lon": LONGITUDES}
    xr.DataArray(values, coords, list(coords), "z").to_netcdf(path := tmp_path / "z.nc")
    return path


@pytest.mark.parametrize(
    ("file", "options", "first_day", "values"),
    [
        ("end-stamped-series.nc", [], "2023-01-01", [1, 2, 3]),
        ("noleap-series.nc", [], "2023-01-01", [1, 2, 3]),
        ("berlin-days-in-utc.csv", ["--timezone", "europe/berlin"], "2025-10-24", range(24, 29)),
        ("thousands-dots.csv", ["--column", "Wind Offshore"], "2021-01-01", [12480, 874, 101350]),
        (
            "thousands-dots.csv",
            ["--column", "Wind Onshore[MWh]"],
            "2021-01-01",
            [1012300, 96210, 512004],
        ),
        ("header-in-comment.txt", ["--column", "TG"], "2021-01-01", [22, 31, -12]),
        ("not-expected-cells.csv", [], "2021-01-01", [10, 12]),
    ],
)
def test_series(inspect, file, options, first_day, values):
    table = rows(inspect("series", file, *options))
    assert (table["date"][0], list(table["value"])) == (first_day, list(values))


@pytest.mark.parametrize(
    ("kind", "file", "options", "cause"),
    [
        ("series", "berlin-days-in-utc.csv", [], "`timezone`"),
        ("series", "berlin-days-in-utc.csv", ["--timezone", "Berlin"], "no time zone"),
        ("series", "thousands-dots.csv", ["--decimal", "comma"], "no decimal mark"),
        ("series", "months-since-series.nc", [], "not daily"),
        ("series", "hourly-intervals.csv", [], "no whole day"),
        ("z500", "monthly-means.nc", [], "not daily"),
        ("z500", "wrapped-shorts.nc", [], "cliff"),
    ],
)
def test_refusals(inspect, kind, file, options, cause):
    inspect(kind, file, *options).refused(cause)


@pytest.mark.parametrize(("file", "days"), [("daymean-unfinished.nc", 10), ("end-stamped.nc", 5)])
def test_daily_means_have_their_own_day(inspect, tmp_path, file, days):
    table = rows(inspect("z500", file))
    assert list(pd.to_datetime(table["valid"]).dt.day) == list(range(1, days + 1))
    service = deploy(tmp_path, FILES.format(shared(f"../faults/{file}")))
    read_local_sources(service.settings, service.store)
    (year,) = archived_years(service.store, "height")
    assert list(year["day"].astype(str)) == list(table["valid"])
    np.testing.assert_allclose(table["mean_height"], 5501 + np.arange(days), atol=0.01)


def test_a_run_without_step_0_starts_at_its_origin(inspect, tmp_path):
    table = rows(inspect("z500", "first-step-24h.nc", "--forecast"))
    assert set(table["start"]) == {"2024-01-01"}
    assert list(table["lead"]) == list(range(1, 23)) == list(table["mean_height"].round() - 5500)
    later = fields(tmp_path, [360, 384], [15, 16], units="hours since 2024-01-01")
    inspect("z500", later, "--forecast").refused("unclear whether the run starts")


def test_members_begun_at_different_hours_are_one_run(inspect):
    table = rows(inspect("z500", "lagged-starts.grib2", "--forecast"))
    assert table.groupby("lead")["member"].apply(list).to_dict() == {
        lead: [0, 1, 2, 3] for lead in (1, 2, 3)
    }


def test_a_fraction_of_a_day_is_the_hour(inspect, tmp_path):
    times = 20240101 + np.arange(8) / 4
    table = rows(inspect("z500", fields(tmp_path, times, range(8), units="day as %Y%m%d.%f")))
    assert list(table["valid"]) == ["2024-01-01", "2024-01-02"]
    assert table["mean_height"].diff()[1] == pytest.approx(4)


def test_a_change_of_hour_drops_no_day(inspect, tmp_path):
    path = fields(tmp_path, [0, 24, 60, 84], range(4), units="hours since 2024-01-01")
    assert len(rows(inspect("z500", path))) == 4


def test_a_repeated_field_is_printed_with_a_note(inspect, tmp_path):
    def record(offsets):
        return fields(tmp_path, np.arange(5), offsets, units="days since 2024-01-01")

    assert "left out" not in inspect("z500", record([1, 2, 2, 4, 5])).err
    stuck = inspect("z500", record([1, 2, 2, 2, 5]))
    assert len(rows(stuck)) == 5 and "left out on 2024-01-04: it only repeats" in stuck.err


def test_a_day_stored_upside_down_is_refused(inspect, tmp_path):
    path = fields(tmp_path, np.arange(3), range(3), units="days since 2024-01-01")
    heights = xr.load_dataarray(path)
    heights[1] = heights.values[1, ::-1].copy()
    heights.to_netcdf(path)
    inspect("z500", path).refused("2024-01-02", "upside down")


def test_zeros_for_gaps_are_printed_with_a_note(inspect):
    outcome = inspect("series", "load-zeros-for-gaps.csv")
    assert (rows(outcome)["value"] == 0).sum() == 5
    assert "left out on 5 days, 2009-12-08 to 2010-01-02: it is zero" in outcome.err


def test_a_fault_keeps_its_cause_and_remedy_apart_under_a_files_name():
    with pytest.raises(InputError) as raised, naming("St. Ives.csv"):
        raise InputError("it is empty", "Export it again.")
    for fault in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (fault.cause, fault.remedy) == ("St. Ives.csv: it is empty", "Export it again.")
        assert str(fault) == "St. Ives.csv: it is empty. Export it again."

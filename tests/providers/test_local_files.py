"""A user's own files, from the settings to the inputs of the cases."""

from datetime import date

import numpy as np
import pytest
import xarray as xr

from postproc.errors import InputError
from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import Delivery
from tasks.archive.intake import intake
from tasks.archive.loading import load_analysis, load_inputs
from tasks.sources import read_local_sources
from tasks.sources.progress import model_cycles
from tests import gribs
from tests.worlds import deploy, snapshot

SLOPE = 5600 - 2 * gribs.COARSE_BOX[0][:, None] + gribs.COARSE_BOX[1]
SETTINGS = '[analysis]\nsource = "files"\nfiles = "era5.grib"\n[ensemble]\nsource = "files"\n'


def members(numbers, shift=0):
    return b"".join(
        gribs.forecast(
            SLOPE + shift + 5 * n + lead, "2020-01-01", 24 * lead, n, grid=gribs.COARSE_BOX
        )
        for n in numbers
        for lead in range(3)
    )


def analyses(hours):
    times = [np.datetime64(f"2020-01-0{day}T{hour:02}") for day in (1, 2) for hour in hours]
    fields = (9.80665 * (SLOPE + time.item().hour) for time in times)
    return b"".join(
        gribs.era5(z, t, grid=gribs.COARSE_BOX) for z, t in zip(fields, times, strict=True)
    )


@pytest.fixture
def runs(tmp_path, definition):
    (tmp_path / "era5.grib").write_bytes(analyses([0]))

    def load(ensemble):
        service = deploy(tmp_path, SETTINGS + ensemble)
        read_local_sources(service.settings, service.store)
        return load_inputs(service.settings, service.store, definition).runs

    return load


def test_members_together_or_apart_make_the_same_run(runs, tmp_path):
    for name, numbers in {"all": (1, 2, 0), "a-control": (0,), "a-perturbed": (1, 2)}.items():
        (tmp_path / f"{name}.grib").write_bytes(members(numbers))
    (together,), (apart,) = runs('files = "all.grib"'), runs('files = "a-*.grib"')
    assert len(apart.values) == 3
    np.testing.assert_array_equal(together.values, apart.values)


def test_nothing_lingers_of_a_corrected_file_or_of_another_model(runs, tmp_path):
    for numbers in ((0, 1, 2, 3), (0, 1, 2)):
        (tmp_path / "a.grib").write_bytes(members(numbers))
        assert len(runs('files = "a.grib"')[0].values) == len(numbers)
    (tmp_path / "b.grib").write_bytes(members((0, 1), shift=50))
    assert len(runs('files = "b*.grib"')[0].values) == 2


@pytest.mark.parametrize("first_is_archived", [False, True])
def test_two_models_files_for_one_start_are_refused(runs, tmp_path, first_is_archived):
    (tmp_path / "run-a.grib").write_bytes(members((0, 1)))
    if first_is_archived:
        runs('files = "run-*.grib"')
    before = snapshot(tmp_path / "store")
    (tmp_path / "run-b.grib").write_bytes(members((0, 1, 2), shift=50))
    with pytest.raises(InputError, match=r"run-a\.grib and .*run-b\.grib hold different"):
        runs('files = "run-*.grib"')
    assert snapshot(tmp_path / "store") == before


def test_a_correction_under_another_name_replaces_the_run_whole(runs, tmp_path):
    (tmp_path / "run-a.grib").write_bytes(members((0, 1, 2)))
    runs('files = "run-*.grib"')
    (tmp_path / "run-a.grib").unlink()
    (tmp_path / "run-b.grib").write_bytes(members((0, 1), shift=50))
    assert len(runs('files = "run-*.grib"')[0].values) == 2


def test_each_table_keeps_its_runs_whatever_its_place_or_later_name(tmp_path, definition):
    (tmp_path / "era5.grib").write_bytes(analyses([0]))

    def sizes(*tables):
        text = "".join(f'[[ensemble]]\nsource = "files"\n{table}\n' for table in tables)
        service = deploy(tmp_path, SETTINGS.split("[ensemble]")[0] + text)
        read_local_sources(service.settings, service.store)
        runs = load_inputs(service.settings, service.store, definition).runs
        return {run.model: len(run.values) for run in runs}

    (tmp_path / "a1.grib").write_bytes(members((0, 1)))
    assert sizes('files = "a*.grib"') == {"files": 2}
    (tmp_path / "a1.grib").unlink()
    (tmp_path / "a2.grib").write_bytes(members((2,)))
    (tmp_path / "b.grib").write_bytes(members((0, 1), shift=50))
    ours = 'id = "files"\nname = "ours"\nfiles = "a*.grib"'
    theirs = 'name = "theirs"\nfiles = "b.grib"'
    assert sizes(ours, theirs) == sizes(theirs, ours) == {"files": 3, "theirs": 2}


@pytest.mark.parametrize("setting", ["files", "reforecasts"])
def test_a_pattern_that_matches_nothing_warns_and_loses_no_run(runs, tmp_path, setting, caplog):
    for name in ("files", "reforecasts"):
        (tmp_path / f"{name}-1.grib").write_bytes(members((0, 1)))
    patterns = 'files = "files-*.grib"\nreforecasts = "reforecasts-*.grib"'
    assert len(runs(patterns)) == 2 and "no file matches" not in caplog.text
    assert len(runs(patterns.replace(f'"{setting}-', '"typo-'))) == 2
    assert f"ensemble.{setting}: no file matches {tmp_path}/typo-*.grib" in caplog.text


def test_a_file_is_out_of_use_while_the_patterns_pass_it_over(runs, tmp_path):
    for name, numbers in (("a", (0, 1)), ("b", (2,)), ("c", (3,))):
        (tmp_path / f"run-{name}.grib").write_bytes(members(numbers))
    sizes = [len(runs(f'files = "run-{p}.grib"')[0].values) for p in ("*", "a", "[ab]")]
    (tmp_path / "run-c.grib").unlink()
    assert [*sizes, len(runs('files = "run-*.grib"')[0].values)] == [4, 2, 3, 3]


def test_cleared_reforecasts_outlast_a_move_of_the_deployment(tmp_path, definition):
    def kinds(folder):
        service = deploy(folder, SETTINGS + 'files = "live/*.grib"\nreforecasts = "past/*.grib"')
        read_local_sources(service.settings, service.store)
        runs = load_inputs(service.settings, service.store, definition).runs
        return [(run.reforecast, len(run.values)) for run in runs]

    files = {"era5": analyses([0]), "live/a": members((0, 1)), "past/a": members((0, 1, 2))}
    for name, content in files.items():
        (path := tmp_path / "old" / f"{name}.grib").parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    before = kinds(tmp_path / "old")
    path.unlink()
    assert kinds((tmp_path / "old").rename(tmp_path / "new")) == before == [(False, 2), (True, 3)]


def test_a_forecast_that_is_cleared_away_stays_in_the_archive(runs, tmp_path):
    (tmp_path / "runs [new]").mkdir()
    for name, numbers in (("old", (0, 1)), ("new", (2,))):
        (path := tmp_path / f"runs [new]/{name}.grib").write_bytes(members(numbers))
        (run,) = runs('files = "runs [new]/**/*.grib"')
        path.unlink()
    assert len(run.values) == 3


def test_reforecasts_with_their_own_names_weekdays_and_cycle(runs, tmp_path):
    starts = np.array(["2019-12-25", "2019-12-29"], dtype="datetime64[ns]")
    coords = {"began": starts, "run": [0, 1], "ahead": ("ahead", [0, 1], {"units": "days"})}
    coords |= dict(zip(("lat", "lon"), gribs.COARSE_BOX, strict=True))
    heights = np.broadcast_to(SLOPE, (2, 2, 2, *SLOPE.shape))
    xr.Dataset({"h": (list(coords), heights, {"units": "m"})}, coords).to_netcdf(tmp_path / "h.nc")
    ensemble = 'reforecasts = "h.nc"\ncycle = "v12"\n'
    ensemble += 'names = {variable = "h", start = "began", lead = "ahead", member = "run"}'
    found = [(run.start.item(), run.reforecast, run.cycle) for run in runs(ensemble)]
    assert found == [(date(2019, 12, day), True, "v12") for day in (25, 29)]
    reopened = deploy(tmp_path, SETTINGS + ensemble)
    assert model_cycles(reopened.settings, reopened.store) == ["v12"]


def test_of_several_hours_a_day_the_first_is_used(runs, tmp_path):
    (tmp_path / "a.grib").write_bytes(members((0, 1)))
    (tmp_path / "era5.grib").write_bytes(analyses([12, 0, 6]))
    runs('files = "a.grib"')
    (year,) = archived_years(deploy(tmp_path, "").store, "height")
    assert len(year["day"]) == 2
    np.testing.assert_allclose(year["values"][:, 0, 0], 5600 - 2 * 30 - 78, atol=0.02)


def test_one_bad_file_keeps_all_out(runs, tmp_path):
    (tmp_path / "a.grib").write_bytes(members((0, 1))[:-9])
    with pytest.raises(InputError, match=r"a\.grib.*cut short"):
        runs('files = "a.grib"')
    assert not snapshot(tmp_path / "store")


def test_a_file_that_is_still_being_written_is_refused(tmp_path):
    (path := tmp_path / "a.grib").write_bytes(members((0,)))
    with (
        pytest.raises(InputError, match="changed while it was read"),
        intake(deploy(tmp_path, "").store) as arrivals,
    ):
        arrivals.examine(path, Delivery(name="a", source="files", kind="forecast"))
        path.write_bytes(members((0, 1)))
    assert not snapshot(tmp_path / "store")


def archive_day(store, folder, source, day, shift):
    content = gribs.era5(9.80665 * (SLOPE + shift), np.datetime64(day), grid=gribs.COARSE_BOX)
    (path := folder / f"{source}-{day}.grib").write_bytes(content)
    with intake(store) as arrivals:
        arrivals.examine(path, Delivery(name=path.name, source=source, kind="analysis"))


@pytest.mark.parametrize("order", [("era5", "files"), ("files", "era5")])
def test_no_other_source_replaces_final_era5(tmp_path, order, caplog):
    store = deploy(tmp_path, "").store
    for source in order:
        archive_day(store, tmp_path, source, "2020-01-01", {"era5": 0, "files": 30}[source])
    archive_day(store, tmp_path, "files", "2020-01-02", 30)
    (year,) = archived_years(store, "height")
    np.testing.assert_allclose(year["values"][:, 0, 0] - 5462, [0, 30], atol=0.02)
    assert ("has final ERA5" in caplog.text) == (order[0] == "era5")


def test_a_field_that_is_delivered_day_after_day_is_left_out(tmp_path, definition, caplog):
    store = deploy(tmp_path, "").store
    for day, shift in enumerate([5, 0, 0, 0, 0, 9]):
        archive_day(store, tmp_path, "files", np.datetime64("2019-12-29") + day, shift)
    known = np.isfinite(load_analysis(store, definition).analysis[:, 0])
    assert known.tolist() == [True, True, True, False, False, True]
    assert "only repeats the day before" in caplog.text

"""Runs that were delivered under the wrong start: refused if that shows, or else forgotten."""

from datetime import date

import numpy as np
import pytest
import xarray as xr

from flows.preview import preview_bulletin
from postproc.errors import InputError
from tasks.archive.forgetting import forget
from tasks.archive.inspection import field_table
from tasks.bulletin.hindcast import hindcast
from tests.cycle.published import drafted
from tests.shared_data import shared
from tests.worlds import deploy, real_settings, snapshot

START = date(2010, 7, 5)
TABLE = '[[ensemble]]\nname = "{0}"\nsource = "files"\nfiles = ["{0}/*.nc"]\n'


def with_models(folder, *names):
    settings = real_settings().replace('[ensemble]\nsource = "none"\n', "")
    return deploy(folder, settings + "".join(map(TABLE.format, names)))


def deliver(path, runs, change=lambda values: values):
    """Write two-member runs that are the record itself, from each true start, under each date."""
    with xr.open_dataset(shared("record/z500.nc")) as record:
        paths = [record["z"].sel(valid_time=slice(day, None))[:40].load() for day in runs.values()]
    values = np.stack(
        [[path.values, path.values + 50] for path in map(xr.DataArray.squeeze, paths)]
    )
    coords = {
        "init": np.array(list(runs), "datetime64[ns]"),
        "member": [0, 1],
        "lead": xr.Variable("lead", np.arange(40), {"units": "days"}),
        "latitude": paths[0]["latitude"].values,
        "longitude": paths[0]["longitude"].values,
    }
    path.parent.mkdir(exist_ok=True)
    xr.DataArray(change(values), coords, name="z", attrs={"units": "m**2 s**-2"}).to_netcdf(path)


def run_in_use(service):
    bulletin = drafted(service, START)
    return bulletin.ensemble and bulletin.ensemble.run_start


def test_a_run_that_was_only_previewed_leaves_no_trace(real_record, tmp_path):
    service, before = with_models(tmp_path, "ours"), snapshot(tmp_path / "store")
    deliver(tmp_path / "ours/run.nc", {START: str(START)})
    assert preview_bulletin(service, START).ensemble.run_start == START
    assert snapshot(tmp_path / "store") == before


def test_a_run_from_another_season_is_refused_and_the_bulletin_says_so(real_record, tmp_path):
    service = with_models(tmp_path, "ours")
    deliver(tmp_path / "ours/run.nc", {START: "2010-01-04"})
    bulletin = drafted(service, START)
    assert (
        bulletin.ensemble is None
        and "2010-07-05 is refused: it begins too far" in bulletin.degraded[0]
    )
    deliver(tmp_path / "ours/run.nc", {START: str(START)})
    assert run_in_use(service) == START


def test_runs_that_are_a_week_old_or_repeat_themselves(real_record, tmp_path, caplog):
    service, path = with_models(tmp_path, "ours"), tmp_path / "ours/run.nc"

    def bulletin_with(true_start, change):
        deliver(path, {START: true_start}, change)
        return drafted(service, START)

    old = bulletin_with("2010-06-28", lambda values: values)
    assert old.ensemble is None and "fits the analysis of 2010-06-28" in old.degraded[0]
    (batch,) = hindcast(service.settings, service.store, [START])
    assert not batch.cases.sizes["run"]

    still = bulletin_with(str(START), lambda values: values[:, :, [0] * 40])
    assert still.ensemble is None and "is refused: its fields stay the same" in still.degraded[0]
    copies = bulletin_with(str(START), lambda values: values[:, [0, 0]])
    assert copies.ensemble is None and "counts as one member" in copies.notes[0]
    caplog.clear()
    assert len(field_table(service.settings, path, "height", True)) == 80
    assert "counts as one member" in caplog.text


def test_a_forgotten_run_stays_out_until_it_is_restored(real_record, tmp_path, offline_cli):
    service, wrong = with_models(tmp_path, "ours"), {START: "2010-07-02"}
    deliver(tmp_path / "ours/runs.nc", wrong)
    assert run_in_use(service) == START
    assert "is out of use" in offline_cli("forget", "--start", START).succeeded().out
    assert run_in_use(service) is None
    deliver(tmp_path / "ours/runs.nc", wrong | {date(2010, 7, 8): "2010-07-08"})
    assert run_in_use(service) is None
    assert "in use again" in forget(service.settings, service.store, START, undo=True)
    assert run_in_use(service) == START


def test_the_right_run_serves_when_it_follows_a_forgotten_one(real_record, tmp_path):
    service = with_models(tmp_path, "ours")
    deliver(tmp_path / "ours/run.nc", {START: "2010-07-02"})
    run_in_use(service)
    forget(service.settings, service.store, START)
    deliver(tmp_path / "ours/run.nc", {START: str(START)})
    assert run_in_use(service) == START


def test_forgetting_concerns_one_model(real_record, tmp_path):
    service = with_models(tmp_path, "ours", "theirs")
    for name in ("ours", "theirs"):
        deliver(tmp_path / name / "run.nc", {START: str(START)})
    drafted(service, START)
    refusals = {
        (START, None): "ours, theirs. Name one with --ensemble",
        (START, "other"): "no ensemble 'other'",
        (date(2010, 7, 6), "ours"): "no run of ours from 2010-07-06",
    }
    for arguments, message in refusals.items():
        with pytest.raises(InputError, match=message):
            forget(service.settings, service.store, *arguments)
    forget(service.settings, service.store, START, "theirs")
    assert [ensemble.name for ensemble in drafted(service, START).ensembles] == ["ours"]

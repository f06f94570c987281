"""Simulated and real stores that tests share. Each is built once a run, and copied to be used."""

import fcntl
import os
import shutil
from datetime import date
from pathlib import Path

import pytest

from tests.shared_data import shared

# Small and quick: nine years to train on, then one winter of real-time runs.
SMALL_WORLD = """
store = "store"
[analysis]
source = "simulated"
[ensemble]
source = "simulated"
[simulation]
first_day = 2015-07-01
last_day = 2025-03-31
first_forecast = 2024-10-31
reforecast_years = 7
members = 21
[training]
methods = ["mjo_climatology", "spv_climatology", "markov", "lim", "regression", "ensemble",
           "lagged_ensemble", "calibrated_ensemble", "regression_all"]
"""
SMALL_WORLD_UNTIL = date(2024, 6, 30)


def real_settings(**files):
    """The example settings on the real record, with any of its files replaced."""
    paths = {
        "z500": shared("record/z500.nc"),
        "patterns": shared("record/patterns.nc"),
        "mjo": shared("drivers/romi.cpcolr.1x.txt"),
        "spv": shared("record/spv.csv"),
    }
    return """
store = "store"
[analysis]
source = "files"
files = ["{z500}"]
[ensemble]
source = "none"
[regimes]
patterns = "{patterns}"
[drivers]
mjo = "{mjo}"
spv = "{spv}"
""".format(**paths | files)


def deploy(folder, settings):
    """Write a settings file and open its service."""
    from flows.service import Service

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "regimecast.toml").write_text(settings)
    return Service.open(folder / "regimecast.toml")


def fill_and_train(service, until):
    """`bootstrap` and `train`, without Prefect."""
    from tasks.releases.training import Candidate
    from tasks.sources import read_local_sources

    read_local_sources(service.settings, service.store)
    return Candidate(service.settings, service.store, until).promote()


def built_once(tmp_path_factory, name, build):
    """A folder that `build` fills once, however many workers ask for it. Do not change it."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    # While developing, TEST_WORLDS names a folder that keeps them from run to run.
    folder = Path(os.environ.get("TEST_WORLDS", root)) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.with_suffix(".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            folder.with_suffix(".done").touch()
    return folder


def copy_of(folder, destination):
    from flows.service import Service

    shutil.copytree(folder, destination, dirs_exist_ok=True)
    return Service.open(destination / "regimecast.toml")


def snapshot(folder):
    """Every stored file's bytes, to show that a command changed nothing."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="session")
def small_world_folder(tmp_path_factory):
    def build(folder):
        fill_and_train(deploy(folder, SMALL_WORLD), SMALL_WORLD_UNTIL)

    return built_once(tmp_path_factory, "small-world", build)


@pytest.fixture
def small_world(small_world_folder, tmp_path):
    """A service in `tmp_path`: a simulated archive and a release, with nothing published."""
    return copy_of(small_world_folder, tmp_path)


@pytest.fixture(scope="session")
def real_record_folder(tmp_path_factory):
    """The real record with a quick release to 2009-06-30, which has no networks."""
    methods = '["mjo_climatology", "spv_climatology", "markov", "lim", "regression"]'
    settings = f"{real_settings()}[training]\nmethods = {methods}\n"

    def build(folder):
        fill_and_train(deploy(folder, settings), date(2009, 6, 30))

    return built_once(tmp_path_factory, "real-record", build)


@pytest.fixture
def real_record(real_record_folder, tmp_path):
    return copy_of(real_record_folder, tmp_path)

"""Deployments as released versions left them, made by their own code from git's history."""

import os
import shutil
import subprocess
import sys
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import is_sample_day, season
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.sources.simulated.source import MODEL_GRID
from tasks.sources.simulated.world import World
from tests.worlds import built_once

COMMITS = {
    "0.1": "ddacdf0be15f73bfb0eb58223bf2547b959483c3",
    "0.2": "839d60fe560a1991e4b0fbfc1f24753f95817880",
}
CHECKOUT = Path(__file__).resolve().parents[2]
PUBLISHED = [date(2024, 12, 2), date(2024, 12, 5), date(2025, 1, 6)]
# Drafted by the old code and never published. The first has no run.
PREVIEWED = [date(2025, 1, 9), date(2025, 1, 13)]

FILES = """
analysis = {source = "files", files = "analysis.nc"}
regimes.patterns = "fit"
drivers.spv = "spv.csv"
training.folds = 3
impacts = [{name = "Heat", file = "heat.csv", unit = "°C"}]
"""
ONE_MODEL = f"""{FILES}
training.network_seeds = 1
[ensemble]
source = "files"
files = "live/*.nc"
reforecasts = "past/*.nc"
"""
NAMED = ONE_MODEL.replace("[ensemble]", '[[ensemble]]\nname = "ours"')
TWO_MODELS = f"""{FILES}
training.methods = ["lim", "ensemble", "lagged_ensemble", "calibrated_ensemble", "regression_all"]
[[ensemble]]
source = "files"
files = "live/*.nc"
reforecasts = "past/*.nc"
[[ensemble]]
name = "theirs"
source = "files"
files = "theirs/live/*.nc"
reforecasts = "theirs/past/*.nc"
"""
BARE = """
analysis.source = "simulated"
ensemble.source = "none"
impacts = []
simulation = {first_day = 2016-07-01, last_day = 2025-03-31}
training.folds = 3
training.methods = ["mjo_climatology", "markov", "lim"]
"""
# By name: the settings, and the versions that ran on them. Only the first of those trained.
DEPLOYMENTS = {
    "v1-full": (ONE_MODEL, ["0.1"]),
    "v1-bare": (BARE, ["0.1"]),
    "v1-named-in-v2": (NAMED, ["0.1", "0.2"]),
    "v2-full": (TWO_MODELS, ["0.2"]),
    "v2-bare": (BARE, ["0.2"]),
}

# Each program withdraws the second bulletin, and leaves the third unverified. On a store that is
# trained already, it forgets the second run and publishes one more start.
PREAMBLE = f"""
import datetime, pathlib, sys
import tasks
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish
from tasks.bulletin.verifying import verify
from tasks.bulletin.withdrawal import withdraw
from tasks.releases.training import Candidate
from tasks.site import update_site
from tasks.sources import read_local_sources

assert pathlib.Path(tasks.__file__).is_relative_to(pathlib.Path.cwd())
folder, published, previewed = pathlib.Path(sys.argv[1]), {PUBLISHED}, {PREVIEWED}
cut_off, last_day = datetime.date(2024, 6, 30), datetime.date(2025, 1, 14)
"""
PREVIEWS = """
for start in previewed:
    draft = forecaster.draft(start, preview=True)
    (folder / f"{start}.json").write_bytes(draft.bulletin.encode())
"""
PROGRAMS = {
    "0.1": """
from tasks.service import Service

service = Service.open(folder / "regimecast.toml")
read_local_sources(service)
Candidate(service, cut_off).promote()
forecaster = Forecaster(service, published + previewed)
for draft in map(forecaster.draft, published):
    publish(service.store, draft.bulletin, draft.members)
verify(service.store, last_day)
withdraw(service.store, published[1], "A test.")
assert update_site(service, published) == []
""",
    "0.2": """
from flows.service import Service
from tasks.archive.forgetting import forget
from tasks.bulletin.impacts.verifying import verify_impacts
from tasks.operation.retraining import circumstances, note_training

service = Service.open(folder / "regimecast.toml")
settings, store = service.settings, service.store
read_local_sources(settings, store)
if store.keys("releases/"):
    forget(settings, store, published[1], None, undo=False)
    published = [datetime.date(2024, 12, 9)]
else:
    offered = circumstances(settings, store)
    Candidate(settings, store, cut_off).promote()
    note_training(store, offered)
forecaster = Forecaster(settings, store, published + previewed)
for draft in map(forecaster.draft, published):
    publish(store, draft.bulletin, draft.members)
verified = verify(store, last_day)
assert verify_impacts(settings, store, last_day, verified)[1] == []
for start in published[1:2]:
    withdraw(store, start, "A test.")
assert update_site(settings, store, published + verified) == []
""",
}


def old_deployment(tmp_path_factory, name):
    """A folder with settings, input files, a store, and the PREVIEWED drafts. Do not change it."""
    return built_once(tmp_path_factory, f"old-{name}", partial(_build, tmp_path_factory, name))


def _build(tmp_path_factory, name, folder):
    settings, (*earlier, version) = DEPLOYMENTS[name]
    unpack = partial(unpack_old_code, COMMITS[version])
    code = built_once(tmp_path_factory, f"old-code-{COMMITS[version][:7]}", unpack)
    if earlier:
        shutil.copytree(old_deployment(tmp_path_factory, "v1-full"), folder, dirs_exist_ok=True)
    elif settings != BARE:
        inputs = built_once(tmp_path_factory, "old-inputs", _write_input_files)
        shutil.copytree(inputs, folder, dirs_exist_ok=True)
    (folder / "regimecast.toml").write_text(settings)
    program = PREAMBLE + PROGRAMS[version] + PREVIEWS
    done = subprocess.run(
        [sys.executable, "-c", program, folder], cwd=code, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def unpack_old_code(commit, folder):
    command = ["git", "-C", CHECKOUT, "archive", commit, "flows", "postproc", "tasks"]
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        reason = f"needs commit {commit[:7]}; in a shallow clone run `git fetch --unshallow`"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def _write_input_files(folder):
    """A simulated world as a user's own files, with reforecasts in winter."""
    world = World(0, date(2015, 7, 1), date(2025, 3, 31), predictable=True)
    days = world.days

    def write(name, heights, coords):
        (path := folder / name).parent.mkdir(exist_ok=True, parents=True)
        field = xr.DataArray(heights.astype(np.float32), coords, attrs={"units": "m"})
        field.to_dataset(name="gh").to_netcdf(path)

    def write_runs(name, starts, members):
        heights, _ = world.run(starts, members, *MODEL_GRID.values())
        lead = xr.Variable("lead", np.arange(heights.shape[2]), {"units": "days"})
        for path, values in {name: heights[:, :-3], f"theirs/{name}": heights[:, -3:] + 20}.items():
            coords = {"init": starts, "member": range(values.shape[1]), "lead": lead}
            write(path, values, coords | MODEL_GRID)

    def write_table(name, values):
        rows = "".join(f"{day},{value:.2f}\n" for day, value in zip(days, values, strict=True))
        (folder / name).write_text(f"date,value\n{rows}")

    heights = world.heights(np.arange(len(days)), LATITUDES, LONGITUDES)
    write("analysis.nc", heights, {"time": days, "latitude": LATITUDES, "longitude": LONGITUDES})
    write_table("spv.csv", world.wind())
    noise = np.random.default_rng(0).normal(0, 2, len(days))
    write_table("heat.csv", 0.05 * (heights[:, 7, 27] - 5400) + noise)
    past = is_sample_day(days) & (season(days) == 0) & (days < np.datetime64("2024-07-01"))
    write_runs("past/all.nc", days[past], 8)
    for start in {*PUBLISHED, *PREVIEWED[1:]}:
        write_runs(f"live/{start}.nc", np.array([start], "datetime64[D]"), 12)

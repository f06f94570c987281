"""Deployments as version 0.1.0 left them, made by that version's own code from git's history."""

import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import is_sample_day, season
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.sources.simulated.source import MODEL_GRID
from tasks.sources.simulated.world import World

COMMIT = "ddacdf0be15f73bfb0eb58223bf2547b959483c3"
CHECKOUT = Path(__file__).resolve().parents[2]
PUBLISHED = [date(2024, 12, 2), date(2024, 12, 5), date(2025, 1, 6)]
# Drafted by the old code and never published. The first has no run, which is left out.
PREVIEWED = [date(2025, 1, 9), date(2025, 1, 13), date(2025, 1, 16)]
SETTINGS = {
    "ensemble": """
analysis = {source = "files", files = "analysis.nc"}
regimes.patterns = "fit"
drivers.spv = "spv.csv"
training.network_seeds = 1
[ensemble]
source = "files"
files = "live/*.nc"
reforecasts = "past/*.nc"
""",
    "none": """
analysis.source = "simulated"
ensemble.source = "none"
simulation = {first_day = 2016-07-01, last_day = 2025-03-31}
training.methods = ["mjo_climatology", "markov", "lim", "regression", "ridge"]
""",
}
# The second bulletin is withdrawn, and the third is not yet verified.
OLD_PROGRAM = f"""
import datetime, pathlib, sys
import tasks
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish
from tasks.bulletin.verifying import verify
from tasks.bulletin.withdrawal import withdraw
from tasks.releases.training import Candidate
from tasks.service import Service
from tasks.site import update_site
from tasks.sources import read_local_sources

assert pathlib.Path(tasks.__file__).is_relative_to(pathlib.Path.cwd())
folder, published, previewed = pathlib.Path(sys.argv[1]), {PUBLISHED}, {PREVIEWED}
service = Service.open(folder / "regimecast.toml")
read_local_sources(service)
Candidate(service, datetime.date(2024, 6, 30)).promote()
forecaster = Forecaster(service, published + previewed)
for draft in map(forecaster.draft, published):
    publish(service.store, draft.bulletin, draft.members)
verify(service.store, datetime.date(2025, 1, 14))
withdraw(service.store, published[1], "A test.")
assert update_site(service, published) == []
for start in previewed:
    draft = forecaster.draft(start, preview=True)
    (folder / f"{{start}}.json").write_bytes(draft.bulletin.encode())
"""


def build_deployment(folder, kind):
    """Fill `folder / "deployment"` with settings, input files and a store."""
    code, deployment = folder / "code", folder / "deployment"
    unpack_old_code(code)
    deployment.mkdir()
    (deployment / "regimecast.toml").write_text(SETTINGS[kind])
    if kind == "ensemble":
        write_input_files(deployment)
    done = subprocess.run(
        [sys.executable, "-c", OLD_PROGRAM, deployment], cwd=code, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def unpack_old_code(folder):
    command = ["git", "-C", CHECKOUT, "archive", COMMIT, "postproc", "tasks"]
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        reason = f"needs commit {COMMIT[:7]}; in a shallow clone run `git fetch --unshallow`"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def write_input_files(folder):
    """A simulated world as a user's own files, with reforecasts in winter."""
    world = World(0, date(2015, 7, 1), date(2025, 3, 31), predictable=True)
    days = world.days

    def write(name, heights, coords):
        (path := folder / name).parent.mkdir(exist_ok=True)
        field = xr.DataArray(heights.astype(np.float32), coords, attrs={"units": "m"})
        field.to_dataset(name="gh").to_netcdf(path)

    def write_runs(name, starts, members):
        heights, _ = world.run(starts, members, *MODEL_GRID.values())
        lead = xr.Variable("lead", np.arange(heights.shape[2]), {"units": "days"})
        write(name, heights, {"init": starts, "member": range(members), "lead": lead} | MODEL_GRID)

    heights = world.heights(np.arange(len(days)), LATITUDES, LONGITUDES)
    write("analysis.nc", heights, {"time": days, "latitude": LATITUDES, "longitude": LONGITUDES})
    rows = "".join(f"{day},{wind:.2f}\n" for day, wind in zip(days, world.wind(), strict=True))
    (folder / "spv.csv").write_text(f"date,value\n{rows}")
    past = is_sample_day(days) & (season(days) == 0) & (days < np.datetime64("2024-07-01"))
    write_runs("past/all.nc", days[past], 5)
    for start in {*PUBLISHED, *PREVIEWED[1:]}:
        write_runs(f"live/{start}.nc", np.array([start], "datetime64[D]"), 9)

"""What trajectories cost a training, a bulletin, a back-test and a reader, on the real record.

It also scores their daily probabilities against a simulated ensemble's raw members.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import timed
from postproc.cases.table import build_cases
from postproc.model.forecast import forecast
from postproc.names import week_leads
from postproc.trajectories.generation import PathModel
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.trajectory_file import encode_trajectories
from tasks.bulletin.views.forecasting import with_views
from tasks.releases.paths import load_paths
from tests.trajectories.example import classic_agreement
from tests.trajectories.trial import Trial
from tests.worlds import deploy, fill_and_train, real_settings

UNTIL, START = date(2009, 6, 30), date(2010, 1, 4)
MAX_SECONDS, MAX_MEGABYTES, MAX_IMPORT_SECONDS = 1.0, 1.5, 2.0
VIEWS = {"trajectories", "days", "periods", "spells"}


@contextmanager
def cpu_seconds(found: dict, name: str) -> Iterator[None]:
    began = time.process_time()
    yield
    found[name] = round(time.process_time() - began, 3)


def import_seconds(module: str) -> float:
    code = f"import time, {module}; print(time.process_time())"
    runs = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(3))
    return round(min(map(float, runs)), 2)


def measure(folder: Path) -> dict:
    service = deploy(folder, f'{real_settings()}[training]\nmethods = ["regression"]')
    fill_and_train(service, UNTIL)
    forecaster = Forecaster(service.settings, service.store, [START])
    release, inputs = forecaster.load(START)
    bulletin = forecaster.draft(START, preview=True).bulletin
    case = build_cases(inputs, np.array([START], "datetime64[D]"), release.model.basis)
    table = forecast(release.model, case)

    found: dict = {}
    with cpu_seconds(found, "fit_seconds"):
        PathModel.fit(inputs, release.model.basis, case)
    with cpu_seconds(found, "bulletin_seconds"):
        trajectories = load_paths(release, inputs).trajectories(case, table)
        bulletin = with_views(service.settings, bulletin, trajectories)
        size = len(encode_trajectories(bulletin, trajectories))
    found["bulletin_megabytes"] = (size + len(bulletin.model_dump_json(include=VIEWS))) / 1e6
    for name, last in {"six_months": "2010-06-30", "three_years": "2012-12-31"}.items():
        span = "--from", "2010-01-01", "--through", last
        files = "--out", "hindcast.csv", "--trajectories", "paths.nc"
        found[f"hindcast_{name}"] = timed(folder, "hindcast", *span, *files, seconds=300)
    found["import_seconds"] = {name: import_seconds(name) for name in ("regimecast", "xarray")}
    found["classic_agreement"] = round(classic_agreement(trajectories.classifier, inputs.index), 3)
    found["met"] = (
        found["bulletin_seconds"] < MAX_SECONDS
        and found["bulletin_megabytes"] < MAX_MEGABYTES
        and found["import_seconds"]["regimecast"] < MAX_IMPORT_SECONDS
    )
    return found


def simulated_skill() -> dict:
    trial = Trial(trained_years=20, scored_years=20)
    weeks = {f"week_{week}": trial.daily_scores(week_leads(week)) for week in (1, 2, 3, 4)}
    spells = trial.tables["spell_scores"][
        ["spell", "days", "forecast", "observed", "excess_low", "excess_high"]
    ]
    return weeks | {"spells": spells.round(3).to_dict("records")}


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(scratch)) | {"simulated": simulated_skill()}, indent=2))

"""A small simulated world that follows a clock which the tests move."""

import os
import shutil
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

from flows.service import Service
from tasks.base import clock
from tasks.operation.retraining import note_training, training_triggers
from tests.worlds import deploy, fill_and_train

SETTINGS = """
[analysis]
source = "simulated"
[ensemble]
source = "simulated"
[simulation]
first_day = 2016-06-01
reforecast_years = 7
members = 11
[training]
folds = 3
methods = ["markov", "ensemble", "calibrated_ensemble"]
[schedule]
retry_minutes = 240
"""
STARTS = [date(2024, 7, 1) + timedelta(7 * (n // 2) + 3 * (n % 2)) for n in range(104)]
HOUR = timedelta(hours=1)


def issue_time(start):
    return datetime(start.year, start.month, start.day, 6, tzinfo=UTC) + timedelta(2)


class Clock:
    def __init__(self, moment):
        self.moment = moment

    def sleep(self, seconds):
        self.moment += timedelta(seconds=seconds)


@contextmanager
def clock_at(moment):
    fake = Clock(moment)
    with patch.object(clock, "now", lambda: fake.moment), patch.object(clock, "sleep", fake.sleep):
        yield fake


def build(folder, settings=SETTINGS):
    """Filled and trained at the first start's issue time, with nothing published."""
    with clock_at(issue_time(STARTS[0])):
        service = deploy(folder, settings)
        fill_and_train(service, None)
        note_training(service.store, training_triggers(service.settings, service.store))


def twin(folder, destination):
    """A copy that shares its files, which is safe since a store replaces them whole."""
    shutil.copytree(
        folder / "store",
        destination / "store",
        copy_function=os.link,
        ignore=shutil.ignore_patterns(".lock"),
    )
    return deploy(destination, (folder / "regimecast.toml").read_text())


def in_bucket(folder, destination, endpoint, address):
    """A copy whose store is in a bucket."""
    source = Service.open(folder / "regimecast.toml").store
    s3 = f'[s3]\nendpoint = "{endpoint}"\nattempts = 1\n'
    settings = (folder / "regimecast.toml").read_text()
    service = deploy(destination, f'store = "{address}"\n{settings}{s3}')
    for key in source.keys(""):
        if not key.startswith("."):
            service.store.write(key, source.read(key))
    return service


@contextmanager
def without_prefect():
    """Let a flow's own code (`flow.fn`) run as a deployment's would, with no server.

    Yields the run's stand-in: its scheduled time, the jobs it has asked for, and those paused.
    """
    never = datetime.max.replace(tzinfo=UTC)
    run = SimpleNamespace(scheduled_start_time=never, asked=[], paused=[])
    with (
        patch("flows.runs.scheduled_time", lambda: run.scheduled_start_time),
        patch("flows.orchestration.start_unless_running", lambda job, name: run.asked.append(job)),
        patch("flows.orchestration.paused_jobs", lambda name: run.paused),
    ):
        yield run

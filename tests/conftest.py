"""Keeps the suite on loopback, with dummy credentials and no telemetry."""

import atexit
import importlib
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Without cached bytecode, each Python that a test starts takes several seconds longer.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

GUARD = Path(__file__).parent / "guard"
SCRATCH = Path(tempfile.mkdtemp(prefix="regimecast-tests-"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
ATTEMPTS = SCRATCH / "outside-connections"

for name in list(os.environ):
    inherited = ("REGIMECAST_", "PREFECT_", "AWS_", "SENTRY_", "CDSAPI_", "ECDS_", "ECMWF_")
    if name.startswith(inherited):
        del os.environ[name]
for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
os.environ.update(
    OUTSIDE_CONNECTIONS=str(ATTEMPTS),
    PYTHONPATH=str(GUARD),
    PREFECT_HOME=str(SCRATCH / "prefect"),
    AWS_ACCESS_KEY_ID="dummy-access-key",
    AWS_SECRET_ACCESS_KEY="dummy-secret-key",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    # Two test workers share two cores.
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
)
runpy.run_path(str(GUARD / "sitecustomize.py"))

importlib.import_module("flows")  # turns Prefect's telemetry off

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest_plugins = ["tests.browser", "tests.commands", "tests.worlds"]

# Slowest first. A worker takes a whole file at a time, so a slow one near the end would leave the
# other worker idle. `pytest --durations 30` shows what belongs here.
SLOW_FILES = (
    "operation/test_soak.py",
    "operation/test_serve.py",
    "cycle/test_installed.py",
    "cycle/test_main_job.py",
    "upgrade/test_old_stores.py",
    "operation/test_runs.py",
    "site/test_browser.py",
    "skill/test_evaluate.py",
    "studies/test_archive.py",
    "skill/test_simulated_skill.py",
    "site/test_updating.py",
)


def pytest_collection_modifyitems(items):
    rank = {Path(__file__).parent / name: place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: rank.get(item.path, len(rank)))


@pytest.fixture(autouse=True)
def outside_connections():
    yield ATTEMPTS
    if ATTEMPTS.exists():
        attempts = ATTEMPTS.read_text()
        ATTEMPTS.unlink()
        pytest.fail(f"Something tried to leave loopback:\n{attempts}")

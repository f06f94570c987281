"""`regimecast study windows` on the real record, as a user runs it: Prefect's start included."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from tasks.service import Service
from tasks.sources import read_local_sources

TARGET_SECONDS = 60.0
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SETTINGS = f"""
store = "store"
analysis = {{ source = "files", files = ["{DATA}/record/z500.nc"] }}
ensemble = {{ source = "none" }}
regimes = {{ patterns = "{DATA}/record/patterns.nc" }}
drivers = {{ mjo = "{DATA}/drivers/romi.cpcolr.1x.txt", spv = "{DATA}/record/spv.csv" }}
"""


def measure() -> dict[str, float | bool]:
    """From a filled archive with no release, so the index definition is fitted too."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "regimecast.toml").write_text(SETTINGS)
        read_local_sources(Service.open(folder / "regimecast.toml"))
        command = [sys.executable, "-m", "flows", "study", "windows", "--out", "windows"]
        environment = os.environ | {"PREFECT_HOME": str(folder / "prefect")}
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        rows = len(pd.read_csv(folder / "windows" / "windows.csv"))
    met = seconds <= TARGET_SECONDS
    return {"seconds": seconds, "target_seconds": TARGET_SECONDS, "rows": rows, "met": met}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

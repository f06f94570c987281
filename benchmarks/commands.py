"""The main job's commands. The demo is a first run: it also creates Prefect's database."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import real_archive, timed


def measure() -> dict:
    with real_archive() as folder:
        found = {
            "help": timed(folder, "--help", seconds=0.5),
            "train": timed(folder, "train", seconds=600, megabytes=2000),
            "issue": timed(folder, "issue", seconds=30),
        }
    with TemporaryDirectory() as name:
        return found | {"demo": timed(Path(name), "demo", seconds=180)}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

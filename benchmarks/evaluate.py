"""`regimecast evaluate` on the real record. Its tables and report are kept in build/evaluation."""

import json
from pathlib import Path

from benchmarks.timing import real_archive, timed


def measure() -> dict:
    out = Path("build/evaluation").absolute()
    with real_archive() as folder:
        return timed(folder, "evaluate", "--out", str(out), seconds=1800)


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

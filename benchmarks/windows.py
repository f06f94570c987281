"""`regimecast study windows` on the real record, with no release, so the index is fitted too."""

import json

from benchmarks.timing import real_archive, timed


def measure() -> dict:
    with real_archive() as folder:
        return timed(folder, "study", "windows", "--out", "windows", seconds=60)


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

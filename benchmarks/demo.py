"""The demo from nothing, and then the last release's."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import beside, last_release


def measure(scratch: Path) -> dict:
    folders = {None: scratch / "ours", last_release(scratch): scratch / "theirs"}
    for folder in folders.values():
        folder.mkdir()
    return beside("demo", folders, turns=1)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        print(json.dumps(measure(Path(name)), indent=2))

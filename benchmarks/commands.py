"""The main job's commands, taking turns with those of the last release from git's history."""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import real_archive, timed
from tests.upgrade.old_stores import CHECKOUT, COMMITS

# The most that each command may take, as a share of the last release's time.
LIMITS = {"train": 1.3, "issue": 1.0, "issue --preview": 1.0, "demo": 0.6}


def beside(command: str, folders: dict[Path | None, Path], turns: int) -> dict:
    """The quickest run with each version, and the ratio of the two times."""
    runs: dict[Path | None, list[dict]] = {code: [] for code in folders}
    for _ in range(turns):
        for code, folder in folders.items():
            # So that each `issue` has its bulletin to forecast, publish and draw.
            for published in ("public", "site", "members"):
                shutil.rmtree(folder / "store" / published, ignore_errors=True)
            runs[code].append(timed(folder, *command.split(), code=code))
    ours, old = (min(side, key=lambda run: run["seconds"]) for side in runs.values())
    ratio = ours["seconds"] / old["seconds"]
    return ours | {"last_release": old, "ratio": round(ratio, 2), "met": ratio <= LIMITS[command]}


def last_release(scratch: Path) -> Path:
    """A folder with its code."""
    (old := scratch / "last release").mkdir()
    archive = subprocess.check_output(["git", "archive", COMMITS["0.2"]], cwd=CHECKOUT)
    subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)
    return old


def measure(scratch: Path) -> dict:
    old = last_release(scratch)
    with real_archive() as folder, real_archive(old) as old_folder:
        folders = {None: folder, old: old_folder}
        found = {"help": timed(folder, "--help", seconds=0.5)}
        found["train"] = beside("train", folders, turns=1)
        found["preview"] = beside("issue --preview", folders, turns=3)
        # The first turn also creates Prefect's database.
        found["issue"] = beside("issue", folders, turns=3)
    return found


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        print(json.dumps(measure(Path(name)), indent=2))

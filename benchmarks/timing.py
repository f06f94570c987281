"""Time a command as a user runs it, Prefect's start included."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.worlds import real_settings

PROGRAM = Path(sys.executable).with_name("regimecast")


def timed(folder: Path, *arguments: str, seconds: float, megabytes: float | None = None) -> dict:
    """Its time, and the peak memory of it and its Prefect server together, beside the limits."""
    inherited = {
        k: v for k, v in os.environ.items() if not k.startswith(("REGIMECAST_", "PREFECT_"))
    }
    environment = inherited | {"PREFECT_HOME": str(folder / "prefect")}
    began, peak = time.perf_counter(), 0.0
    with psutil.Popen([PROGRAM, *arguments], cwd=folder, env=environment, stdout=sys.stderr) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                family = [run, *run.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family) / 1e6)
                run.wait(0.25)
    took = time.perf_counter() - began
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, arguments)
    return {
        "seconds": round(took, 2),
        "megabytes": round(peak),
        "met": took <= seconds and peak <= (megabytes or peak),
    }


@contextmanager
def real_archive() -> Iterator[Path]:
    """A folder whose store holds the real record, with default settings and no release."""
    with TemporaryDirectory() as name:
        (Path(name) / "regimecast.toml").write_text(real_settings())
        timed(Path(name), "bootstrap", seconds=float("inf"))
        yield Path(name)

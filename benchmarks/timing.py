"""Time a command as a user runs it, Prefect's start included."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.worlds import real_settings


def timed(
    folder: Path, *arguments: str, seconds: float | None = None, code: Path | None = None
) -> dict:
    """Its time, and the peak memory of it and its Prefect server together.

    Args:
        seconds: A limit. The result then says whether it was `met`.
        code: A folder with another version of regimecast, to be run in place of this one.
    """
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("REGIMECAST_", "PREFECT_", "PYTHONDONTWRITEBYTECODE"))
    }
    environment = inherited | {"PREFECT_HOME": str(folder / "prefect")}
    if code:
        paths = filter(None, [str(code), os.environ.get("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(paths)
    command = [sys.executable, "-m", "flows", *arguments]
    cpu_before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    began, peak = time.perf_counter(), 0.0
    with psutil.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as run:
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
        "cpu_seconds": round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before, 2),
        "megabytes": round(peak),
    } | ({} if seconds is None else {"met": took <= seconds})


@contextmanager
def real_archive(code: Path | None = None) -> Iterator[Path]:
    """A folder whose store holds the real record, with default settings and no release."""
    with TemporaryDirectory() as name:
        (Path(name) / "regimecast.toml").write_text(real_settings())
        timed(Path(name), "bootstrap", code=code)
        yield Path(name)

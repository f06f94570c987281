"""What fifty impact series of thirty years add to a cycle, in seconds of CPU, and to a bulletin.

The series are simulated, and the regimes are the real record's.
"""

import json
import time
import tracemalloc
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from flows.service import Service
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish
from tasks.site import update_site
from tasks.verification.verify import verify
from tests.worlds import copy_of, deploy, fill_and_train, real_settings

SERIES, LIMIT_SECONDS, LIMIT_MB = 50, 10, 15
CYCLES = {
    "first of the month": date(2010, 2, 8),
    "after new values in every file": date(2010, 2, 15),
    "with unchanged files": date(2010, 2, 22),
}


def _cycle(service: Service, start: date) -> float:
    settings, store, began = service.settings, service.store, time.process_time()
    draft = Forecaster(settings, store, [start]).draft(start)
    publish(store, draft.bulletin, draft.members)
    verified, faults = verify(settings, store, start - timedelta(4))
    faults += update_site(settings, store, [start, *verified])
    if faults or len(draft.bulletin.impacts) != len(settings.impacts):
        raise RuntimeError(f"The cycle is incomplete: {faults} {draft.bulletin.notes}")
    return time.process_time() - began


def _cycles(trained: Path, folder: Path, files: dict[str, list[str]]) -> np.ndarray:
    """Each cycle's time, with these columns in each file."""
    copy_of(trained, folder)
    tables = "".join(
        f'[[impacts]]\nname = "{column}"\nfile = "{file}"\ncolumn = "{column}"\n'
        for file, columns in files.items()
        for column in columns
    )
    service = deploy(folder, (folder / "regimecast.toml").read_text() + tables)
    days = pd.date_range("1980-02-01", "2010-02-20", name="date")
    noise = np.random.default_rng(0).standard_normal((len(days), SERIES))
    values = pd.DataFrame(lfilter([1], [1, -0.7], noise, axis=0), days).add_prefix("s").round(2)
    seconds = []
    for start, last_day in zip(CYCLES.values(), ("2010-02-06", "2010-02-20", None), strict=True):
        for file, columns in files.items() if last_day else ():
            values.loc[:last_day, columns].to_csv(folder / file)
        seconds.append(_cycle(service, start))
    return np.array(seconds)


def _megabytes(folder: Path) -> float:
    """Of the first bulletin's files and its page."""
    first = str(next(iter(CYCLES.values())))
    files = (path for path in (folder / "store/public").rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files if first in str(path)) / 1e6


def _peak_megabytes(folder: Path) -> float:
    """The memory that a draft takes."""
    service, start = deploy(folder, (folder / "regimecast.toml").read_text()), date(2010, 2, 25)
    tracemalloc.start()
    Forecaster(service.settings, service.store, [start]).draft(start, preview=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure() -> dict:
    names = [f"s{number}" for number in range(SERIES)]
    layouts = {
        "one file": {"all.csv": names},
        "a file each": {f"{n}.csv": [n] for n in names},
        "half as many, a file each": {f"{n}.csv": [n] for n in names[: SERIES // 2]},
    }
    with TemporaryDirectory() as name:
        trained = Path(name, "trained")
        settings = f'{real_settings()}[training]\nmethods = ["regression"]\n'
        fill_and_train(deploy(trained, settings), date(2009, 6, 30))
        # The first run pays for the imports.
        plain = [_cycles(trained, Path(name, f"plain-{run}"), {}) for run in range(2)][-1]
        found: dict = {}
        for layout, files in layouts.items():
            added = (_cycles(trained, Path(name, layout), files) - plain).round(1).tolist()
            size, memory = (
                round(of(Path(name, layout)) - of(Path(name, "plain-1")), 1)
                for of in (_megabytes, _peak_megabytes)
            )
            found[layout] = dict(zip(CYCLES, added, strict=True)) | {
                "MB in a bulletin": size,
                "MB of memory": memory,
                "met": max(added) < LIMIT_SECONDS and size < LIMIT_MB,
            }
    return found


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

"""What ten times the archive costs, from GRIB files to the inputs that cases are built from.

That covers checking and admitting each file, reducing it and loading the lot. The fields are
smooth noise on the providers' grid. Each size runs in a fresh process: its time is processor time
after the imports, and its memory is the whole process's peak.
"""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from benchmarks.grib import any_definition, peak_mb, smooth_heights
from flows.service import Service
from postproc.cases.inputs import RUN_LEADS
from tasks.archive.loading import load_inputs
from tasks.sources import read_local_sources
from tasks.sources.ecmwf.calendars import days_between, hindcast_dates
from tests import gribs
from tests.standins.weather import encode

FACTOR, TIME_TARGET, MEMORY_TARGET = 10, 11.0, 1.5
# The small archive: years of analyses, and one reforecast set of this size.
ANALYSIS_YEARS, HINDCAST_YEARS, MEMBERS = 4, 8, 11
SETTINGS = """
store = "store"
analysis = {{ source = "files", files = "../era5-{parts}.grib" }}
ensemble = {{ source = "files", reforecasts = "../set-{parts}.grib" }}
"""


def write_part(folder: Path, part: int) -> None:
    random = np.random.default_rng(part)
    year = 1980 + ANALYSIS_YEARS * part
    days = days_between(date(year, 1, 1), date(year + ANALYSIS_YEARS - 1, 12, 31))
    fields = [(gribs.dated(day), smooth_heights(random)) for day in days]
    analyses = encode(gribs.era5(0, days[0], name="gh"), gribs.BOX, fields)
    (folder / f"era5-{part}.grib").write_bytes(b"".join(analyses))

    set_date = date(2020, 1, 1 + 2 * part)
    starts = hindcast_dates(set_date, HINDCAST_YEARS)
    fields = [
        (gribs.stepped(start, 24 * lead, member), smooth_heights(random))
        for start, member, lead in product(starts, range(MEMBERS), range(RUN_LEADS))
    ]
    runs = encode(gribs.reforecast(0, starts[0], 0, 1, set_date=set_date), gribs.BOX, fields)
    (folder / f"set-{part}.grib").write_bytes(b"".join(runs))


def cost(folder: Path, parts: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    xr.DataArray([0.0], {"x": [0]}).sel(x=[0])  # xarray imports dask on first use
    with TemporaryDirectory(dir=folder) as own:
        config = Path(own) / "regimecast.toml"
        config.write_text(SETTINGS.format(parts=f"[0-{parts - 1}]"))
        service, definition = Service.open(config), any_definition()
        began = time.process_time()
        read_local_sources(service.settings, service.store)
        inputs = load_inputs(service.settings, service.store, definition)
        seconds = time.process_time() - began
    if (len(inputs.days) // 365, len(inputs.runs)) != (
        parts * ANALYSIS_YEARS,
        parts * HINDCAST_YEARS,
    ):
        raise RuntimeError("not all of the archive was loaded")
    return seconds, peak_mb()


def measure() -> dict[str, float | bool]:
    with (
        TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for part in range(FACTOR):
            write_part(Path(name), part)
        # The small one runs on either side of the large one, in case the machine's speed drifts.
        before, large, after = (pool.submit(cost, Path(name), n).result() for n in (1, FACTOR, 1))
    small = np.mean([before, after], axis=0).tolist()
    time_ratio, memory_ratio = large[0] / small[0], large[1] / small[1]
    return {
        "time_ratio": time_ratio,
        "time_target": TIME_TARGET,
        "memory_ratio": memory_ratio,
        "memory_target": MEMORY_TARGET,
        "small_seconds": small[0],
        "large_seconds": large[0],
        "small_peak_mb": small[1],
        "large_peak_mb": large[1],
        "met": time_ratio <= TIME_TARGET and memory_ratio <= MEMORY_TARGET,
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

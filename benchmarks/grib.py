"""From one ensemble forecast in GRIB to the regime index: our reader against cfgrib with xarray.

Both sides start from the same file and end with the same `Definition` calls. Each runs on one core
in a fresh process, in turns, and its CPU time is taken after its imports; the best round counts.
ecCodes decoding every message, and doing nothing else, is the limit for what is left to it.
"""

import json
import re
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import eccodes
import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.index import AREA, REDUCED, Definition
from tasks.readers.fields import read_fields
from tasks.readers.variables import HEIGHT
from tests import gribs

# Each packing that a provider sends, with its ecCodes name and our target ratio.
PACKINGS = {
    "simple": ("grid_simple", 15.0),
    "complex": ("grid_complex_spatial_differencing", 2.0),
    "ccsds": ("grid_ccsds", 2.0),
}
TARGET_MB = 500
MEMBERS, STEPS, ROUNDS = 101, 47, 2
START = np.datetime64("2026-01-05")
DAYS = START + np.arange(STEPS)


def smooth_heights(random: np.random.Generator) -> np.ndarray:
    """A field on the regime box that packs as real ones do, and passes the reader's checks."""
    latitudes, longitudes = gribs.BOX
    climate = 5200 + 600 * np.cos(np.deg2rad(latitudes))[:, None]
    noise = random.normal(0, 1000, (len(latitudes), len(longitudes)))
    return climate + gaussian_filter(noise, 5)


def write_forecast(path: Path, packing: str) -> None:
    """The regime box at 1.5 degrees in 16 bits."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for step in range(STEPS):
            for member in range(MEMBERS):
                heights = smooth_heights(random)
                file.write(gribs.forecast(heights, START, 24 * step, member, packingType=packing))


def any_definition() -> Definition:
    shape, regimes = (LATITUDES.size, LONGITUDES.size), len(REGIMES)
    return Definition(
        patterns=np.random.default_rng(1).normal(size=(regimes, *shape)),
        baseline=np.full((366, *shape), 5500.0),
        norm=np.full(366, 80.0),
        mean=np.zeros(regimes),
        std=np.full(regimes, 0.02),
        origin="file",
        first_day=START,
        last_day=START,
        name_correlation=np.ones(regimes),
        area=AREA,
    )


def ours(path: Path, definition: Definition) -> np.ndarray:
    reduced = np.full((MEMBERS, STEPS, REDUCED), np.nan, dtype=np.float32)
    for batch in read_fields(HEIGHT, path):
        leads = batch["lead_hours"].values // 24
        days = batch["start"].values.astype("datetime64[D]") + leads
        reduced[batch["member"].values, leads] = definition.reduce(batch["height"].values, days)
    return definition.index(reduced, DAYS)


def peer(path: Path, definition: Definition) -> np.ndarray:
    options = {"indexpath": "", "ignore_keys": ["dataType"]}
    with xr.open_dataset(path, engine="cfgrib", backend_kwargs=options) as dataset:
        # Loading first is cfgrib's faster way to a subset.
        field = dataset["gh"].load()
    field = field.assign_coords(longitude=(field["longitude"] + 180) % 360 - 180)
    field = field.sel(latitude=LATITUDES, longitude=LONGITUDES).transpose("number", "step", ...)
    heights = field.values.reshape(MEMBERS * STEPS, LATITUDES.size, LONGITUDES.size)
    reduced = definition.reduce(heights, np.tile(DAYS, MEMBERS))
    return definition.index(reduced.reshape(MEMBERS, STEPS, REDUCED), DAYS)


def bare_eccodes(path: Path, _definition: Definition) -> None:
    with path.open("rb") as file:
        while handle := eccodes.codes_grib_new_from_file(file):
            eccodes.codes_get_values(handle)
            eccodes.codes_release(handle)


SIDES = {"ours": ours, "peer": peer, "eccodes": bare_eccodes}


def peak_mb() -> float:
    # On Linux, getrusage would report the parent's peak if that was higher.
    if sys.platform == "linux":
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def timed(side: str, path: Path) -> tuple[float, float, np.ndarray | None]:
    if side == "peer":
        xr.backends.list_engines()  # imports cfgrib
    xr.DataArray([0.0], {"x": [0]}).sel(x=[0])  # xarray imports dask on first use
    definition = any_definition()
    threadpool_limits(1)
    began = time.process_time()
    index = SIDES[side](path, definition)
    return time.process_time() - began, peak_mb(), index


def measure_packing(packing: str, target: float) -> dict[str, float | bool]:
    runs: dict[str, list[tuple]] = {side: [] for side in SIDES}
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "forecast.grib2"
        write_forecast(path, packing)
        for side in [*runs] * ROUNDS:
            runs[side].append(pool.submit(timed, side, path).result())
    seconds = {side: min(run[0] for run in runs[side]) for side in runs}
    our_index, peer_index = runs["ours"][0][2], runs["peer"][0][2]
    if not np.array_equal(np.isnan(our_index), np.isnan(peer_index)):
        raise RuntimeError("the two sides disagree on which days have an index")
    ratio, peak = seconds["peer"] / seconds["ours"], max(run[1] for run in runs["ours"])
    difference = float(np.nanmax(abs(our_index - peer_index)))
    return {
        "ratio": ratio,
        "target": target,
        "eccodes_ratio": seconds["peer"] / seconds["eccodes"],
        "ours_seconds": seconds["ours"],
        "peer_seconds": seconds["peer"],
        "eccodes_seconds": seconds["eccodes"],
        "peak_mb": peak,
        "target_mb": TARGET_MB,
        "largest_difference": difference,
        "met": ratio >= target and peak <= TARGET_MB and difference < 1e-3,
    }


def measure() -> dict:
    """The figures of simple packing, with those of the others under `other_packings`."""
    figures = {name: measure_packing(*packing) for name, packing in PACKINGS.items()}
    return figures.pop("simple") | {"other_packings": figures}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

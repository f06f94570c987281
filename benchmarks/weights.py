"""Leave-one-out member weights at the paper's settings: 24 members and 33 years at each point.

Run as `python -m benchmarks.weights [POINTS]`; the targets are for 500 points.
"""

import json
import resource
import sys
import time
from functools import partial

import numpy as np
import xarray as xr

from postproc.learning.exact_weights import exact_weights
from postproc.learning.genetic import PAPER, evolve_weights
from postproc.studies.hindcasts import samples
from postproc.studies.weights import held_out

TARGET_SECONDS, TARGET_MEGABYTES = 900.0, 2000.0
POINTS, MEMBERS, YEARS = 500, 24, 33


def simulated_hindcast(points: int) -> xr.Dataset:
    """Members whose noise differs in a lasting way, so that weights have something to find."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(YEARS, 1, points))
    sizes = np.geomspace(0.3, 5, MEMBERS)[:, None, None]
    forecast = signal[:, None] + sizes * rng.normal(size=(YEARS, MEMBERS, 1, points))
    return xr.Dataset(
        {
            "forecast": (("start", "member", "period", "series"), forecast),
            "observed": (("start", "period", "series"), signal + rng.normal(0, 0.3, signal.shape)),
        },
        {"start": xr.date_range("1983-05-01", periods=YEARS, freq="YS-MAY"), "period": ["June"]},
    )


def measure(points: int = POINTS) -> dict[str, float | bool]:
    """Time the genetic algorithm after compilation, and the exact solver on the same folds."""
    ((_, sample),) = samples(simulated_hindcast(points))
    genetic = partial(evolve_weights, settings=PAPER)
    genetic(np.eye(2))
    found: dict[str, float] = {"points": points, "searches": points * YEARS}
    for prefix, solve in (("", genetic), ("exact_", exact_weights)):
        start = time.perf_counter()
        weighted, plain, observed = held_out(sample, np.arange(YEARS), solve)
        found[f"{prefix}seconds"] = time.perf_counter() - start
        errors = [((forecast - observed) ** 2).mean() for forecast in (weighted, plain)]
        found[f"{prefix}gain"] = float(1 - errors[0] / errors[1])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    within = found["seconds"] <= TARGET_SECONDS and megabytes <= TARGET_MEGABYTES
    return found | {
        "target_seconds": TARGET_SECONDS,
        "peak_megabytes": megabytes,
        "target_megabytes": TARGET_MEGABYTES,
        "met": points >= POINTS and within,
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(int, sys.argv[1:])), indent=2))

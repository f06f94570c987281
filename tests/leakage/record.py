"""A record of noise, which is all that a test of blindness needs."""

from dataclasses import replace

import numpy as np

from postproc.calendar import as_days
from postproc.cases.inputs import Inputs, Run
from postproc.regimes.grid import LATITUDES, LONGITUDES, cell_areas
from postproc.regimes.index import Definition
from postproc.regimes.patterns import templates
from tests.memory_world import series

DAYS = np.arange("1990-07-01", "1998-07-01", dtype="datetime64[D]")


def day(text):
    return np.datetime64(text, "D")


def run(start, value=0.0, *, reforecast=False, cycle="new", set_date="NaT"):
    """Two members that are `value` at every lead."""
    values = np.full((2, 47, 9), value, np.float32)
    return Run(day(start), values, cycle, reforecast, day(set_date), model="a")


def noise(seed=0):
    rng = np.random.default_rng(seed)
    definition = Definition(
        patterns=np.asarray(templates()),
        baseline=np.zeros((366, LATITUDES.size, LONGITUDES.size)),
        norm=np.ones(366),
        mean=np.zeros(7),
        std=np.ones(7),
        origin="file",
        first_day=DAYS[0],
        last_day=DAYS[0],
        name_correlation=np.ones(7),
        area=cell_areas().ravel(),
    )
    # Each day keeps much of the day before, as weather does.
    steps = rng.normal(size=(len(DAYS) + 9, 8))
    analysis = np.lib.stride_tricks.sliding_window_view(steps, 10, axis=0).sum(axis=-1) / 3
    drivers = {name: series(DAYS, rng.normal(size=len(DAYS))) for name in ("spv", "snow")}
    return Inputs(
        definition,
        DAYS,
        analysis.astype(np.float32),
        np.zeros(len(DAYS), dtype=bool),
        drivers,
        mean_height=series(DAYS, rng.normal(size=len(DAYS)) + np.arange(len(DAYS)) / 365),
    )


def other_after(inputs, last_day):
    """The same record up to a day, and another from the next day on."""
    other, kept = noise(1), day(last_day) >= DAYS
    return replace(
        inputs,
        analysis=np.where(kept[:, None], inputs.analysis, other.analysis),
        drivers={
            name: own.copy(data=np.where(kept, own, other.drivers[name]))
            for name, own in inputs.drivers.items()
        },
        mean_height=inputs.mean_height.copy(
            data=np.where(kept, inputs.mean_height, other.mean_height)
        ),
    )


def span(days):
    """The first and the last of these days, as text."""
    days = as_days(days)
    return str(days.min()), str(days.max())

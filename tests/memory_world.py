"""The simulated world as inputs, without files, for tests that need many years of it."""

from datetime import date

import numpy as np
import xarray as xr

from postproc.calendar import is_sample_day, season
from postproc.cases.inputs import RUN_LEADS, VORTEX, Inputs, Run
from postproc.regimes.fitting import fit_definition
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.patterns import templates
from tasks.sources.simulated.world import LEADS, World

FIRST_DAY = date(1980, 7, 1)


def series(days, values, index="table", cadence="daily"):
    dims = ("day", "component")[: values.ndim]
    about = {"index": index, "cadence": cadence, "causal": 1}
    return xr.DataArray(values, {"day": days.astype("datetime64[ns]")}, dims, attrs=about)


def world_inputs(years, *, seed=0, predictable=True, ensemble=True, trend=0):
    """With 11-member reforecasts twice a week from November to March."""
    last_day = date(FIRST_DAY.year + years, 6, 30)
    world = World(seed, FIRST_DAY, last_day, predictable=predictable, trend=trend)
    days = world.days
    heights = world.heights(np.arange(len(days)), LATITUDES, LONGITUDES)
    first_years = xr.DataArray(heights, {"day": days}, ("day", "latitude", "longitude"))[:3000]
    definition = fit_definition(first_years, patterns=templates())

    def run(start):
        fields, wind = world.run(np.array([start]), 11, LATITUDES, LONGITUDES)
        valid = np.tile(start + np.arange(LEADS), 11)
        values = np.full((11, RUN_LEADS, VORTEX + 1), np.nan, dtype=np.float32)
        reduced = definition.reduce(fields.reshape(len(valid), *heights.shape[1:]), valid)
        values[:, :LEADS, :VORTEX], values[:, :LEADS, VORTEX] = reduced.reshape(11, LEADS, -1), wind
        return Run(start, values, "simulated", reforecast=True)

    drivers = {
        "mjo": series(days, world.truth.mjo, "rmm"),
        "spv": series(days, world.wind()),
        "nao": series(days, world.unrelated_index()),
    }
    runs = tuple(map(run, days[is_sample_day(days) & (season(days) == 0) & ensemble]))
    analysis = definition.reduce(heights, days)
    preliminary, mean_height = (
        np.zeros(len(days), dtype=bool),
        series(days, definition.mean_height(heights, days)),
    )
    return Inputs(definition, days, analysis, preliminary, drivers, runs, mean_height=mean_height)

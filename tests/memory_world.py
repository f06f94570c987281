"""The simulated world as inputs, without files, for tests that need many years of it."""

from datetime import date

import numpy as np
import xarray as xr

from postproc.calendar import season
from postproc.cases.inputs import RUN_LEADS, VORTEX, Inputs, Run
from postproc.regimes.fitting import fit_definition
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.patterns import templates
from tasks.sources.simulated.world import SimulatedModel, World

FIRST_DAY = date(1980, 7, 1)
ONE_MODEL = {"ensemble": (SimulatedModel(), "Mon Thu")}


def series(days, values, index="table", cadence="daily"):
    dims = ("day", "component")[: values.ndim]
    about = {"index": index, "cadence": cadence, "causal": 1}
    return xr.DataArray(values, {"day": days.astype("datetime64[ns]")}, dims, attrs=about)


def world_inputs(
    years,
    *,
    seed=0,
    predictable=True,
    ensemble=True,
    trend=0,
    models=ONE_MODEL,
    first_run=FIRST_DAY,
):
    """With 11-member reforecasts from November to March, of each model on its weekdays."""
    last_day = date(FIRST_DAY.year + years, 6, 30)
    world = World(seed, FIRST_DAY, last_day, predictable=predictable, trend=trend)
    days = world.days
    heights = world.heights(np.arange(len(days)), LATITUDES, LONGITUDES)
    first_years = xr.DataArray(heights, {"day": days}, ("day", "latitude", "longitude"))[:3000]
    definition = fit_definition(first_years, patterns=templates())

    def run(start, name, model):
        leads = model.last_lead + 1
        fields, wind = world.run(np.array([start]), 11, LATITUDES, LONGITUDES, model)
        valid = np.tile(start + np.arange(leads), 11)
        values = np.full((11, RUN_LEADS, VORTEX + 1), np.nan, dtype=np.float32)
        reduced = definition.reduce(fields.reshape(len(valid), *heights.shape[1:]), valid)
        values[:, :leads, :VORTEX], values[:, :leads, VORTEX] = reduced.reshape(11, leads, -1), wind
        return Run(start, values, "simulated", reforecast=True, model=name)

    drivers = {
        "mjo": series(days, world.truth.mjo, "rmm"),
        "spv": series(days, world.wind()),
        "nao": series(days, world.unrelated_index()),
    }
    runs = tuple(
        run(start, name, model)
        for name, (model, weekdays) in models.items()
        for start in days[np.is_busday(days, weekdays) & (season(days) == 0) & ensemble]
        if start >= first_run
    )
    analysis = definition.reduce(heights, days)
    preliminary, mean_height = (
        np.zeros(len(days), dtype=bool),
        series(days, definition.mean_height(heights, days)),
    )
    return Inputs(definition, days, analysis, preliminary, drivers, runs, mean_height=mean_height)

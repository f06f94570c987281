"""Two series on the simulated world's ground, made from its height field and some noise."""

from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd

from tasks.base import clock
from tasks.base.settings.site import ImpactSettings
from tasks.base.settings.sources import SimulationSettings
from tasks.sources.simulated.world import World

TEMPERATURE = ImpactSettings(
    name="Simulated temperature", file="simulated", unit="°C", low="cold", high="warm"
)
WIND = ImpactSettings(
    name="Simulated wind power", file="simulated", unit="GW", low="calm", high="windy"
)
SIMULATED_IMPACTS = (TEMPERATURE, WIND)


def simulated_series(simulation: SimulationSettings, impact: ImpactSettings) -> pd.Series:
    """The values by day, for as long as the simulated world has run."""
    return _ground(simulation, simulation.last_day or clock.now().date())[impact.name]


@lru_cache(maxsize=1)
def _ground(simulation: SimulationSettings, last_day: date) -> pd.DataFrame:
    world = World(
        simulation.seed, simulation.first_day, last_day, predictable=simulation.predictable
    )
    every_day = np.ones(len(world.days), dtype=bool)
    heights = world.heights(every_day, np.array([45.0, 62.0]), np.array([-30.0, 5.0]))
    atlantic_westerly, north_sea_westerly = (heights[:, 0] - heights[:, 1]).T
    noise = np.random.default_rng(simulation.seed).standard_normal((len(world.days), 2)).T
    temperature = 0.07 * (heights[:, 0, 1] - 5650) + 0.015 * atlantic_westerly + 6 + 2 * noise[0]
    wind = 18 * np.exp((north_sea_westerly - 170) / 250 + 0.3 * noise[1])
    columns = {TEMPERATURE.name: temperature, WIND.name: wind}
    return pd.DataFrame(columns, pd.DatetimeIndex(world.days)).round(2)

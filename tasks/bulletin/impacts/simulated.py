"""Two series on the simulated world's ground, made from its height field and some noise."""

from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd

from tasks.base import clock
from tasks.base.settings.site import TEMPERATURE, WIND, ImpactSettings
from tasks.base.settings.sources import SimulationSettings
from tasks.sources.simulated.world import SimulatedModel, World

# The temperature has an ensemble: a small one, which runs on Mondays.
SIMULATED_MODEL = "simulated"
MODEL, MEMBERS = SimulatedModel(stream=100, last_lead=21), 6
PLACES = np.array([45.0, 62.0]), np.array([-30.0, 5.0])
TEMPERATURE_NOISE = 2.0


def simulated_series(simulation: SimulationSettings, impact: ImpactSettings) -> pd.Series:
    """The values by day, for as long as the simulated world has run."""
    return _ground(simulation, simulation.last_day or clock.now().date())[impact.name]


def simulated_runs(simulation: SimulationSettings) -> tuple[np.ndarray, np.ndarray]:
    """The starts of the temperature's runs, and their values by start, member and lead."""
    return _runs(simulation, simulation.last_day or clock.now().date())


@lru_cache(maxsize=1)
def _world(simulation: SimulationSettings, last_day: date) -> World:
    return World(
        simulation.seed, simulation.first_day, last_day, predictable=simulation.predictable
    )


@lru_cache(maxsize=1)
def _runs(simulation: SimulationSettings, last_day: date) -> tuple[np.ndarray, np.ndarray]:
    world = _world(simulation, last_day)
    mondays = world.days[np.is_busday(world.days, weekmask="Mon")]
    heights, _ = world.run(mondays, MEMBERS, *PLACES, MODEL)
    noise = np.random.default_rng([simulation.seed, MODEL.stream]).standard_normal(
        heights.shape[:3]
    )
    return mondays, _temperature(heights, noise)


def _temperature(heights: np.ndarray, noise: np.ndarray) -> np.ndarray:
    atlantic_westerly = heights[..., 0, 0] - heights[..., 1, 0]
    mean = 0.07 * (heights[..., 0, 1] - 5650) + 0.015 * atlantic_westerly + 6
    return np.asarray(mean + TEMPERATURE_NOISE * noise)


@lru_cache(maxsize=1)
def _ground(simulation: SimulationSettings, last_day: date) -> pd.DataFrame:
    world = _world(simulation, last_day)
    every_day = np.ones(len(world.days), dtype=bool)
    heights = world.heights(every_day, *PLACES)
    north_sea_westerly = heights[:, 0, 1] - heights[:, 1, 1]
    noise = np.random.default_rng(simulation.seed).standard_normal((len(world.days), 2)).T
    temperature = _temperature(heights, noise[0])
    wind = 18 * np.exp((north_sea_westerly - 170) / 250 + 0.3 * noise[1])
    columns = {TEMPERATURE.name: temperature, WIND.name: wind}
    return pd.DataFrame(columns, pd.DatetimeIndex(world.days)).round(2)

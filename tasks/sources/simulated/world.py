"""The simulated atmosphere, and imperfect models of it.

Heights are a seasonal cycle plus seven regime patterns and some noise. The patterns' strengths
come from a persistent regime, fast weather, and three slow influences: the MJO, the vortex and an
ocean that only the models can see. A model feels the first two too weakly, drifts, has too
little spread, and makes errors that all its members share. All may warm: their heights
then rise everywhere by `trend` metres a year.
"""

from dataclasses import dataclass, fields
from datetime import date

import numpy as np

from postproc.calendar import DAY, calendar_day
from postproc.names import REGIMES
from postproc.regimes.patterns import bump, templates

COUNT = len(REGIMES)
NOISE_CENTRES = [(north, east) for north in (35, 52, 70) for east in (-70, -35, 0, 35)]
MJO_PERIOD, MJO_MEMORY, VORTEX_MEMORY, OCEAN_MEMORY = 45, 0.975, 0.98, 0.985
# What one unit of each influence adds to each pattern: a weak vortex favours Greenland blocking.
VORTEX_EFFECT = np.array([0, 0.10, 0.03, 0, 0, 0, -0.10])
MJO_EFFECT = np.array([[0, 0.02, 0, -0.04, 0, 0.06, -0.02], [0.03, -0.08, 0, 0, -0.03, 0, 0.08]])
OCEAN_EFFECT = 0.14
WEATHER_STD, REGIME_STRENGTH = 0.24, 0.9


@dataclass(frozen=True)
class SimulatedModel:
    """One model of the world. Models with different streams make independent errors."""

    stream: int = 0
    last_lead: int = 42
    error: float = 0.11  # shared by a run's members, in units of the patterns
    drift_metres: float = -25.0
    # The drivers' effect and the daily noise, as shares of the world's.
    coupling: float = 0.5
    spread: float = 0.8


DEFAULT_MODEL = SimulatedModel()


@dataclass(frozen=True)
class Atmosphere:
    """Every array leads with the same dimensions: days, or runs and members."""

    regime: np.ndarray
    weather: np.ndarray
    ocean: np.ndarray
    mjo: np.ndarray
    vortex: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Atmosphere":
        return Atmosphere(*(getattr(self, field.name)[rows] for field in fields(self)))


class World:
    def __init__(
        self, seed: int, first_day: date, last_day: date, *, predictable: bool, trend: float = 0
    ) -> None:
        self.seed, self.predictable, self.trend = seed, predictable, trend
        self.days = np.arange(np.datetime64(first_day), np.datetime64(last_day) + DAY)
        # Each kind of draw has its own stream, so a longer world begins like a shorter one.
        normal = self._random(0).standard_normal((len(self.days), 2 * COUNT + 3))
        uniform = self._random(1).random((len(self.days), 2))
        states = [
            Atmosphere(np.array(0), np.zeros(COUNT), np.zeros(COUNT), np.zeros(2), np.array(0.0))
        ]
        for draws in zip(normal, uniform, strict=True):
            states.append(self._step(states[-1], *draws))
        self.truth = _stack(states[1:], axis=0)
        self._noise = self._random(2).standard_normal((len(self.days), len(NOISE_CENTRES)))

    def heights(
        self, rows: np.ndarray, latitudes: np.ndarray, longitudes: np.ndarray
    ) -> np.ndarray:
        days = self.days[rows]
        strengths = self._strengths(self.truth[rows], days, coupling=1)
        return _heights(strengths, self._noise[rows], days, latitudes, longitudes) + self._rise(
            days
        )

    def wind(self) -> np.ndarray:
        return _wind(self.truth.vortex, self.days)

    def unrelated_index(self) -> np.ndarray:
        """A slow daily index that has no effect on anything."""
        shocks = self._random(3).standard_normal(len(self.days))
        return np.convolve(shocks, 0.99 ** np.arange(500))[: len(self.days)] * np.sqrt(1 - 0.99**2)

    def run(
        self,
        starts: np.ndarray,
        members: int,
        latitudes: np.ndarray,
        longitudes: np.ndarray,
        model: SimulatedModel = DEFAULT_MODEL,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The model's heights and vortex winds, by start, member and lead."""
        leads = model.last_lead + 1
        shape = (members, leads)
        streams = [self._random(4 + model.stream, start.item().toordinal()) for start in starts]
        normal = np.array([stream.standard_normal((*shape, 2 * COUNT + 3)) for stream in streams])
        uniform = np.array([stream.random((*shape, 2)) for stream in streams])
        noise = np.array(
            [stream.standard_normal((*shape, len(NOISE_CENTRES))) for stream in streams]
        )
        error = np.array([stream.standard_normal((1, 1, COUNT)) for stream in streams])

        rows = (starts - self.days[0]).astype(int)
        states = [self.truth[np.repeat(rows[:, None], members, axis=1)]]
        for lead in range(1, leads):
            states.append(
                self._step(states[-1], model.spread * normal[:, :, lead], uniform[:, :, lead])
            )
        path = _stack(states, axis=2)
        days = starts[:, None, None] + np.arange(leads)
        grown = 1 - np.exp(-np.arange(leads) / 10)[:, None]
        strengths = self._strengths(path, days, model.coupling) + model.error * error * grown
        drift = model.drift_metres * grown[..., None] * bump(60, -30, latitudes, longitudes)
        heights = _heights(strengths, noise, days, latitudes, longitudes) + self._rise(days)
        return heights + drift, _wind(path.vortex, days)

    def _rise(self, days: np.ndarray) -> np.ndarray:
        years = (days - self.days[0]) / DAY / 365.25
        return (self.trend * years).astype(np.float32)[..., None, None]

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def _step(self, state: Atmosphere, normal: np.ndarray, uniform: np.ndarray) -> Atmosphere:
        memory = 0.85 if self.predictable else 0.65
        turn = 2 * np.pi / MJO_PERIOD
        rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        return Atmosphere(
            np.where(uniform[..., 0] < memory, state.regime, (COUNT * uniform[..., 1]).astype(int)),
            _relax(state.weather, memory, normal[..., :COUNT]),
            _relax(state.ocean, OCEAN_MEMORY, normal[..., COUNT : 2 * COUNT]),
            _relax(state.mjo @ rotation, MJO_MEMORY, normal[..., -3:-1]),
            _relax(state.vortex, VORTEX_MEMORY, normal[..., -1]),
        )

    def _strengths(self, state: Atmosphere, days: np.ndarray, coupling: float) -> np.ndarray:
        unforced = REGIME_STRENGTH * np.eye(COUNT)[state.regime] + WEATHER_STD * state.weather
        if not self.predictable:
            return unforced
        drivers = state.vortex[..., None] * VORTEX_EFFECT + state.mjo @ MJO_EFFECT
        in_season = 0.8 + 0.7 * _winter(days)[..., None]
        return unforced + OCEAN_EFFECT * state.ocean + coupling * in_season * drivers


def _relax(value: np.ndarray, memory: float, shock: np.ndarray) -> np.ndarray:
    return memory * value + np.sqrt(1 - memory**2) * shock


def _stack(states: list[Atmosphere], axis: int) -> Atmosphere:
    return Atmosphere(
        *(np.stack([getattr(s, f.name) for s in states], axis) for f in fields(Atmosphere))
    )


def _winter(days: np.ndarray) -> np.ndarray:
    """1 in mid-January and -1 in mid-July."""
    return np.cos(2 * np.pi * (calendar_day(days) - 15) / 366)


def _wind(vortex: np.ndarray, days: np.ndarray) -> np.ndarray:
    return 12 + 22 * _winter(days) + (7 + 5 * _winter(days)) * vortex


def _heights(
    strengths: np.ndarray,
    noise: np.ndarray,
    days: np.ndarray,
    latitudes: np.ndarray,
    longitudes: np.ndarray,
) -> np.ndarray:
    northward = np.outer((latitudes - 30) / 60, np.ones(len(longitudes)))
    hills = [bump(north, east, latitudes, longitudes) for north, east in NOISE_CENTRES]
    shapes = np.array(
        [*templates(latitudes, longitudes), *hills, northward, np.ones_like(northward)]
    )
    winter = np.broadcast_to(_winter(days)[..., None], (*strengths.shape[:-1], 1))
    metres = 65 + 20 * winter
    sizes = [metres * strengths, 0.3 * metres * noise, -560 - 110 * winter, 5820 - 70 * winter]
    return np.tensordot(
        np.concatenate(sizes, axis=-1).astype(np.float32), shapes.astype(np.float32), 1
    )

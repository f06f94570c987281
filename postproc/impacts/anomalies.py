"""A series in standardised anomalies: its departures from the normal and from a level.

An anomaly belongs to a start. It is measured from the level that was known `age` days before that
start, so the anomalies of past starts hold the errors that the level really made.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from postproc.calendar import DAY, as_days, values_on
from postproc.impacts.level import Level, running_mean
from postproc.impacts.normal import Normal
from postproc.trajectories.paths import LEADS

# A gap of up to so many days is bridged by a straight line.
LONGEST_BRIDGE = 10
# The recent past is the mean of each of these last days.
RECENT_DAYS = (28, 7, 1)


@dataclass(frozen=True, eq=False)
class Anomalies:
    """The record, on consecutive days from `first_day`."""

    normal: Normal
    first_day: np.datetime64
    standard: np.ndarray  # from the normal mean, in its standard deviations; NaN in a long gap
    level: Level

    @classmethod
    def of(cls, series: pd.Series, normal: Normal, half_life: int | None = None) -> "Anomalies":
        days, values = consecutive(series)
        mean, std = normal.mean_and_std(days)
        standard = bridged((normal.transform.latent(values) - mean) / std)
        return cls(normal, days[0], standard, Level.of(standard, half_life))

    @property
    def days(self) -> np.ndarray:
        return self.first_day + np.arange(len(self.standard)) * DAY

    @property
    def last_day(self) -> np.datetime64:
        return self.first_day + (len(self.standard) - 1) * DAY

    def on(self, daily: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Look days up in an array that runs along the record; NaN outside it."""
        return values_on(daily, self.first_day, days)

    def observed(self, starts: np.ndarray, age: int) -> np.ndarray:
        """(start, lead): the anomalies that followed these starts; NaN where unknown."""
        level, spread = self._level(starts, age)
        return (stretches(self.standard, self.first_day, starts) - level) / spread

    def to_values(self, anomaly: np.ndarray, starts: np.ndarray, age: int) -> np.ndarray:
        """(start, ..., lead) anomalies in the series' unit, within its bounds."""
        centre, scale = self._centre_and_scale(starts, age, anomaly.ndim)
        return self.normal.transform.inverse(centre + scale * anomaly)

    def recent(self, last_days: np.ndarray) -> np.ndarray:
        """(day, window): the mean anomaly of the `RECENT_DAYS` up to each day; NaN in a gap."""
        return self.on(self._recent, last_days)

    @cached_property
    def _recent(self) -> np.ndarray:
        means = np.array([running_mean(self.standard, days) for days in RECENT_DAYS])
        # Just after a long gap, the newest day has to stand for its week and month.
        means = np.where(np.isnan(means), self.standard, means)
        return ((means - self.level.mean) / self.level.spread).T

    def _level(self, starts: np.ndarray, age: int) -> tuple[np.ndarray, np.ndarray]:
        known_on = starts[:, None] - age * DAY
        return self.on(self.level.mean, known_on), self.on(self.level.spread, known_on)

    def _centre_and_scale(self, starts: np.ndarray, age: int, ndim: int) -> list[np.ndarray]:
        mean, std = self.normal.mean_and_std(starts[:, None] + LEADS)
        level, spread = self._level(starts, age)
        between = tuple(range(1, ndim - 1))
        return [np.expand_dims(x, between) for x in (mean + std * level, std * spread)]


def consecutive(series: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Every day from the series' first to its last, and the values, NaN where it has none."""
    known = as_days(series.index)
    days = np.arange(known[0], known[-1] + DAY)
    values = np.full(len(days), np.nan)
    values[(known - known[0]).astype(int)] = series.to_numpy(float)
    return days, values


def bridged(daily: np.ndarray) -> np.ndarray:
    """Consecutive days with their short gaps filled."""
    known, rows = np.flatnonzero(np.isfinite(daily)), np.arange(len(daily))
    if len(known) in (0, len(daily)):
        return daily
    gaps = np.r_[np.inf, np.diff(known) - 1, np.inf][np.searchsorted(known, rows)]
    return np.where(gaps <= LONGEST_BRIDGE, np.interp(rows, known, daily[known]), daily)


def stretches(daily: np.ndarray, first_day: np.datetime64, starts: np.ndarray) -> np.ndarray:
    """(start, lead) from consecutive days; NaN outside them."""
    padded = np.pad(daily, len(LEADS), constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(LEADS))
    return windows[((starts - first_day).astype(int) + len(LEADS)).clip(0, len(windows) - 1)]

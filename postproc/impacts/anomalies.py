"""A series' departures from its normal, and the slowly moving level that they are judged from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from postproc.calendar import DAY, as_days, values_on
from postproc.impacts.normal import Normal

# In days. Demand needs a short one, and weather the longest.
HALF_LIVES = 14 * 2 ** np.arange(9)
# A level is judged by how well it gives the mean of these days ahead.
LEVEL_LEADS = range(15, 43)
# The longest half-life whose error is within this share of the best is taken.
LEVEL_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Anomalies:
    """Consecutive days from `first_day`, with NaN on those that the series lacks."""

    first_day: np.datetime64
    departure: np.ndarray  # from the normal mean, in the series' unit
    scale: np.ndarray
    half_life: int

    @classmethod
    def of(cls, series: pd.Series, normal: Normal, half_life: int | None = None) -> "Anomalies":
        """Without a `half_life`, the level takes the one that has served this series best."""
        known = as_days(series.index)
        days = np.arange(known[0], known[-1] + DAY)
        mean, scale = normal.mean_and_scale(days)
        departure = series.reindex(pd.DatetimeIndex(days)).to_numpy(float) - mean
        return cls(days[0], departure, scale, half_life or _best_half_life(departure / scale))

    @property
    def last_day(self) -> np.datetime64:
        """The last day of the series."""
        return self.first_day + (len(self.departure) - 1) * DAY

    def level(self, days: np.ndarray) -> np.ndarray:
        """The level on each of these days, in scales, from the values up to that day."""
        return values_on(self._level, self.first_day, days)

    def ahead(self, known_until: np.ndarray, first_days: np.ndarray, length: int) -> np.ndarray:
        """Each period's mean anomaly, in scales, from the level on the day it was `known_until`."""
        departure, scale, _, known = self._sums(first_days + (length - 1) * DAY, length)
        return np.where(known == length, departure / scale, np.nan) - self.level(known_until)

    def recent(self, known_until: np.ndarray, length: int) -> np.ndarray:
        """The mean anomaly of the days up to each of these. A missing day counts as normal."""
        _, _, anomaly, known = self._sums(known_until, length)
        return (anomaly - known * self.level(known_until)) / length

    def _sums(self, last_days: np.ndarray, length: int) -> np.ndarray:
        """Each of the `_totals` over so many days up to each of these; NaN outside the record."""
        ends = (last_days - self.first_day).astype(int) + 1
        inside = (ends >= length) & (ends <= len(self.departure))
        after, before = (self._totals.take(at, 1, mode="clip") for at in (ends, ends - length))
        return np.where(inside, after - before, np.nan)

    @cached_property
    def _totals(self) -> np.ndarray:
        """Before each day, the totals of the departure, the scale, the anomaly and known days."""
        known = np.isfinite(self.departure)
        departure = np.where(known, self.departure, 0)
        daily = np.array([departure, self.scale, departure / self.scale, known])
        return np.pad(daily, [(0, 0), (1, 0)]).cumsum(axis=1)

    @cached_property
    def _level(self) -> np.ndarray:
        return _weighted_past(self.departure / self.scale, self.half_life)


def _weighted_past(anomaly: np.ndarray, half_life: int) -> np.ndarray:
    return pd.Series(anomaly).ewm(halflife=half_life).mean().to_numpy()


def _best_half_life(anomaly: np.ndarray) -> int:
    # A level needs a year of values behind it before it can be judged.
    ahead = pd.Series(anomaly).rolling(len(LEVEL_LEADS), min_periods=7).mean()
    target = ahead.shift(-LEVEL_LEADS[-1]).to_numpy()
    errors = np.array(
        [np.nansum((target - _weighted_past(anomaly, int(days)))[365:] ** 2) for days in HALF_LIVES]
    )
    return int(HALF_LIVES[errors <= (1 + LEVEL_TOLERANCE) * errors.min()].max())

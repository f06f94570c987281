"""The slow rise in height that warming brings, and what it does to the frozen index.

The rise is estimated from the area-mean height, where it is clear. Each regime's response to it
is that of a uniform rise, plus as much of a seasonal departure as the record supports.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, Days, as_days, calendar_day, winter_year
from postproc.names import REGIMES

MIN_YEARS, MIN_DAYS_A_YEAR = 5, 270
# The rise may have begun with the record or later, but has lasted this many years at least.
SHORTEST_RISE, ONSET_STEP = 20, 5
# Prior standard deviation of its rate, in metres a year. The real rate is about 1.
RATE_STD = 1.5
# Prior odds of any rise. They are low so that a record without one is given next to none.
RISE_ODDS = 0.25
# Equally likely sizes of the departure from a uniform rise's response, in standard deviations of
# the index per metre. A uniform rise itself moves the summer's blocking indices by about 0.02.
DEPARTURE_STDS = np.array([0.0, 0.0025, 0.005, 0.01, 0.02])
# Years for which the rise goes on after a training. Its rate is too uncertain to follow for longer.
CARRIED_FORWARD = 5


@dataclass(frozen=True, eq=False)
class Warming:
    """A piecewise linear rise in height that goes on at its last rate, and the index's response."""

    onsets: np.ndarray  # years since 1970 at which the rate changes
    rates: np.ndarray  # metres a year that each onset adds
    level: np.ndarray  # metres above the index's baseline before the first onset
    response: np.ndarray  # calendar day, regime; index per metre
    end: np.ndarray = field(default_factory=lambda: np.array(np.inf))  # of the rise, like onsets

    @classmethod
    def none(cls) -> "Warming":
        """A climate that does not change."""
        return cls(np.zeros(0), np.zeros(0), np.zeros(()), np.zeros((CALENDAR_DAYS, len(REGIMES))))

    @classmethod
    def fit(
        cls, days: np.ndarray, mean_height: np.ndarray, index: np.ndarray, uniform: np.ndarray
    ) -> "Warming":
        """Fit to the July-to-June years of a record that are nearly whole.

        Args:
            days: The record's days.
            mean_height: By day, the area-mean height above the index's baseline, in metres.
            index: The unfiltered index by day and regime, NaN on a missing day.
            uniform: The index's response to a uniform rise, by calendar day and regime.
        """
        known = np.isfinite(index).all(axis=1)
        years, counts = np.unique(winter_year(days[known]), return_counts=True)
        years = years[counts >= MIN_DAYS_A_YEAR]
        if len(years) < MIN_YEARS:
            return cls.none()
        in_year = (winter_year(days[known]) == years[:, None]).astype(float)
        annual_mean = in_year / in_year.sum(axis=1, keepdims=True)
        days, position = days[known], calendar_day(days[known])

        onsets, rates, level = _fit_rise(
            annual_mean @ _years_since_1970(days), annual_mean @ mean_height[known]
        )
        uniform_warming = cls(onsets, rates, level, uniform)
        residual = index[known] - uniform_warming.index_shift(days)
        variances, axes = np.linalg.eigh(np.cov(residual, rowvar=False))
        stds = np.sqrt(np.maximum(variances, 1e-12))
        harmonics = _harmonics()
        components = residual @ axes / stds
        annual = np.array([annual_mean @ (x[:, None] * components) for x in harmonics[position].T])
        departure = _fit_departure(annual_mean @ uniform_warming.rise(days), annual)
        return cls(onsets, rates, level, uniform + harmonics @ (departure * stds) @ axes.T)

    def carried_forward(self, cut_off: np.datetime64) -> "Warming":
        """The same rise, which stops `CARRIED_FORWARD` years after the last day that was seen."""
        return replace(self, end=_years_since_1970(cut_off) + CARRIED_FORWARD)

    @property
    def rate(self) -> float:
        """The present rate of the rise, in metres a year."""
        return float(self.rates.sum())

    def rise(self, days: Days) -> np.ndarray:
        """The climate's area-mean height above the index's baseline on these days, in metres."""
        years = np.minimum(_years_since_1970(days), self.end)
        return self.level + _ramps(years, self.onsets) @ self.rates

    def index_shift(self, days: Days, *, since: np.datetime64 | None = None) -> np.ndarray:
        """What the rise adds to the index on these days, with `regime` as a new last axis.

        Args:
            since: Count only the rise since this day, which is negative on earlier days.
        """
        rise = self.rise(days) - (0 if since is None else self.rise(since))
        return rise[..., None] * self.response[calendar_day(days)]

    def to_arrays(self) -> Arrays:
        """All but the `end`, which follows from the cut-off."""
        return {name: values for name, values in vars(self).items() if name != "end"}


def _years_since_1970(days: Days) -> np.ndarray:
    return as_days(days).astype(float) / 365.25


def _ramps(years: np.ndarray, onsets: np.ndarray) -> np.ndarray:
    return np.maximum(np.asarray(years)[..., None] - onsets, 0)


def _harmonics() -> np.ndarray:
    """(calendar day, term): a constant and the annual cycle, each with a mean square of 1."""
    angle = 2 * np.pi * np.arange(CALENDAR_DAYS) / CALENDAR_DAYS
    return np.column_stack([np.ones_like(angle), 2**0.5 * np.cos(angle), 2**0.5 * np.sin(angle)])


def _log_density(values: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The log of a centred normal density, less its constant."""
    return -(values**2 / variance + np.log(variance)) / 2


def _fit_rise(years: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Onsets, rates and level: the average over no rise and each onset, by their evidence."""
    later = np.arange(years[0] + ONSET_STEP, years[-1] - SHORTEST_RISE, ONSET_STEP)
    onsets = np.r_[years[0] - 0.5, later]
    ramps = _ramps(years, onsets)
    centred, anomaly = ramps - ramps.mean(axis=0), heights - heights.mean()
    information = (centred**2).sum(axis=0)
    rates = anomaly @ centred / information

    residual = min(anomaly - (centred * rates).T, key=lambda misses: misses @ misses)
    squares = residual @ residual + 1e-9
    # Warm and cool years come in runs, which makes them fewer independent ones.
    persistence = np.clip(residual[1:] @ residual[:-1] / squares, 0, 0.5)
    variances = squares / (len(years) - 2) * (1 + persistence) / (1 - persistence) / information

    evidence = _log_density(rates, variances + RATE_STD**2) - _log_density(rates, variances)
    probability = softmax(np.r_[0, evidence + np.log(RISE_ODDS / len(onsets))])[1:]
    rates = probability * rates * RATE_STD**2 / (variances + RATE_STD**2)
    return onsets, rates, np.asarray(heights.mean() - ramps.mean(axis=0) @ rates)


def _fit_departure(rise: np.ndarray, annual: np.ndarray) -> np.ndarray:
    """(term, component): the shrunk slopes on the rise of `annual`, (term, year, component)."""
    rise, annual = rise - rise.mean(), annual - annual.mean(axis=1, keepdims=True)
    information = rise @ rise + 1e-12
    slopes = rise @ annual / information
    residual = annual - rise[:, None] * slopes[:, None]
    variances = (residual**2).sum(axis=1) / (len(rise) - 2) / information + 1e-18
    prior = DEPARTURE_STDS[:, None, None] ** 2
    # The all-year departure and the seasonal one may differ in size.
    for terms in (slice(0, 1), slice(1, None)):
        total = variances[terms] + prior
        evidence = _log_density(slopes[terms], total).sum(axis=(1, 2))
        slopes[terms] *= np.tensordot(softmax(evidence), prior / total, axes=1)
    return slopes

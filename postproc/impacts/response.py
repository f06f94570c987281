"""How a week's anomaly follows its regimes' activity, and the tercile forecast that gives."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from postproc.arrays import Arrays
from postproc.calendar import (
    calendar_day,
    calendar_offset,
    case_weights,
    nearest_centre,
    season_centres,
)

# One fit for each month, from the weeks within so many days of its middle.
CENTRES, SEASON_DAYS = 12, 60
# In independent weeks: a prior of about 0.5 standard deviations for a regime's whole-week effect.
RIDGE = 3.0
# The fewest fully active weeks, counted as independent ones, behind a regime's typical anomaly.
MIN_ACTIVE_WEEKS = 1.5
TERCILES = np.array([1 / 3, 2 / 3])


@dataclass(frozen=True, eq=False)
class Response:
    """Every array leads with the month."""

    slopes: np.ndarray  # regime: anomaly per share of active days
    typical: np.ndarray  # regime: the mean anomaly of weeks, weighted by its active days
    limits: np.ndarray  # the anomaly's two terciles

    @classmethod
    def fit(cls, first_days: np.ndarray, shares: np.ndarray, anomaly: np.ndarray) -> "Response":
        months = [_fit_month(first_days[r], shares[r], anomaly[r]) for r in in_season(first_days)]
        return cls(*map(np.array, zip(*months, strict=True)))

    def to_arrays(self) -> Arrays:
        return dict(vars(self))

    def probabilities(self, first_days: np.ndarray, departures: np.ndarray) -> np.ndarray:
        """(week, tercile), from each week's forecast `share_active` less climatology's.

        Week-3 signals explain a few per cent of the variance, so the distribution is shifted and
        not narrowed. No departure gives a third each.
        """
        shift = (self.slopes[month_of(first_days)] * departures).sum(axis=1)
        return np.diff(ndtr(ndtri(TERCILES) - shift[:, None]), prepend=0, append=1)


def month_of(first_days: np.ndarray) -> np.ndarray:
    return nearest_centre(calendar_day(first_days + 3), CENTRES)


def in_season(first_days: np.ndarray) -> np.ndarray:
    """(month, week): which weeks each month's fit learns from."""
    offsets = calendar_offset(calendar_day(first_days + 3), season_centres(CENTRES)[:, None])
    return np.abs(offsets) <= SEASON_DAYS


def tercile(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """0, 1 or 2. A value on a limit is in the middle third."""
    return (values >= limits[..., 0]).astype(int) + (values > limits[..., 1])


def ranked_probability_score(probabilities: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """From (..., tercile) probabilities, and outcomes of 0 and 1 in the same shape."""
    return (np.cumsum(probabilities - happened, axis=-1) ** 2).sum(axis=-1)


def _fit_month(days: np.ndarray, shares: np.ndarray, anomaly: np.ndarray) -> tuple[np.ndarray, ...]:
    regimes = shares.shape[1]
    if not len(days):
        return np.zeros(regimes), np.full(regimes, np.nan), np.full(2, np.nan)
    weights = case_weights(days)
    centred = shares - np.average(shares, axis=0, weights=weights)
    weighted = centred.T * weights
    slopes = np.linalg.solve(weighted @ centred + RIDGE * np.eye(regimes), weighted @ anomaly)
    active = weights @ shares
    typical = (weights * anomaly) @ shares / np.where(active >= MIN_ACTIVE_WEEKS, active, np.nan)
    return slopes, typical, np.quantile(anomaly, TERCILES)

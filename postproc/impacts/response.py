"""How a week's anomaly follows the activity of the regimes, month by month."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from postproc.calendar import case_weights, month, winter_year
from postproc.impacts.shrinkage import TINY, shrunk_weights, sum_by

MONTHS = 12
# (month, month): each month's fit learns from the weeks within about 60 days of its middle.
_MONTHS_APART = np.abs((np.arange(MONTHS)[:, None] - np.arange(MONTHS) + 6) % MONTHS - 6)
SEASON_WEIGHTS = np.clip((3 - _MONTHS_APART) / 2, 0, 1)
# In independent weeks: a prior of about 0.5 standard deviations for a regime's whole-week effect.
RIDGE = 3.0
# Seven regimes are tested at once, so each must pass a strict test to be shown.
TYPICAL_CONFIDENCE = 0.99
MIN_EPISODES = 5


@dataclass(frozen=True, eq=False)
class Response:
    """How a series' anomaly depends on the regimes' activity, month by month."""

    first_year: int
    slopes: np.ndarray  # month, regime: the anomaly for each share of active days
    held_out_slopes: np.ndarray  # year, month, regime: the same, without that July-to-June year
    typical: np.ndarray  # month, regime: the mean anomaly while active; NaN unless significant

    @classmethod
    def fit(cls, middle_days: np.ndarray, shares: np.ndarray, anomaly: np.ndarray) -> "Response":
        """From observed (week, regime) shares and weekly anomalies. A week with NaN is skipped."""
        years = winter_year(middle_days)
        first_year, count = int(years[0]), int(years[-1] - years[0]) + 1
        groups = (years - first_year) * MONTHS + month(middle_days) - 1
        known = np.isfinite(anomaly) & np.isfinite(shares).all(axis=1)
        # The last predictor is the intercept, and the last column the target.
        columns = np.where(known[:, None], np.c_[shares, np.ones(len(known)), anomaly], 0)
        weighted = columns[:, :-1] * case_weights(middle_days)[:, None]
        sums = sum_by(groups, weighted[:, :, None] * columns[:, None, :], count * MONTHS)
        sums = sums.reshape(count, MONTHS, *sums.shape[1:])
        total = sums.sum(axis=0, keepdims=True)
        typical = _typical(active=sums[:, :, :-1, -2], anomaly=sums[:, :, :-1, -1])
        raw = cls(first_year, _ridge(total)[0], _ridge(total - sums), typical)
        if not known.any():
            return raw
        # The slopes are kept as far as they hold in years that they did not see.
        departures = np.where(known[:, None], shares - shares[known].mean(axis=0), 0)
        effect = raw.held_out_effect(middle_days, departures)[:, None]
        kept = shrunk_weights(effect, columns[:, -1], middle_days, np.zeros(1)).clip(max=1)
        held_out_slopes = kept[:-1, :, None] * raw.held_out_slopes
        return cls(first_year, kept[-1] * raw.slopes, held_out_slopes, typical)

    def effect(self, middle_days: np.ndarray, departures: np.ndarray) -> np.ndarray:
        """The anomaly that each period's (period, regime) departures in share bring."""
        return (self.slopes[month(middle_days) - 1] * departures).sum(axis=1)

    def held_out_effect(self, middle_days: np.ndarray, departures: np.ndarray) -> np.ndarray:
        """The same for past periods, each from a fit that did not see its year."""
        years = (winter_year(middle_days) - self.first_year).clip(0, len(self.held_out_slopes) - 1)
        return (self.held_out_slopes[years, month(middle_days) - 1] * departures).sum(axis=1)


def _ridge(sums: np.ndarray) -> np.ndarray:
    seasonal = np.einsum("mn,fnij->fmij", SEASON_WEIGHTS, sums)
    penalty = np.diag([*[RIDGE] * (sums.shape[2] - 1), TINY])
    return np.linalg.solve(seasonal[..., :-1] + penalty, seasonal[..., -1:])[..., :-1, 0]


def _typical(active: np.ndarray, anomaly: np.ndarray) -> np.ndarray:
    """A t test on (year, month, regime) sums, in which each month of each year is one episode."""
    active, anomaly = (SEASON_WEIGHTS[:, None, :, None] * sums for sums in (active, anomaly))
    episode_axes = (1, 2)
    total = active.sum(axis=episode_axes)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = anomaly.sum(axis=episode_axes) / total
        episodes = total**2 / (active**2).sum(axis=episode_axes)
        squares = ((anomaly - mean[:, None, None] * active) ** 2).sum(axis=episode_axes)
        error = np.sqrt(squares * episodes / (episodes - 1)) / total
    margin = error * stdtrit(episodes - 1, (1 + TYPICAL_CONFIDENCE) / 2)
    return np.where((episodes >= MIN_EPISODES) & (np.abs(mean) > margin), mean, np.nan)

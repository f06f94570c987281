"""How a week's anomaly follows the regime indices, month by month."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from postproc.calendar import case_weights, month, winter_year
from postproc.impacts.shrinkage import TINY, shrunk_weights, sum_by
from postproc.regimes.activity import THRESHOLD

MONTHS = 12
# (month, month): each month's fit learns from the weeks within about 60 days of its middle.
_MONTHS_APART = np.abs((np.arange(MONTHS)[:, None] - np.arange(MONTHS) + 6) % MONTHS - 6)
SEASON_WEIGHTS = np.clip((3 - _MONTHS_APART) / 2, 0, 1)
# In independent weeks: a prior of about 0.2 standard deviations for each unit of an index.
RIDGE = 10.0
# Seven regimes are tested at once, so each must pass a strict test to be shown.
TYPICAL_CONFIDENCE = 0.99
MIN_EPISODES = 5


@dataclass(frozen=True, eq=False)
class Response:
    """How a series' anomaly depends on the regime indices, month by month."""

    first_year: int
    slopes: np.ndarray  # month, regime: the anomaly for each unit of the index
    held_out_slopes: np.ndarray  # year, month, regime: the same, without that July-to-June year
    typical: np.ndarray  # month, regime: the mean anomaly while active; NaN unless significant

    @classmethod
    def fit(cls, middle_days: np.ndarray, index: np.ndarray, anomaly: np.ndarray) -> "Response":
        """From the observed (week, day, regime) index and weekly anomalies. NaN skips a week."""
        years = winter_year(middle_days)
        first_year, count = int(years[0]), int(years[-1] - years[0]) + 1
        groups = (years - first_year) * MONTHS + month(middle_days) - 1
        means = index.mean(axis=1)
        known = np.isfinite(anomaly) & np.isfinite(means).all(axis=1)
        weights = (case_weights(middle_days) * known)[:, None]

        def summed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            sums = sum_by(groups, (weights * left)[:, :, None] * right[:, None], count * MONTHS)
            return sums.reshape(count, MONTHS, *sums.shape[1:])

        # The last predictor is the intercept, and the last column the target.
        columns = np.nan_to_num(np.c_[means, np.ones(len(known)), anomaly])
        sums = summed(columns[:, :-1], columns)
        total = sums.sum(axis=0, keepdims=True)
        active = summed((index > THRESHOLD).mean(axis=1), columns[:, -2:])
        typical = _typical(active=active[..., 0], anomaly=active[..., 1])
        raw = cls(first_year, _ridge(total)[0], _ridge(total - sums), typical)
        if not known.any():
            return raw
        # The slopes are kept as far as they hold in years that they did not see.
        departures = np.where(known[:, None], means - means[known].mean(axis=0), 0)
        effect = raw.held_out_effect(middle_days, departures)[:, None]
        kept = shrunk_weights(effect, columns[:, -1], middle_days, np.zeros(1)).clip(max=1)
        held_out_slopes = kept[:-1, :, None] * raw.held_out_slopes
        return cls(first_year, kept[-1] * raw.slopes, held_out_slopes, typical)

    def effect(self, days: np.ndarray, index: np.ndarray) -> np.ndarray:
        """(..., day): the anomaly that a (..., day, regime) index brings."""
        slopes = self.slopes.astype(index.dtype)[month(days) - 1]
        return np.einsum("...dr,dr->...d", index, slopes)

    def held_out_effect(self, days: np.ndarray, index: np.ndarray) -> np.ndarray:
        """The same for past days, each from a fit that did not see its year."""
        years = (winter_year(days) - self.first_year).clip(0, len(self.held_out_slopes) - 1)
        return (self.held_out_slopes[years, month(days) - 1] * index).sum(axis=-1)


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

"""How much of a series' recent anomaly is left some days later."""

from dataclasses import dataclass

import numpy as np

from postproc.calendar import DAY, winter_year
from postproc.errors import InsufficientData
from postproc.impacts.anomalies import Anomalies
from postproc.impacts.level import running_mean
from postproc.impacts.shrinkage import fit_without, shrunk_weights
from postproc.trajectories.paths import LEADS

# Days after the newest value. Each is fitted on the days within a quarter of it.
HORIZONS = np.array([1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56])
# The newest value is itself at horizon 0, and nothing of it is left at the last.
KNOTS = np.r_[0, HORIZONS, 120]
# From the means of the last month, week and day to predictors that hardly correlate, so that each
# can be shrunk alone: the month, the week less the month, and the day less the week.
CONTRASTS = np.array([[1, -1, 0], [0, 1, -1], [0, 0, 1]])
MIN_CASES = 60


@dataclass(frozen=True, eq=False)
class Persistence:
    """A regression of the anomaly on the recent past, for each horizon."""

    first_year: int
    gains: np.ndarray  # fit, recent window, knot. The fits are those of `shrunk_weights`
    usual_recent: np.ndarray  # by recent window
    drift: np.ndarray  # by knot: the mean anomaly, which is not 0 where the level lags a rise

    @classmethod
    def fit(cls, past: Anomalies, days: np.ndarray) -> "Persistence":
        """From what followed these days.

        Raises:
            InsufficientData: If the record has too many long gaps.
        """
        ahead = [
            past.on(running_mean(past.standard, 2 * reach + 1), days + (horizon + reach) * DAY)
            for horizon, reach in zip(HORIZONS, HORIZONS // 4, strict=True)
        ]
        level, spread = (past.on(daily, days) for daily in (past.level.mean, past.level.spread))
        ahead, recent = ((np.array(ahead) - level) / spread).T, past.recent(days)
        rows = np.isfinite(ahead.sum(axis=1) + recent.sum(axis=1))
        if rows.sum() < MIN_CASES:
            raise InsufficientData("it has too few unbroken stretches of ten weeks")
        days, ahead, recent = days[rows], ahead[rows], recent[rows]
        drift, usual = ahead.mean(axis=0), recent.mean(axis=0)
        weights = shrunk_weights((recent - usual) @ CONTRASTS, ahead - drift, days, np.zeros(3))
        weights = np.pad(weights, [(0, 0), (0, 0), (1, 1)], constant_values=(1, 0))
        drift = np.r_[usual[-1], drift, drift[-1]]
        return cls(int(winter_year(days[0])), CONTRASTS @ weights, usual, drift)

    def gains_by_lead(self, age: int) -> np.ndarray:
        """(recent window, lead), where the newest value is `age` days older than the start."""
        return self.gains[-1] @ _interpolation(age)

    def expected(self, recent: np.ndarray, age: int) -> np.ndarray:
        """By lead: the mean anomaly that follows this recent past."""
        return (self.drift + (recent - self.usual_recent) @ self.gains[-1]) @ _interpolation(age)

    def held_out(self, recent: np.ndarray, starts: np.ndarray, age: int) -> np.ndarray:
        """(start, lead): the same for past starts, each from gains that did not see its year."""
        gains = self.gains[fit_without(starts, self.first_year, len(self.gains))]
        departure = np.nan_to_num(recent - self.usual_recent)
        return (self.drift + np.einsum("sw,swk->sk", departure, gains)) @ _interpolation(age)


def _interpolation(age: int) -> np.ndarray:
    """(knot, lead)."""
    return np.array([np.interp(age + LEADS, KNOTS, peak) for peak in np.eye(len(KNOTS))])

"""How a period's anomalies are distributed at each time of year, skewness included."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from postproc.calendar import CALENDAR_DAYS, calendar_day, calendar_offset, season_centres
from postproc.impacts.normal import HARMONICS
from postproc.impacts.response import MONTHS

# A month's sample is the periods within so many days, or more until it has enough independent ones.
SEASON_DAYS, INDEPENDENT_PERIODS = 45, 100
CASES_A_DAY = 2 / 7
# Periods shorter than this share their weather with their neighbours.
MEMORY_DAYS = 14
# An anomaly's normal score is the standard normal value of the same rank.
SCORES = np.linspace(-3.5, 3.5, 29)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Its methods take each period's `months`, which run from 1 to 12."""

    anomalies: np.ndarray  # by month and each of SCORES
    stds: np.ndarray  # by month
    # The normal was fitted to these very anomalies, so new ones are wider by this factor.
    inflation: float

    @classmethod
    def fit(cls, middle_days: np.ndarray, anomaly: np.ndarray, length: int) -> "Distribution":
        """From the anomalies of periods of `length` days, two of which start in each week."""
        record_days = len(anomaly) / CASES_A_DAY
        reach = max(SEASON_DAYS, CALENDAR_DAYS / 2 * INDEPENDENT_PERIODS * length / record_days)
        centres = season_centres(MONTHS).astype(int)[:, None]
        distances = np.abs(calendar_offset(calendar_day(middle_days), centres))
        # A month that has no period within reach takes the nearest ones.
        in_sample = distances <= np.maximum(reach, distances.min(axis=1, keepdims=True) + 14)
        samples = [np.sort(anomaly[rows]) for rows in in_sample]
        fitted_share = 2 * HARMONICS * max(length, MEMORY_DAYS) / record_days
        return cls(
            np.array([np.interp(ndtr(SCORES), _ranks(len(s)), s) for s in samples]),
            np.array([sample.std() for sample in samples]),
            float(np.sqrt((1 + fitted_share) / (1 - fitted_share))),
        )

    def std(self, months: np.ndarray) -> np.ndarray:
        """The anomaly's standard deviation in each of these months."""
        return self.stds[months - 1]

    def normal_scores(self, months: np.ndarray, anomaly: np.ndarray) -> np.ndarray:
        """The normal score of each of the anomalies that it was fitted to."""
        scores = np.empty(len(anomaly))
        for number, anomalies in enumerate(self.anomalies, start=1):
            rows = months == number
            scores[rows] = np.interp(anomaly[rows], anomalies, SCORES)
        return scores

    def anomalies_at(self, month: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The anomalies that have these normal scores, for one new period."""
        anomalies = self.anomalies[month - 1]
        median = anomalies[len(SCORES) // 2]
        return median + self.inflation * (np.interp(scores, SCORES, anomalies) - median)


def _ranks(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count

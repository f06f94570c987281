"""The usual level and spread of a series' weekly means, by season and with their trends."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from postproc.arrays import Arrays
from postproc.calendar import DAY, as_days, calendar_day

YEAR_DAYS = 365.25
# The climate of longer ago is no guide, and its trend is not a straight line.
RECORD_DAYS = round(30 * YEAR_DAYS)
# A trend is followed so far beyond the record, and then held.
TREND_REACH_YEARS = 2.0
# Demand drops from 24 December to 1 January. Weather does not, so a dip counts only from this
# many standard deviations.
CHRISTMAS_EVE, HOLIDAY_STDS = 358, 2.0


def week_means(series: pd.Series, first_days: np.ndarray) -> np.ndarray:
    """The mean of the seven days from each of these. All seven are needed: demand dips on two."""
    days = as_days(first_days)[:, None] + np.arange(7)
    values = series.reindex(pd.DatetimeIndex(days.ravel())).to_numpy(float)
    return values.reshape(days.shape).mean(axis=1)


@dataclass(frozen=True, eq=False)
class Normal:
    level: np.ndarray
    log_variance: np.ndarray
    last_day: np.ndarray

    @classmethod
    def fit(cls, series: pd.Series) -> "Normal":
        # Imported here because only training needs it, and it is slow to load.
        from sklearn.linear_model import GammaRegressor

        last_day = as_days(series.index)[-1]
        days = np.arange(last_day - RECORD_DAYS * DAY, last_day)
        means = week_means(series, days)
        days, means = days[np.isfinite(means)], means[np.isfinite(means)]
        terms = _terms(days, last_day)
        level = np.linalg.lstsq(terms, means)[0]
        if abs(level[-1]) < HOLIDAY_STDS * np.std(means - terms @ level):
            terms[:, -1] = 0
            level = np.linalg.lstsq(terms, means)[0]
        # A growing fleet of turbines widens the spread as well as raising the level.
        squares = (means - terms @ level) ** 2
        scale = squares.mean()
        spread = GammaRegressor(alpha=1e-3, solver="newton-cholesky")
        spread.fit(terms[:, 1:], squares / scale + 1e-6)
        log_variance = np.r_[spread.intercept_ + np.log(scale), spread.coef_]
        return cls(level, log_variance, np.asarray(last_day))

    def to_arrays(self) -> Arrays:
        return dict(vars(self))

    def mean_and_std(self, first_days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms = _terms(first_days, self.last_day)
        return terms @ self.level, np.exp(terms @ self.log_variance / 2)

    def anomaly(self, series: pd.Series, first_days: np.ndarray) -> np.ndarray:
        """Each week's departure from the usual, in standard deviations."""
        mean, std = self.mean_and_std(first_days)
        return (week_means(series, first_days) - mean) / std


def _terms(days: np.ndarray, last_day: np.ndarray | np.datetime64) -> np.ndarray:
    """A constant, three harmonics of the year, a trend that may differ by season, and holidays."""
    years = (as_days(days) - last_day) / DAY / YEAR_DAYS
    angles = 2 * np.pi * years[:, None] * np.arange(1, 4)
    cosines, sines = np.cos(angles), np.sin(angles)
    decades = np.minimum(years, TREND_REACH_YEARS) / 10
    trends = decades, decades * cosines[:, 0], decades * sines[:, 0]
    week = calendar_day(as_days(days)[:, None] + np.arange(7))
    holidays = ((week >= CHRISTMAS_EVE) | (week == 0)).mean(axis=1)
    return np.column_stack([np.ones(len(years)), cosines, sines, *trends, holidays])

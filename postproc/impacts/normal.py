"""What is normal for a daily series: its seasons, weekdays, holidays and trend."""

from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from postproc.calendar import CALENDAR_DAYS, DAY, as_days, calendar_day, month
from postproc.impacts.shrinkage import TINY, shrunk_trend
from postproc.impacts.transform import Bounds, Transform

YEAR_DAYS = 365.25
HARMONICS = 3
# Demand drops on holidays and weather does not, so a drop counts from so many standard deviations.
HOLIDAY_STDS = 2.0
CHRISTMAS_EVE, MAY_DAY = calendar_day(["2000-12-24", "2000-05-01"])
STD_SMOOTHING_DAYS = 20
# A year counts in full while its squared residuals are within this many times a quiet year's.
USUAL_MISFIT = 1.5
# Of the year's mean. Degree days have no spread at all in summer.
MIN_STD = 0.05
# A year with fewer values than this share of the fullest year's says too little about the trend.
MIN_YEAR_SHARE = 0.75
# A series lacks a weekday that it has less often than this, relative to its fullest weekday.
MIN_WEEKDAY_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Normal:
    """Along the `transform`, the mean is `average + calendar terms + std * trend * years`."""

    transform: Transform
    weekdays: np.ndarray  # from Monday: whether the series has values on that day
    middle_day: np.datetime64  # the years count from here
    average: float
    coefficients: np.ndarray  # of the calendar terms
    std: np.ndarray  # by calendar day
    trend: float

    @classmethod
    def fit(cls, days: np.ndarray, values: np.ndarray, bounds: Bounds | None = None) -> "Normal":
        """Fit to consecutive days, NaN where missing, which are not all the same."""
        transform = Transform.fit(values, month(days), bounds)
        known = np.isfinite(values)
        terms = _calendar_terms(days)[known]
        days, latent = days[known], transform.latent(values)[known]
        years = (days - days[-1]) / DAY / YEAR_DAYS
        coefficients, residuals, weights = _fit_calendar(terms, latent, years)
        departures = latent - terms @ coefficients
        average, position = float(departures.mean()), calendar_day(days)
        std = _seasonal_std(residuals, weights, position)
        year = (-years).astype(int)
        counts = np.bincount(year)
        yearly_times, yearly_anomalies = (
            np.bincount(year, daily)[counts >= MIN_YEAR_SHARE * counts.max()]
            / counts[counts >= MIN_YEAR_SHARE * counts.max()]
            for daily in (years, (departures - average) / std[position])
        )
        trend = shrunk_trend(yearly_times, yearly_anomalies)
        middle_day = days[len(days) // 2]
        return cls(transform, weekdays_of(days), middle_day, average, coefficients, std, trend)

    def mean_and_std(self, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each day's normal mean and standard deviation, along the transform."""
        span = np.arange(days.min(), days.max() + DAY)
        years = (span - self.middle_day) / DAY / YEAR_DAYS
        std = self.std[calendar_day(span)]
        mean = self.average + _calendar_terms(span) @ self.coefficients + std * self.trend * years
        rows = (days - span[0]).astype(int)
        return mean[rows], std[rows]


def weekdays_of(days: np.ndarray) -> np.ndarray:
    """From Monday: whether a series with values on these days had that weekday in its last year."""
    counts = np.bincount(weekday(days[days > days[-1] - 364 * DAY]), minlength=7)
    return counts >= MIN_WEEKDAY_SHARE * counts.max()


def weekday(days: np.ndarray) -> np.ndarray:
    """0 for a Monday, to 6 for a Sunday."""
    return (days.astype(int) + 3) % 7


def _fit_calendar(
    terms: np.ndarray, values: np.ndarray, years: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The calendar terms' coefficients, and each day's residual and weight.

    A line that bends once a year is fitted beside them, so a slump is not taken for a season. A
    year that still fits badly, as that of a crisis does, counts for little.
    """
    knots = np.linspace(years[0], 0, round(-years[0]) + 1)
    design = np.zeros((len(values), terms.shape[1] + len(knots) + 1))
    design[:, : terms.shape[1]] = terms
    knot, share = np.divmod((years - knots[0]) / (knots[1] - knots[0]), 1)
    rows, columns = np.arange(len(values)), terms.shape[1] + knot.astype(int)
    design[rows, columns], design[rows, columns + 1] = 1 - share, share
    gram, moments = design.T @ design, design.T @ values
    residuals = values - design @ np.linalg.lstsq(gram, moments)[0]
    misfit = uniform_filter1d(residuals**2, round(YEAR_DAYS)).clip(TINY**2)
    weights = np.minimum(USUAL_MISFIT * np.quantile(misfit, 0.25) / misfit, 1) ** 2
    lost = design[weights < 1].T * (1 - weights[weights < 1])
    gram, moments = gram - lost @ design[weights < 1], moments - lost @ values[weights < 1]
    coefficients = np.linalg.lstsq(gram, moments)[0]
    holidays = np.arange(2 * HARMONICS + 6, terms.shape[1])
    threshold = HOLIDAY_STDS * np.std(values - design @ coefficients)
    small = holidays[np.abs(coefficients[holidays]) < threshold]
    gram[small], gram[:, small], moments[small] = 0, 0, 0
    coefficients = np.linalg.lstsq(gram, moments)[0]
    return coefficients[: terms.shape[1]], values - design @ coefficients, weights


def _calendar_terms(days: np.ndarray) -> np.ndarray:
    """(consecutive day, term): the year's harmonics, six weekdays, western Europe's holidays."""
    return _terms_between(days[0], days[-1])


# The series of one file share their days.
@lru_cache(8)
def _terms_between(first_day: np.datetime64, last_day: np.datetime64) -> np.ndarray:
    days = np.arange(first_day, last_day + DAY)
    angles = 2 * np.pi * days.astype(float)[:, None] / YEAR_DAYS * np.arange(1, HARMONICS + 1)
    weekdays = weekday(days)[:, None] == np.arange(6)
    position, working = calendar_day(days), np.is_busday(days)
    years, year = np.unique(days.astype("datetime64[Y]"), return_inverse=True)
    easters = as_days([_easter(first.year) for first in years.tolist()])
    after_easter = (days - easters[year]) / DAY
    christmas = (position >= CHRISTMAS_EVE) | (position == 0)
    holidays = [
        christmas & working,
        christmas & ~working,
        np.isin(after_easter, (-2, 1)),  # Good Friday and Easter Monday
        np.isin(after_easter, (39, 50)),  # Ascension Day and Whit Monday
        (position == MAY_DAY) & working,
    ]
    return np.column_stack([np.cos(angles), np.sin(angles), weekdays, *holidays])


@cache
def _easter(year: int) -> date:
    return (pd.Timestamp(year, 1, 1) + pd.offsets.Easter()).date()


def _seasonal_std(residuals: np.ndarray, weights: np.ndarray, position: np.ndarray) -> np.ndarray:
    squares, counts = (
        gaussian_filter1d(
            np.bincount(position, daily, CALENDAR_DAYS), STD_SMOOTHING_DAYS, mode="wrap"
        )
        for daily in (weights * residuals**2, weights)
    )
    return np.maximum(np.sqrt(squares / counts), MIN_STD * residuals.std())

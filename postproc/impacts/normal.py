"""What is normal for a daily series: its seasons, weekdays, holidays, trend and bounds."""

from dataclasses import dataclass
from datetime import date
from functools import cache

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from postproc.calendar import CALENDAR_DAYS, DAY, as_days, calendar_day
from postproc.impacts.shrinkage import shrunk_trend

YEAR_DAYS = 365.25
HARMONICS = 3
# Demand drops on holidays and weather does not, so a drop counts from so many standard deviations.
HOLIDAY_STDS = 2.0
CHRISTMAS_EVE, MAY_DAY = calendar_day(["2000-12-24", "2000-05-01"])
STD_SMOOTHING_DAYS = 20
# Of the year's mean. Degree days have no spread at all in summer.
MIN_STD = 0.05
# A year with fewer values says too little about the trend.
MIN_YEAR_DAYS = 270
# The highest or lowest value is a bound if this share of the days has it.
BOUND_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Normal:
    """The mean is `average + calendar terms + std * trend * years`, years from `middle_day`."""

    middle_day: np.datetime64
    average: float
    coefficients: np.ndarray  # of the calendar terms
    std: np.ndarray  # by calendar day
    trend: float
    widening: float  # the yearly change in the logarithm of the spread
    bounds: tuple[float, float]

    @classmethod
    def fit(cls, series: pd.Series) -> "Normal":
        """Fit to a series by day, which has no missing values and is not constant."""
        days, values = as_days(series.index), series.to_numpy(float)
        years = (days - days[-1]) / DAY / YEAR_DAYS
        terms = _calendar_terms(days)
        coefficients, residuals = _fit_calendar(terms, values, years)
        average = float(np.mean(values - terms @ coefficients))
        position = calendar_day(days)
        std = _seasonal_std(residuals, position)
        daily = pd.DataFrame(
            {
                "years": years,
                "anomaly": (values - average - terms @ coefficients) / std[position],
                "square": (residuals / std[position]) ** 2,
            }
        )
        by_year = daily.groupby(np.ceil(years))
        yearly = by_year.mean()[by_year.size() >= MIN_YEAR_DAYS]
        trend = shrunk_trend(yearly["years"], yearly["anomaly"])
        widening = shrunk_trend(yearly["years"], np.log(yearly["square"] + MIN_STD**2) / 2)
        middle_day = days[len(days) // 2]
        return cls(middle_day, average, coefficients, std, trend, widening, _bounds(values))

    def mean_and_scale(self, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each day's normal mean, and the scale in which its anomalies are measured."""
        years = (days - self.middle_day) / DAY / YEAR_DAYS
        std = self.std[calendar_day(days)]
        mean = self.average + _calendar_terms(days) @ self.coefficients + std * self.trend * years
        return mean, std * np.exp(self.widening * years)


def _fit_calendar(
    terms: np.ndarray, values: np.ndarray, years: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The calendar terms' coefficients, and the residuals.

    A line that bends once a year is fitted beside them, so a slump is not taken for a season.
    """
    knots = np.linspace(years[0], 0, round(-years[0]) + 1)
    line = np.maximum(0, 1 - np.abs(years[:, None] - knots) / (knots[1] - knots[0]))
    design = np.column_stack([terms, line])
    gram, moments = design.T @ design, design.T @ values
    coefficients = np.linalg.lstsq(gram, moments)[0]
    holidays = np.arange(2 * HARMONICS + 6, terms.shape[1])
    threshold = HOLIDAY_STDS * np.std(values - design @ coefficients)
    small = holidays[np.abs(coefficients[holidays]) < threshold]
    gram[small], gram[:, small], moments[small] = 0, 0, 0
    coefficients = np.linalg.lstsq(gram, moments)[0]
    return coefficients[: terms.shape[1]], values - design @ coefficients


def _calendar_terms(days: np.ndarray) -> np.ndarray:
    """(day, term): the harmonics of the year, six weekdays, then western Europe's holidays."""
    angles = 2 * np.pi * days.astype(float)[:, None] / YEAR_DAYS * np.arange(1, HARMONICS + 1)
    weekdays = days.astype(int)[:, None] % 7 == np.arange(6)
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


def _seasonal_std(residuals: np.ndarray, position: np.ndarray) -> np.ndarray:
    squares, counts = (
        gaussian_filter1d(
            np.bincount(position, weights, CALENDAR_DAYS), STD_SMOOTHING_DAYS, mode="wrap"
        )
        for weights in (residuals**2, np.ones(len(position)))
    )
    return np.maximum(np.sqrt(squares / counts), MIN_STD * residuals.std())


def _bounds(values: np.ndarray) -> tuple[float, float]:
    """Zero bounds a series that was never negative. So does an extreme that it often reaches."""
    lowest, highest = float(values.min()), float(values.max())
    floor = 0.0 if lowest >= 0 else -np.inf
    return (
        lowest if np.mean(values == lowest) >= BOUND_SHARE else floor,
        highest if np.mean(values == highest) >= BOUND_SHARE else np.inf,
    )

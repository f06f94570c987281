"""Calendar arithmetic on arrays of days."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import scipy  # loads `ndimage` on first use, which keeps this module quick to import
from numpy.typing import ArrayLike

Days = ArrayLike | date | Sequence[date]

DAY = np.timedelta64(1, "D")
CALENDAR_DAYS = 366
MONTH_STARTS = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])
SEASONS = ("winter", "summer")
WINTER_MONTHS = (11, 12, 1, 2, 3)


def as_days(times: Days) -> np.ndarray:
    """Dates or times of any kind, as `datetime64[D]`."""
    return np.asarray(times).astype("datetime64[D]")


def as_date(day: np.datetime64 | np.ndarray) -> date:
    """One day, as a Python date."""
    return as_days(day).item()


def values_on(values: np.ndarray, first_day: np.datetime64, days: np.ndarray) -> np.ndarray:
    """Look days up in a series of consecutive days; those outside it are missing."""
    rows = (as_days(days) - first_day).astype(int)
    if not len(values):
        return np.full((*rows.shape, *values.shape[1:]), np.nan, dtype=values.dtype)
    found = np.asarray(values.take(rows, axis=0, mode="clip"))
    found[(rows < 0) | (rows >= len(values))] = np.nan
    return found


def calendar_day(days: Days) -> np.ndarray:
    """Position in a leap year, 0 to 365, so that 1 March is the same day in every year."""
    days = as_days(days)
    months = days.astype("datetime64[M]")
    return MONTH_STARTS[months.astype(int) % 12] + (days - months).astype(int)


def calendar_offset(position: ArrayLike, reference: ArrayLike) -> np.ndarray:
    """Calendar days from `reference` to `position`, the short way round the year."""
    half = CALENDAR_DAYS // 2
    return (np.subtract(position, reference) + half) % CALENDAR_DAYS - half


def month(days: Days) -> np.ndarray:
    """The month of each day, 1 to 12."""
    return as_days(days).astype("datetime64[M]").astype(int) % 12 + 1


def winter_year(days: Days) -> np.ndarray:
    """The July-to-June year, named for its January, so that no winter is split."""
    return (as_days(days).astype("datetime64[M]").astype(int) + 6) // 12 + 1970


def season(days: Days) -> np.ndarray:
    """Position in SEASONS: winter is November to March, summer the rest of the year."""
    return np.where(np.isin(month(days), WINTER_MONTHS), 0, 1)


def season_centres(count: int) -> np.ndarray:
    """Evenly spaced calendar days, the first in mid-January."""
    return 15 + np.arange(count) * CALENDAR_DAYS / count


def nearest_centre(position: np.ndarray, count: int) -> np.ndarray:
    """For each calendar day, which of the `count` season centres is nearest."""
    return np.abs(calendar_offset(position[:, None], season_centres(count))).argmin(axis=1)


def calendar_mean(values: np.ndarray, position: np.ndarray, *, window: int) -> np.ndarray:
    """For each calendar day, the mean of the rows within a centred window of it.

    Missing values are skipped; a window with none left is missing.
    """
    known = np.isfinite(values)
    sums = np.zeros((CALENDAR_DAYS, *values.shape[1:]))
    counts = np.zeros_like(sums)
    for day in np.unique(position):
        rows = position == day
        sums[day] = np.nansum(values[rows], axis=0, dtype=float)
        counts[day] = known[rows].sum(axis=0)
    sums, counts = (
        scipy.ndimage.uniform_filter1d(x, window, axis=0, mode="wrap") for x in (sums, counts)
    )
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0.5 / window)


def case_weights(days: Days) -> np.ndarray:
    """Each sorted start's weight. The weights sum to the number of independent cases.

    Regimes last about a fortnight, so starts within a week of one another share one case.
    """
    days = as_days(days)
    near = np.searchsorted(days, days + 7 * DAY, "right") - np.searchsorted(days, days - 7 * DAY)
    return 1 / near


def is_sample_day(days: Days) -> np.ndarray:
    """Mondays and Thursdays: often enough to see every regime that a daily sample would."""
    return np.is_busday(as_days(days), weekmask="Mon Thu")

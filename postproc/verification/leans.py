"""Whether a lean came true, and how often it would by chance.

A lean says that a regime will be active on more days of a week than usual, or on fewer. In most
weeks a regime is not active at all, so "fewer" usually comes true with no skill at all.
"""

import numpy as np
import xarray as xr

from postproc.calendar import as_days, calendar_day, calendar_offset
from postproc.verification import intervals
from postproc.verification.intervals import Estimate

# Weeks within so many calendar days of one another are at the same time of year.
SAME_TIME_OF_YEAR = 30


def came_true(observed: np.ndarray, usual: np.ndarray, more: np.ndarray | bool) -> np.ndarray:
    """Whether each share of active days fell on the side of `usual` that was forecast."""
    return (observed > usual) == more


def at_time_of_year(days: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Which of the days lie near this one in the calendar, in any year."""
    return np.abs(calendar_offset(calendar_day(days), calendar_day(day))) <= SAME_TIME_OF_YEAR


def lean_record(shares: xr.Dataset, *, more: bool, least: float) -> tuple[Estimate, float] | None:
    """How often one regime's leans came true, and how often they would have by chance.

    A lean's chance is how often it would have come true in the weeks at its time of year.

    Args:
        shares: The `forecast`, `climatology` and `observed` share of active days, by `start`.
        least: The smallest departure from climatology that is a lean.

    Returns:
        None if there was no such lean.
    """
    forecast, usual, observed = (shares[n].values for n in ("forecast", "climatology", "observed"))
    known = np.isfinite(observed)
    leans = known & ((forecast - usual if more else usual - forecast) >= least)
    if not leans.any():
        return None
    starts = as_days(shares["start"])
    hits = came_true(observed[leans], usual[leans], more)
    # By lean and by start.
    alike = known & at_time_of_year(starts, starts[leans, None])
    would_hit = came_true(observed, usual[leans, None], more)
    chance = (would_hit & alike).sum(axis=1) / alike.sum(axis=1)
    rate = intervals.frequency(xr.DataArray(hits, {"start": shares["start"].values[leans]}))
    return rate, float(chance.mean())

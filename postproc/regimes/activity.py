"""Weekly regime activity.

References:
    Section 2.3 of https://arxiv.org/abs/2505.02680
"""

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, known_mean
from postproc.calendar import as_days, values_on
from postproc.names import REGIMES, THRESHOLD, WEEKS, week_leads

WEEK_LEADS = np.array([week_leads(week) for week in WEEKS])
LAST_LEAD = int(WEEK_LEADS.max())
FORECAST_DIMS = ("start", "week", "regime")


def week_activity(index: np.ndarray) -> Arrays:
    """The three quantities and the mean index, from an index of shape (..., day, regime).

    The dominant regime has the most active days; ties go to the longest run, then the higher
    mean, then the regime listed first. A week with any missing value is missing altogether.
    """
    active = index > THRESHOLD
    run = np.zeros(active[..., 0, :].shape, dtype=np.int8)
    longest = run
    for day in np.moveaxis(active, -2, 0):
        run = (run + 1) * day
        longest = np.maximum(longest, run)
    count = active.sum(axis=-2, dtype=np.int8)
    mean = index.mean(axis=-2)
    days = index.shape[-2]
    rank = count.astype(np.int16) * (days + 1) + longest
    winner = np.where(rank == rank.max(axis=-1, keepdims=True), mean, -np.inf).argmax(axis=-1)
    activity = {
        "mean_active": mean > THRESHOLD,
        "share_active": count / days,
        "dominant": winner[..., None] == np.arange(index.shape[-1]),
        "mean_index": mean,
    }
    known = np.isfinite(mean).all(axis=-1, keepdims=True)
    return {name: np.where(known, values, np.nan) for name, values in activity.items()}


def member_activity(index: np.ndarray) -> Arrays:
    """Members counted: (start, member, lead from 0, regime) gives (start, week, regime)."""
    activity = week_activity(index[:, :, WEEK_LEADS])
    return {name: known_mean(values, axis=1) for name, values in activity.items()}


def observed_outcomes(index: xr.DataArray, starts: np.ndarray) -> xr.Dataset:
    """What happened after each start: weekly activity, and the daily `index` by lead."""
    leads = np.arange(LAST_LEAD + 1)
    days = as_days(starts)[:, None] + leads
    daily = values_on(index.values, as_days(index["day"])[0], days)
    weekly = week_activity(daily[:, WEEK_LEADS])
    return xr.Dataset(
        {name: (FORECAST_DIMS, values) for name, values in weekly.items()}
        | {"index": (("start", "lead", "regime"), daily.astype(np.float32))},
        coords={
            "start": as_days(starts).astype("datetime64[ns]"),
            "week": list(WEEKS),
            "lead": leads,
            "regime": list(REGIMES),
        },
    )

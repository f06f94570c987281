"""What a path of the index says of a day, a period, a spell or an event.

Each view takes the index by `lead` and `regime`, keeps any other dimension, and gives a value for
each path, NaN where a day that it needs is unknown. Applied to the observed index, it gives the
outcome. Its mean over `member` is the forecast for trajectories, and the reference for
climatological paths.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from regimecast.conditions import Condition
from regimecast.names import REGIMES, THRESHOLD


def active(index: xr.DataArray) -> xr.DataArray:
    """1 where a regime's index is above 1, else 0. Several regimes can be active at once."""
    events = (index.values > THRESHOLD).astype(np.float32)
    events[np.isnan(index.values)] = np.nan
    return index.copy(deep=False, data=events)


def share_active(index: xr.DataArray, leads: range) -> xr.DataArray:
    """The share of these days on which each regime is active.

    Raises:
        ValueError: If there are no such days, or the paths lack any of them.
    """
    return active(_within(index, leads)).sum("lead", skipna=False).astype(float) / len(leads)


def spell(index: xr.DataArray, regimes: Sequence[str], days: int, leads: range) -> xr.DataArray:
    """1 if the leads hold so many days running, on each of which one of the regimes is active.

    Raises:
        ValueError: If the paths lack any of the leads, or the spell cannot fit in them.
    """
    window = _within(index, leads).sel(regime=list(regimes)).transpose(..., "lead", "regime")
    happened = _has_run(np.asarray((window.values > THRESHOLD).any(axis=-1)), days)
    unknown = np.isnan(window.values).any(axis=(-2, -1))
    return window.isel(lead=0, regime=0, drop=True).copy(data=np.where(unknown, np.nan, happened))


def event(
    condition: Condition,
    index: xr.DataArray,
    series: Mapping[str, np.ndarray],
    start: date,
    leads: range,
    weekdays: Collection[int],
) -> np.ndarray:
    """By member, 1 if the leads hold the condition's days running.

    Args:
        series: Each by member and lead from 0, with the members of the index.
        weekdays: Those that all of its series have, where 1 is Monday. It fails on any other.

    Raises:
        ValueError: If the paths lack any of the leads, or its days cannot fit in them.
    """
    window = _within(index, leads).transpose("member", "lead", "regime")
    counts = np.isin((start.weekday() + np.array(leads)) % 7 + 1, list(weekdays))
    holds = np.tile(counts, (window.sizes["member"], 1))
    unknown = np.zeros_like(holds)
    for name, side, level in condition.thresholds():
        values = window.sel(regime=name).values if name in REGIMES else series[name][:, leads]
        holds &= values < float(level) if side == "below" else values > float(level)
        unknown |= np.isnan(values) & counts
    return np.where(unknown.any(axis=-1), np.nan, _has_run(holds, condition.days))


def _has_run(holds: np.ndarray, days: int) -> np.ndarray:
    """Whether it holds on so many days running, which are along the last axis."""
    most = holds.shape[-1]
    if not 1 <= days <= most:
        raise ValueError(f"A spell within {most} days lasts 1 to {most}, not {days}.")
    return np.asarray(sliding_window_view(holds, days, axis=-1).all(axis=-1).any(axis=-1))


def _within(index: xr.DataArray, leads: range) -> xr.DataArray:
    first, last = index["lead"].values[[0, -1]]
    if not leads or leads[0] < first or leads[-1] > last:
        raise ValueError(
            f"Leads {leads.start} to {leads.stop - 1} are not a range within {first} to {last}."
        )
    return index.sel(lead=slice(leads[0], leads[-1]))

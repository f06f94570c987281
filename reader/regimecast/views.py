"""What a path of the index says of a day, a period or a spell.

Each view takes the index by `lead` and `regime`, keeps any other dimension, and gives a value for
each path, NaN where a day that it needs is unknown. Applied to the observed index, it gives the
outcome. Its mean over `member` is the forecast for trajectories, and the reference for
climatological paths.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from regimecast.names import THRESHOLD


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
    if not 1 <= days <= len(leads):
        raise ValueError(f"A spell within {len(leads)} days lasts 1 to {len(leads)}, not {days}.")
    any_active = (window.values > THRESHOLD).any(axis=-1)
    happened = sliding_window_view(any_active, days, axis=-1).all(axis=-1).any(axis=-1)
    unknown = np.isnan(window.values).any(axis=(-2, -1))
    return window.isel(lead=0, regime=0, drop=True).copy(data=np.where(unknown, np.nan, happened))


def _within(index: xr.DataArray, leads: range) -> xr.DataArray:
    first, last = index["lead"].values[[0, -1]]
    if not leads or leads[0] < first or leads[-1] > last:
        raise ValueError(
            f"Leads {leads.start} to {leads.stop - 1} are not a range within {first} to {last}."
        )
    return index.sel(lead=slice(leads[0], leads[-1]))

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

from postproc.regimes.activity import THRESHOLD

NO_REGIME = "none"


def active(index: xr.DataArray) -> xr.DataArray:
    """1 where a regime's index is above 1, else 0. Several regimes can be active at once."""
    return index.copy(data=np.where(np.isnan(index.values), np.nan, index.values > THRESHOLD))


def leading(index: xr.DataArray) -> xr.DataArray:
    """1 for the regime with the highest index if that is above 1, else for the regime `none`."""
    threshold = xr.full_like(index.isel(regime=[0]), THRESHOLD).assign_coords(regime=[NO_REGIME])
    # `none` comes first, so that it wins where the highest index equals the threshold.
    winner = highest(xr.concat([threshold, index], "regime"))
    return winner.roll(regime=-1, roll_coords=True)


def four_regimes(index: xr.DataArray, classifier: xr.Dataset) -> xr.DataArray:
    """1 for the classic regime whose centroid is nearest, along a `regime` of those four.

    Args:
        classifier: `weight` by `classic` and `regime`, and `offset` by `classic`.
    """
    weight = classifier["weight"].sel(regime=index["regime"]).transpose("regime", "classic")
    index = index.transpose(..., "regime")
    scores = index.values @ weight.values + classifier["offset"].values
    coords = {**index.drop_vars("regime").coords, "regime": classifier["classic"].values}
    return highest(xr.DataArray(scores, coords, index.dims))


def share_active(index: xr.DataArray, leads: range) -> xr.DataArray:
    """The share of these days on which each regime is active.

    Raises:
        ValueError: If there are no such days, or the paths lack any of them.
    """
    return active(_within(index, leads)).mean("lead", skipna=False)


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


def highest(scores: xr.DataArray) -> xr.DataArray:
    """1 for the first `regime` with the highest score and 0 for the rest; NaN if any is missing."""
    scores = scores.transpose(..., "regime")
    winner = scores.values.argmax(axis=-1)[..., None] == np.arange(scores.sizes["regime"])
    unknown = np.isnan(scores.values.sum(axis=-1, keepdims=True))
    return scores.copy(data=np.where(unknown, np.nan, winner))


def _within(index: xr.DataArray, leads: range) -> xr.DataArray:
    first, last = index["lead"].values[[0, -1]]
    if not leads or leads[0] < first or leads[-1] > last:
        raise ValueError(
            f"Leads {leads.start} to {leads.stop - 1} are not a range within {first} to {last}."
        )
    return index.sel(lead=slice(leads[0], leads[-1]))

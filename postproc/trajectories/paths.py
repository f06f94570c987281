"""The shape that forecast, climatological and observed paths share."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.calendar import as_days, values_on
from postproc.names import REGIMES

MEMBERS = 1000
LAST_LEAD = 62
LEADS = np.arange(LAST_LEAD + 1)
# Paths are rounded to the middle of steps of this size. The threshold lies between two steps, so
# rounding changes no day's activity, and a file of 16-bit integers holds the paths exactly.
RESOLUTION = 1 / 256


@dataclass(frozen=True, eq=False)
class Trajectories:
    """One start's low-passed index by member, lead and regime."""

    forecast: xr.DataArray
    # What today's climate gives at this time of year, knowing nothing of the weather.
    climatology: xr.DataArray
    # The models whose calibrated members were used; none for the linear inverse model alone.
    ensembles: tuple[str, ...] = ()


def label_paths(values: np.ndarray) -> xr.DataArray:
    """Paths of shape (member, lead, regime), rounded to `RESOLUTION` and with named dimensions."""
    rounded = (np.ceil(values / RESOLUTION) - 0.5) * RESOLUTION
    coords = {"member": np.arange(len(values)), "lead": LEADS, "regime": list(REGIMES)}
    return xr.DataArray(rounded.astype(np.float32), coords, name="index")


def observed_paths(index: xr.DataArray, starts: np.ndarray) -> xr.DataArray:
    """The observed index by start, lead and regime, NaN where it is not known.

    Args:
        index: By consecutive `day` and `regime`.
    """
    starts = as_days(starts)
    values = values_on(index.values, as_days(index["day"])[0], starts[:, None] + LEADS)
    coords = {"start": starts.astype("datetime64[ns]"), "lead": LEADS, "regime": list(REGIMES)}
    return xr.DataArray(values, coords, name="index")

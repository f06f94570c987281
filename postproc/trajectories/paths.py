"""The shape that forecast, climatological and observed paths share."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.calendar import as_days, values_on
from postproc.names import REGIMES

MEMBERS = 1000
LAST_LEAD = 62
LEADS = np.arange(LAST_LEAD + 1)
# Whatever is left of a forecast's departure from climatology is faded out between these leads.
FADE_LEADS = (42, 60)
# Paths are rounded to the middle of steps of this size. The threshold lies between two steps, so
# rounding changes no day's activity, and a file of 16-bit integers holds the paths exactly.
RESOLUTION = 1 / 256


@dataclass(frozen=True, eq=False)
class Trajectories:
    """One start's low-passed index by member, lead and regime."""

    forecast: xr.DataArray
    # What today's climate gives at this time of year, knowing nothing of the weather.
    climatology: xr.DataArray
    # The models whose members were used; none for the linear inverse model alone.
    ensembles: tuple[str, ...] = ()
    # What `views.four_regimes` needs, unless the release lacks it.
    classifier: xr.Dataset | None = None
    # By member: the day of the record that stands for the start in its stretch.
    analogue_days: np.ndarray | None = None


def fading(leads: np.ndarray) -> np.ndarray:
    """1 up to the first of `FADE_LEADS`, falling smoothly to 0 at the second."""
    return np.cos(np.interp(leads, FADE_LEADS, [0, np.pi / 2])).astype(np.float32) ** 2


def label_paths(values: np.ndarray) -> xr.DataArray:
    """From (lead, member, regime) values to paths by member, lead and regime, rounded."""
    # Each regime and lead has its members side by side in memory, where views read them fastest.
    values = np.ascontiguousarray(np.moveaxis(values, -1, 0), np.float32).T
    rounded = (np.ceil(values / RESOLUTION) - 0.5) * RESOLUTION
    coords = {"member": np.arange(len(values)), "lead": LEADS, "regime": list(REGIMES)}
    return xr.DataArray(rounded, coords, name="index")


def observed_paths(index: xr.DataArray, starts: np.ndarray) -> xr.DataArray:
    """The observed index by start, lead and regime, NaN where it is not known.

    Args:
        index: By consecutive `day` and `regime`.
    """
    starts = as_days(starts)
    values = values_on(index.values, as_days(index["day"])[0], starts[:, None] + LEADS)
    coords = {"start": starts.astype("datetime64[ns]"), "lead": LEADS, "regime": list(REGIMES)}
    return xr.DataArray(values, coords, name="index")

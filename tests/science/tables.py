"""Small labelled tables of forecasts, for tests of what is done with them."""

import numpy as np
import xarray as xr

from postproc.calendar import season
from postproc.names import REGIMES, WEEKS


def spaced_starts(count):
    """Starts so far apart that each is an independent case."""
    return np.datetime64("1960-01-01") + 15 * np.arange(count)


def weekly(values, starts):
    """Values that broadcast to (start, week, regime), with the coordinates of a forecast."""
    coords = {
        "start": starts.astype("datetime64[ns]"),
        "week": list(WEEKS),
        "regime": list(REGIMES),
    }
    values = np.broadcast_to(values, (len(starts), len(WEEKS), len(REGIMES))).astype(float)
    return xr.DataArray(values, coords).assign_coords(season=("start", season(starts)))

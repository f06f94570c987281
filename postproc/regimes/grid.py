"""The one grid that all fields are put on before any arithmetic.

Its points are points of the S2S grid and of every usual ERA5 grid, so provider data are only
subsampled. Regime patterns span thousands of kilometres; a finer grid adds cost and no signal.
"""

import numpy as np
import xarray as xr

SOUTH, NORTH, WEST, EAST = 30.0, 90.0, -80.0, 40.0
LATITUDES = np.arange(30.0, 90.1, 3.0)
LONGITUDES = np.arange(-78.0, 39.1, 3.0)
GRID = ("latitude", "longitude")


def area_weights(field: xr.DataArray | xr.Dataset) -> xr.DataArray:
    """The cosine of latitude at every point of the field's grid, scaled to sum to 1."""
    weights = np.cos(np.deg2rad(field["latitude"])) * xr.ones_like(field["longitude"], dtype=float)
    return weights / weights.sum()

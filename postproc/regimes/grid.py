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
# The published index is a mean over a 0.5-degree grid, whose cells reach this far past the box.
BOX_MARGIN = 0.25


def cell_areas() -> np.ndarray:
    """The share of the box that is nearest to each grid point, by latitude and longitude.

    Nearly half of a whole cell at 30N lies outside the box. Counting that half would make the
    index 3% too small against the published normalisation.
    """
    parallels = _cell_edges(LATITUDES, SOUTH - BOX_MARGIN, NORTH)
    meridians = _cell_edges(LONGITUDES, WEST - BOX_MARGIN, EAST + BOX_MARGIN)
    areas = np.outer(np.diff(np.sin(np.deg2rad(parallels))), np.diff(meridians))
    return areas / areas.sum()


def _cell_edges(centres: np.ndarray, first: float, last: float) -> np.ndarray:
    return np.r_[first, (centres[:-1] + centres[1:]) / 2, last]


def area_weights(field: xr.DataArray | xr.Dataset) -> xr.DataArray:
    """The cosine of latitude at every point of the field's grid, scaled to sum to 1."""
    weights = np.cos(np.deg2rad(field["latitude"])) * xr.ones_like(field["longitude"], dtype=float)
    return weights / weights.sum()

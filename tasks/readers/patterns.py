"""The seven regime patterns, from a netCDF file."""

import re
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import xarray as xr

from postproc.errors import InputError
from postproc.names import REGIME_NAMES, REGIMES
from postproc.regimes.grid import GRID, LATITUDES, LONGITUDES
from postproc.regimes.regrid import box_window
from tasks.readers.netcdf_file import grid_dimensions, open_netcdf
from tasks.readers.slabs import naming

SPELLINGS = {
    spelling.lower(): regime for regime in REGIMES for spelling in (regime, REGIME_NAMES[regime])
}


def read_patterns(path: Path) -> xr.DataArray:
    """Patterns as (regime, latitude, longitude) on the product grid, matched to regimes by name."""
    with naming(str(path)), open_netcdf(path) as dataset:
        field, dimension, regimes = _named_patterns(dataset)
        field, latitude, longitude = grid_dimensions(field)
        window = box_window(field[latitude].values.ravel(), field[longitude].values.ravel())
        values = field.transpose(dimension, latitude, longitude).values.astype(float)
        order = np.array([regimes.index(regime) for regime in REGIMES])
        values = values[np.ix_(order, window.rows.positions, window.columns.positions)]
        for regime, pattern in zip(REGIMES, values, strict=True):
            # Anomalies in metres or as geopotential stay far below this; fill values do not.
            if not (abs(pattern) < 9000).all() or not np.ptp(pattern) or pattern.min() > 400:
                raise InputError(
                    f"the pattern of {regime} has missing values, is constant or is no anomaly",
                    "Supply complete anomaly patterns over the regime box.",
                )
    coords = {"regime": list(REGIMES), "latitude": LATITUDES, "longitude": LONGITUDES}
    return xr.DataArray(window.interpolate(values), coords, ("regime", *GRID), name="patterns")


def _named_patterns(dataset: xr.Dataset) -> tuple[xr.DataArray, Hashable, list[str]]:
    fields = [field.squeeze() for field in dataset.data_vars.values()]
    fields = [field for field in fields if field.ndim == 3 and len(REGIMES) in field.shape]
    if len(fields) > 1:
        fields = [field for field in fields if "mean" in str(field.name).lower()] or fields
    if len(fields) != 1:
        raise InputError(
            f"it should hold one variable of seven maps, but has {len(fields)} among "
            f"{list(dataset.data_vars)}",
            "Supply one with dimensions (regime, latitude, longitude).",
        )
    field = fields[0]
    dimension = field.dims[field.shape.index(len(REGIMES))]
    candidates = [
        list(labels.values.astype(str))
        for labels in dataset.variables.values()
        if labels.dims == (dimension,) and labels.dtype.kind in "OSU"
    ]
    if listed := field.attrs.get("ClassNames", dataset.attrs.get("ClassNames")):
        candidates.append(re.findall(r"\w+", str(listed)))
    for names in candidates:
        regimes = [SPELLINGS.get(name.strip().lower(), name) for name in names]
        if sorted(regimes) == sorted(REGIMES):
            return field, dimension, regimes
    found = f"are called {' '.join(candidates[0])}" if candidates else "have no names"
    raise InputError(
        f"its patterns {found}",
        f"Name them {' '.join(REGIMES)}, in any order, in a coordinate along {dimension!r} or in "
        "a ClassNames attribute.",
    )

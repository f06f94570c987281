"""The wanted fields of a netCDF file or a Zarr folder."""

import math
import re
from collections.abc import Hashable, Iterator
from itertools import product

import numpy as np
import xarray as xr

from postproc.errors import InputError
from postproc.regimes.regrid import GridWindow
from tasks.readers.netcdf_file import Grid, find_grid
from tasks.readers.netcdf_labels import field_labels
from tasks.readers.slabs import (
    ENSEMBLE_STATISTICS,
    LABELS,
    MAX_FIELDS,
    SLAB_VALUES,
    Names,
    NoSuchField,
    Slab,
    check_size,
)
from tasks.readers.variables import HEIGHT, VARIABLES, Variable

LEVEL_NAME = re.compile(r"p|p?lev(el|elist|els)?|(air_)?pres(sure)?(_level)?|isobaric\w*", re.I)
NEAR_SURFACE = re.compile(r"\b(u10|uas|10u)\b|\b10+[ _-]?(m|metres?|meters?)\b", re.I)
HECTOPASCALS = {
    **dict.fromkeys(("pa", "pascal", "pascals"), 0.01),
    **dict.fromkeys(("hpa", "hectopascal", "hectopascals", "mb", "mbar"), 1.0),
    **dict.fromkeys(("millibar", "millibars"), 1.0),
}


def read_dataset(
    dataset: xr.Dataset, wanted: Variable, names: Names, *, forecast: bool
) -> Iterator[Slab]:
    field, grid = find_grid(_variable(dataset, wanted, names))
    window = wanted.grid.window(grid.latitudes, grid.longitudes)
    return read_field(field, grid, window, field_labels(dataset, field, names, forecast=forecast))


def read_field(
    field: xr.DataArray, grid: Grid, window: GridWindow, labels: dict[str, xr.Variable]
) -> Iterator[Slab]:
    """The window of every field in one variable, with its `field_labels`."""
    sizes = {dim: size for dim, size in field.sizes.items() if dim not in grid.positions}
    _check_dimensions(field, sizes, labels)

    # Slices read much faster than lists of positions, so read the rectangle around the window.
    inside = np.ix_(window.rows.positions, window.columns.positions)
    positions = {dim: each[inside] for dim, each in grid.positions.items()}
    around = {dim: slice(each.min(), each.max() + 1) for dim, each in positions.items()}
    shape = [int(np.ptp(each)) + 1 for each in positions.values()]
    points = np.ravel_multi_index([each - each.min() for each in positions.values()], shape)
    variable = field.variable.isel(around, missing_dims="ignore")
    units = str(field.attrs.get("units", ""))
    for block in _blocks(sizes, max(2 * SLAB_VALUES // max(math.prod(shape), 2000), 1)):
        part = variable.isel(block).load().set_dims([*sizes, *positions])
        values = part.values.reshape(-1, math.prod(shape)).take(points, axis=1)
        table = np.empty(part.shape[: len(sizes)], LABELS)
        for name, label in labels.items():
            table[name] = label.isel(block, missing_dims="ignore").set_dims([*sizes]).values
        finished = ~np.isnat(table["start"].ravel())
        if finished.any():
            yield Slab(table.ravel()[finished], values[finished].astype(float), units, window)


def _variable(dataset: xr.Dataset, wanted: Variable, names: Names) -> xr.DataArray:
    known = [wanted, *VARIABLES.values()]
    # Some writers leave scalar times and levels unlinked, as variables of their own.
    scalars = (name for name, each in dataset.data_vars.items() if each.ndim < 2)
    dataset = dataset.set_coords([name for name in scalars if not _kind(dataset[name], known)])
    fields = list(dataset.data_vars.values())
    candidates = [field for field in fields if _kind(field, known) is wanted]
    # Beside `z_500`, a plain `z` is the height of the ground.
    level = str(wanted.hectopascals)
    candidates.sort(key=lambda field: level not in str(field.name))
    others = (_kind(field, known) for field in fields if not _level(field))
    if not wanted.needs_no_level and any(other and other.plausible_mean for other in others):
        # With no level named, a wind beside Z500 is most likely the wind at 500 hPa.
        candidates = [each for each in candidates if _level(each) or level in str(each.name)]
    given = [field for field in fields if field.name == names.variable]
    if names.variable and _meant_by_name(given, known) is wanted:
        candidates = given
    for field in candidates:
        if (on_level := _on_level(field, wanted.hectopascals)) is not None and on_level.size:
            return on_level
    held = ", ".join(_describe(field) for field in fields[:8]) or "coordinates"
    called = f" called {names.variable!r}" if names.variable and not given else ""
    raise NoSuchField(
        f"it holds no {wanted.description}{called}, only {held}",
        "Supply a file with that field, or give its name as `variable` in the settings.",
    )


def _kind(field: xr.DataArray, known: list[Variable]) -> Variable | None:
    for spelling in (str(field.name), str(field.attrs.get("standard_name"))):
        for variable in known:
            if re.fullmatch(variable.netcdf_names, spelling, re.I):
                # Any u may be an `eastward_wind`: u850 is, too.
                is_clear = spelling == field.name or variable.needs_no_level or _level(field)
                return variable if is_clear else None
    return None


def _meant_by_name(given: list[xr.DataArray], known: list[Variable]) -> Variable:
    """One `names.variable` serves for all, so it counts for the one that its name or unit fits."""
    for field in given:
        by_unit = (each for each in known if each.units.include(str(field.attrs.get("units", ""))))
        if variable := _kind(field, known) or next(by_unit, None):
            return variable
    return HEIGHT


def _level(field: xr.DataArray) -> Hashable | None:
    for name, coordinate in field.coords.items():
        units = str(coordinate.attrs.get("units", "")).lower()
        if units in HECTOPASCALS or LEVEL_NAME.fullmatch(str(name)):
            return name
    return None


def _pressures(level: xr.DataArray) -> np.ndarray:
    """In hPa; NaN for levels that are not pressures."""
    if level.dtype.kind not in "iuf" or level.ndim > 1:
        return np.array([np.nan])
    values = level.values.ravel().astype(float)
    units = str(level.attrs.get("units", "")).lower()
    if not units:
        units = "pa" if level.name == "isobaricInPa" or (values > 1100).any() else "hpa"
    return values * HECTOPASCALS.get(units, np.nan)


def _on_level(field: xr.DataArray, hectopascals: int | None) -> xr.DataArray | None:
    if field.attrs.get("GRIB_dataType") in ENSEMBLE_STATISTICS:
        return None
    if hectopascals is None:
        return None if _level(field) else field
    if NEAR_SURFACE.search(f"{field.name} {field.attrs.get('long_name', '')}"):
        return None
    if (level := _level(field)) is None:
        isobaric = str(field.attrs.get("GRIB_typeOfLevel", "isobaric")).startswith("isobaric")
        return field if isobaric and not {"height", "heightAboveGround"} & {*field.coords} else None
    matches = np.flatnonzero(np.isclose(_pressures(field[level]), hectopascals))
    return field.isel(dict.fromkeys(field[level].dims, matches[0])) if matches.size else None


def _describe(field: xr.DataArray) -> str:
    if not field.size:
        return f"{field.name} (empty)"
    if (level := _level(field)) is None or np.isnan(pressures := _pressures(field[level])).any():
        return str(field.name)
    listed = "/".join(f"{each:g}" for each in pressures[:6])
    return f"{field.name} at {listed}{'/...' if pressures.size > 6 else ''} hPa"


def _check_dimensions(
    field: xr.DataArray, sizes: dict[Hashable, int], labels: dict[str, xr.Variable]
) -> None:
    check_size(math.prod(sizes.values()), MAX_FIELDS, "fields in a file")
    known = {dim for label in labels.values() for dim in label.dims}
    told_apart = {
        dim
        for label in labels.values()
        for dim in label.dims
        if (label != label.isel({dim: 0})).any()
    }
    if unknown := [dim for dim, size in sizes.items() if size > 1 and dim not in told_apart]:
        raise InputError(
            f"the dimension {unknown[0]!r} of {field.name!r} is not recognised",
            "If it is the start, lead or member, name it so in the settings; otherwise select one "
            "entry of it.",
        )
    if stray := known - set(sizes):
        raise InputError(
            f"its start, lead or member varies along {stray.pop()!r}, an axis of the grid",
            "Correct the names in the settings.",
        )


def _blocks(sizes: dict[Hashable, int], fields: int) -> Iterator[dict[Hashable, slice]]:
    """Blocks of at most so many fields, in the order in which the file stores them."""
    slices = {}
    for dim, size in reversed(sizes.items()):
        step = min(size, fields)
        slices[dim] = [slice(first, first + step) for first in range(0, size, step)]
        fields //= step
    for block in product(*(slices[dim] for dim in sizes)):
        yield dict(zip(sizes, block, strict=True))

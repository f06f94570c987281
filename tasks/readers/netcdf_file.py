"""Open a netCDF file that is known to be whole, and find its grid."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr
from scipy.io import netcdf_file

from postproc.errors import InputError
from tasks.readers.slabs import MAX_FIELDS, MAX_GRID_POINTS, check_size

AXES = {
    "latitude": (("latitude", "lat", "lats", "y"), ("degrees_north", "degree_north")),
    "longitude": (("longitude", "lon", "lons", "long", "x"), ("degrees_east", "degree_east")),
}


@contextmanager
def open_netcdf(path: Path) -> Iterator[xr.Dataset]:
    """The file, lazily, with times left as numbers so that one odd axis does not spoil the rest."""
    try:
        _require_whole(path)
        with netCDF4.Dataset(path) as file:
            for dimension in file.dimensions.values():
                check_size(len(dimension), MAX_FIELDS, f"entries along {dimension.name!r}")
            store = xr.backends.NetCDF4DataStore(file)
            yield xr.open_dataset(store, decode_times=False, decode_timedelta=False, cache=False)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(
            f"it cannot be read ({error.strerror})", "Check the path and its permissions."
        ) from None
    except (OSError, RuntimeError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"it is cut short, damaged or not netCDF ({cause})", "Fetch it again."
        ) from None


@dataclass(frozen=True)
class Grid:
    """A regular grid, and where its points lie along a field's dimensions."""

    latitudes: np.ndarray
    longitudes: np.ndarray
    positions: dict[Hashable, np.ndarray]  # for each of the grid's dimensions, by row and column


def find_grid(field: xr.DataArray) -> tuple[xr.DataArray, Grid]:
    """The field and its grid, which has two dimensions or is flattened to one."""
    latitude, longitude = (field[name] for name in axis_names(field))
    if latitude.ndim == 1 and latitude.dims == longitude.dims:
        return field, _unflattened(latitude, longitude)
    field, rows, columns = grid_dimensions(field)
    latitudes, longitudes = field[rows].values.ravel(), field[columns].values.ravel()
    positions = np.broadcast_arrays(*np.indices((latitudes.size, longitudes.size), sparse=True))
    return field, Grid(latitudes, longitudes, dict(zip((rows, columns), positions, strict=True)))


def _unflattened(latitude: xr.DataArray, longitude: xr.DataArray) -> Grid:
    latitudes, rows = np.unique(latitude.values, return_inverse=True)
    longitudes, columns = np.unique(longitude.values, return_inverse=True)
    places = rows * longitudes.size + columns
    if not latitudes.size * longitudes.size == places.size == np.unique(places).size:
        raise InputError(
            f"its grid is flattened to one dimension, {latitude.dims[0]!r}, and the points do not "
            "form a regular latitude-longitude grid",
            "Regrid it to one.",
        )
    positions = np.argsort(places).reshape(latitudes.size, longitudes.size)
    return Grid(latitudes, longitudes, {latitude.dims[0]: positions})


def axis_names(field: xr.DataArray) -> list[Hashable]:
    """What the field calls its latitude and its longitude."""
    found = []
    for axis, (names, units) in AXES.items():
        marked = [
            name
            for name, coordinate in field.coords.items()
            if coordinate.attrs.get("standard_name") == axis
            or str(coordinate.attrs.get("units")).lower() in units
        ]
        named = [name for each in names for name in field.coords if str(name).lower() == each]
        if not marked + named:
            raise InputError(
                f"{field.name!r} has no {axis} coordinate among {list(field.coords)}",
                f"Supply a regular latitude-longitude grid with a coordinate called {axis!r}.",
            )
        found.append((marked + named)[0])
    return found


def grid_dimensions(field: xr.DataArray) -> tuple[xr.DataArray, Hashable, Hashable]:
    """The field with latitude and longitude as dimensions (or scalars), and their two names."""
    found = axis_names(field)
    for name in [each for each in found if field[each].dims]:
        if field[name].ndim > 1 or field[found[0]].dims == field[found[1]].dims:
            raise InputError(
                f"its grid is not regular: {name!r} is no axis of its own",
                "Regrid it to a regular latitude-longitude grid.",
            )
        if field[name].dims != (name,):
            field = field.swap_dims({field[name].dims[0]: name})
    latitude, longitude = found
    check_size(field[latitude].size * field[longitude].size, MAX_GRID_POINTS, "points in a grid")
    return field, latitude, longitude


def _require_whole(path: Path) -> None:
    """Past the end of a netCDF-3 file on disk the library reads zeros; in memory it fails."""
    with path.open("rb") as stream:
        signature = stream.read(4)
    try:
        if signature in (b"CDF\x01", b"CDF\x02"):
            netcdf_file(path, mmap=True).close()
        elif signature.startswith(b"CDF"):  # SciPy does not know the 64-bit data format
            with netCDF4.Dataset(path.name, memory=np.memmap(path, mode="r").data) as file:
                for variable in file.variables.values():
                    variable[(slice(-1, None),) * variable.ndim]
    except (ValueError, LookupError, TypeError, OverflowError, OSError, RuntimeError):
        raise InputError("the netCDF file is cut short or damaged", "Fetch it again.") from None

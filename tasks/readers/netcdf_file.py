"""Open a netCDF file that is known to be whole, and find its grid."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import netCDF4
import xarray as xr

from postproc.errors import InputError
from tasks.readers.slabs import MAX_FIELDS, MAX_GRID_POINTS, check_size

CLASSIC_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))
AXES = {
    "latitude": (("latitude", "lat", "lats", "y"), ("degrees_north", "degree_north")),
    "longitude": (("longitude", "lon", "lons", "long", "x"), ("degrees_east", "degree_east")),
}


@contextmanager
def open_netcdf(path: Path) -> Iterator[xr.Dataset]:
    """The file, lazily, with times left as numbers so that one odd axis does not spoil the rest."""
    try:
        with path.open("rb") as stream:
            if stream.read(3) == b"CDF" and _classic_length(stream) > path.stat().st_size:
                raise InputError("the netCDF file is cut short. Fetch it again.")
        with netCDF4.Dataset(path) as file:
            for dimension in file.dimensions.values():
                check_size(len(dimension), MAX_FIELDS, f"entries along {dimension.name!r}")
            store = xr.backends.NetCDF4DataStore(file)
            yield xr.open_dataset(store, decode_times=False, decode_timedelta=False, cache=False)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(
            f"it cannot be read ({error.strerror}). Check the path and its permissions."
        ) from None
    except (OSError, RuntimeError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"it is cut short, damaged or not netCDF ({cause}). Fetch it again."
        ) from None


def grid_dimensions(field: xr.DataArray) -> tuple[xr.DataArray, Hashable, Hashable]:
    """The field with latitude and longitude as dimensions (or scalars), and their two names."""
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
                f"{field.name!r} has no {axis} coordinate among {list(field.coords)}. "
                f"Supply a regular latitude-longitude grid with a coordinate called {axis!r}."
            )
        found.append((marked + named)[0])
    for name in [each for each in found if field[each].dims]:
        if field[name].ndim > 1 or field[found[0]].dims == field[found[1]].dims:
            raise InputError(
                f"its grid is not regular: {name!r} is no axis of its own. "
                "Regrid it to a regular latitude-longitude grid."
            )
        if field[name].dims != (name,):
            field = field.swap_dims({field[name].dims[0]: name})
    latitude, longitude = found
    check_size(field[latitude].size * field[longitude].size, MAX_GRID_POINTS, "points in a grid")
    return field, latitude, longitude


def _classic_length(stream: IO[bytes]) -> int:
    """The length that a netCDF-3 header promises; the library reads zeros past a file's end."""

    def number(size: int) -> int:
        if len(content := stream.read(size)) < size:
            raise OSError("the header is incomplete")
        return int.from_bytes(content)

    def entries() -> Iterator[None]:
        """Step through a list, to just after each entry's name."""
        number(4)
        for _ in range(number(word)):
            skip(number(word))
            yield

    def skip(size: int) -> None:
        stream.seek(size + -size % 4, 1)

    def skip_attributes() -> None:
        for _ in entries():
            skip(CLASSIC_TYPE_BYTES[number(4)] * number(word))

    version = number(1)
    word = 8 if version == 5 else 4
    records = number(word)
    fixed, recorded = [], []
    try:
        sizes = [number(word) for _ in entries()]
        skip_attributes()
        for _ in entries():
            shape = [sizes[number(word)] for _ in range(number(word))]
            skip_attributes()
            size = CLASSIC_TYPE_BYTES[number(4)] * math.prod(filter(None, shape))
            number(word)
            begin = number(4 if version == 1 else 8)
            if 0 in shape:
                recorded.append((begin, size))
            else:
                fixed.append(begin + size)
    except (KeyError, IndexError, OverflowError, ValueError):
        raise OSError("the header makes no sense") from None
    stride = sum(size + (-size % 4 if len(recorded) > 1 else 0) for _, size in recorded)
    ends = [begin + (records - 1) * stride + size for begin, size in recorded if records]
    return max(fixed + ends, default=0)

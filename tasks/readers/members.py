"""A member's number, which is the same in every file that holds it."""

import re
import zlib

import numpy as np
import xarray as xr

from postproc.errors import InputError

# Digits, or NCEP's names for the members that its GRIB files number: c00, p01, gep02.
NUMBERED = re.compile(r"(?:ge)?c(0+)|(?:(?:ge)?p)?([0-9]{1,9})", re.I)
FIRST_NAMED = 10**9


def member_labels(coordinate: xr.DataArray) -> tuple[xr.Variable, xr.Variable]:
    """Each member's number, and its name where that is no number.

    Such a member's number is a checksum of its name, since its position differs from file to file.
    """
    values = coordinate.values
    names = np.full(values.shape, "", dtype=object)
    if values.dtype.kind not in "iuf":
        text = np.char.strip(values.astype(str))
        values = np.vectorize(_number, otypes=[int])(text)
        names = np.where(values >= FIRST_NAMED, text, "")
    if not (values == np.round(values)).all():
        raise InputError(
            f"the members in {coordinate.name!r} are not whole numbers", "Number them 0, 1, 2..."
        )
    if coordinate.dims == (coordinate.name,) and np.unique(values).size < values.size:
        raise InputError(
            f"two members in {coordinate.name!r} have the same name or number", "Give each its own."
        )
    return xr.Variable(coordinate.dims, values.astype(int)), xr.Variable(coordinate.dims, names)


def _number(name: str) -> int:
    if numbered := NUMBERED.fullmatch(name):
        return int(numbered[1] or numbered[2])
    return FIRST_NAMED + zlib.crc32(name.lower().encode())

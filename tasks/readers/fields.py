"""500 hPa heights and the vortex wind, from GRIB, netCDF, Zarr or a zip of them."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from postproc.errors import InputError
from postproc.quality.fields import impossible_height
from postproc.regimes.grid import GRID, LATITUDES, LONGITUDES
from postproc.regimes.regrid import box_window, circle_window
from tasks.readers.containers import read_any
from tasks.readers.grib import read_grib
from tasks.readers.netcdf import read_dataset
from tasks.readers.slabs import Names, NoSuchField, Slab, Wanted, naming
from tasks.readers.units import metres_a_second_per_unit, metres_per_unit

__all__ = ["Names", "NoSuchField", "read_heights", "read_vortex_wind"]

FASTEST_WIND = 200.0
USUAL_NAMES = Names()
HEIGHT = Wanted("500 hPa height (z or gh)", 500, False, box_window)
_vortex_circle = partial(circle_window, latitude=60.0)
VORTEX_WIND = Wanted("zonal wind at 10 hPa (u)", 10, True, _vortex_circle)

log = logging.getLogger(__name__)


def read_heights(
    path: Path,
    names: Names = USUAL_NAMES,
    *,
    label: str | None = None,
    forecast: bool = False,
    blanks: list[np.datetime64] | None = None,
) -> Iterator[xr.Dataset]:
    """Every complete 500 hPa height field of a file, in bounded batches and in the file's order.

    Args:
        label: What messages call the file, in place of its path.
        forecast: The file holds forecasts, though it may have only valid times to show for it.
        blanks: Collects the start of each field that is left out.

    Yields:
        ``height(field, latitude, longitude)`` in metres on the product grid and, along ``field``,
        ``mean_height``, ``start``, ``lead_hours``, ``member``, ``is_forecast``, ``set_date``,
        ``process``, ``preliminary`` and ``member_name``. Fields with missing values in the box
        are left out.

    Raises:
        NoSuchField: If the file has no such field.
        InputError: For any other fault. It may follow sound batches, so keep none until the end.
    """
    label = label or str(path)
    with naming(label):
        for slab in _complete_slabs(path, HEIGHT, names, label, forecast, blanks):
            heights, means = heights_on_grid(slab)
            yield _batch(slab).assign(
                height=xr.DataArray(
                    heights,
                    dims=("field", *GRID),
                    coords=dict(zip(GRID, (LATITUDES, LONGITUDES), strict=True)),
                ),
                mean_height=("field", means),
            )


def read_vortex_wind(
    path: Path,
    names: Names = USUAL_NAMES,
    *,
    label: str | None = None,
    forecast: bool = False,
    blanks: list[np.datetime64] | None = None,
    whole_circle: bool = True,
) -> Iterator[xr.Dataset]:
    """As `read_heights`, but with ``wind(field)``: the zonal mean of u at 10 hPa, 60N, in m/s.

    With ``whole_circle=False`` it is the mean over whatever longitudes the file has. That checks
    the decoding of a sample, and is no vortex index.
    """
    label = label or str(path)
    wanted = replace(VORTEX_WIND, window=partial(_vortex_circle, whole=whole_circle))
    with naming(label):
        for slab in _complete_slabs(path, wanted, names, label, forecast, blanks):
            yield _batch(slab).assign(wind=("field", zonal_mean_winds(slab)))


def heights_on_grid(slab: Slab) -> tuple[np.ndarray, np.ndarray]:
    """Complete fields in metres, by field, latitude and longitude, and their means over the box.

    Raises:
        InputError: If one is implausible.
    """
    means = slab.window.box_mean(slab.values)
    factors = metres_per_unit(slab.units, means)
    step = slab.window.rows.degrees[1] - slab.window.rows.degrees[0]
    if fault := impossible_height(slab.values, factors, means * factors, step):
        raise InputError(f"{_describe_field(slab, fault[0])} {fault[1]}")
    heights = slab.window.interpolate(slab.values) * factors[:, None, None]
    return heights.astype(np.float32), means * factors


def zonal_mean_winds(slab: Slab) -> np.ndarray:
    """Each complete field's mean around its circle in m/s. It raises as `heights_on_grid` does."""
    winds = slab.values * metres_a_second_per_unit(slab.units)
    fastest = abs(winds).max(axis=(1, 2))
    if fastest.max() > FASTEST_WIND:
        raise InputError(
            f"{_describe_field(slab, int(fastest.argmax()))} is not a plausible wind: it reaches "
            f"{fastest.max():.6g} m/s. Check its units, and declare any fill value."
        )
    return slab.window.interpolate(winds).mean(axis=(1, 2))


def _describe_field(slab: Slab, position: int) -> str:
    label = slab.labels[position]
    text = f"the field of {np.datetime_as_string(label['start'], unit='m')}"
    if label["is_forecast"]:
        text += f" +{label['lead_hours']} h, member {label['member']},"
    return text


def _complete_slabs(
    path: Path,
    wanted: Wanted,
    names: Names,
    label: str,
    forecast: bool,
    blanks: list[np.datetime64] | None,
) -> Iterator[Slab]:
    with_holes = 0
    for slab in read_any(
        path,
        partial(read_grib, wanted=wanted, forecast=forecast),
        partial(read_dataset, wanted=wanted, names=names, forecast=forecast),
    ):
        missing = np.isnan(slab.values)
        complete = ~missing.any(axis=(1, 2))
        if complete.all():
            yield slab
            continue
        if blanks is not None:
            blanks.extend(slab.labels["start"][~complete])
        with_holes += (~complete & ~missing.all(axis=(1, 2))).sum()
        if complete.any():
            yield replace(slab, labels=slab.labels[complete], values=slab.values[complete])
    if with_holes:
        log.warning("%s: %d fields have holes and count as missing", label, with_holes)


def _batch(slab: Slab) -> xr.Dataset:
    names = slab.labels.dtype.names or ()
    return xr.Dataset({name: ("field", slab.labels[name].copy()) for name in names})

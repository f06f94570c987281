"""A variable's fields, from GRIB, netCDF, Zarr or a zip of them."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from postproc.arrays import in_blocks
from postproc.errors import InputError
from tasks.readers.containers import read_any
from tasks.readers.grib import read_grib
from tasks.readers.netcdf import read_dataset
from tasks.readers.slabs import LABELS, Names, NoSuchField, Slab, naming
from tasks.readers.variables import Variable

__all__ = ["Names", "NoSuchField", "on_kept_grid", "read_fields"]

USUAL_NAMES = Names()

log = logging.getLogger(__name__)


def read_fields(
    variable: Variable,
    path: Path,
    names: Names = USUAL_NAMES,
    *,
    label: str | None = None,
    forecast: bool = False,
    blanks: list[np.datetime64] | None = None,
) -> Iterator[xr.Dataset]:
    """Every complete field of a variable in a file, in bounded batches and in the file's order.

    Args:
        label: What messages call the file, in place of its path.
        forecast: The file holds forecasts, though it may have only valid times to show for it.
        blanks: Collects the start of each field that is left out.

    Yields:
        Under the variable's name, its values by ``field`` on its kept grid and in our unit. Along
        ``field``, each one's ``mean``, ``start``, ``lead_hours``, ``member``, ``is_forecast``,
        ``set_date``, ``process``, ``preliminary`` and ``member_name``. Fields with missing values
        in the part that is needed are left out.

    Raises:
        NoSuchField: If the file has no such field.
        InputError: For any other fault. It may follow sound batches, so keep none until the end.
    """
    label, coords = label or str(path), variable.grid.coords
    with naming(label):
        for slab in _complete_slabs(path, variable, names, label, forecast, blanks):
            values, means = on_kept_grid(variable, slab)
            labels = {name: ("field", slab.labels[name].copy()) for name in LABELS.names or ()}
            fields = {variable.name: (("field", *coords), values), "mean": ("field", means)}
            yield xr.Dataset(labels | fields, coords)


def on_kept_grid(variable: Variable, slab: Slab) -> tuple[np.ndarray, np.ndarray]:
    """Complete fields in our unit on the variable's kept grid, and their means.

    Raises:
        InputError: If one is implausible.
    """
    means = variable.grid.mean(slab.window, slab.values)
    factors, offsets = variable.units.conversions(slab.units, means, variable.plausible)
    means = means * factors + offsets
    if fault := _implausibility(variable, slab, factors, offsets, means):
        raise InputError(f"{_describe_field(slab, fault[0])} {fault[1]}")

    def kept(values: np.ndarray, factor: np.ndarray, offset: np.ndarray) -> np.ndarray:
        return (variable.grid.keep(slab.window, values) * factor + offset).astype(np.float32)

    by_field = (-1, *[1] * len(variable.grid.shape))
    return in_blocks(kept, slab.values, factors.reshape(by_field), offsets.reshape(by_field)), means


def _implausibility(
    variable: Variable, slab: Slab, factors: np.ndarray, offsets: np.ndarray, means: np.ndarray
) -> tuple[int, str] | None:
    """The position of a field that cannot be the variable, and a sentence's end that says why."""
    lowest, highest = (f(slab.values, axis=(1, 2)) * factors + offsets for f in (np.min, np.max))
    low, high = variable.plausible
    least_mean, most_mean = variable.plausible_mean or variable.plausible
    plausible = (lowest >= low) & (highest <= high) & (means >= least_mean) & (means <= most_mean)
    if not plausible.all():
        first = int(plausible.argmin())
        return first, (
            f"is not a plausible {variable.title}: it runs from {lowest[first]:.6g} to "
            f"{highest[first]:.6g} {variable.units.symbol}, with a mean of {means[first]:.6g}. "
            "Supply full fields, not anomalies, and check the level, units and fill value."
        )
    if variable.shape_test:
        return variable.shape_test(slab.values, factors, np.diff(slab.window.rows.degrees)[0])
    return None


def _describe_field(slab: Slab, position: int) -> str:
    label = slab.labels[position]
    text = f"the field of {np.datetime_as_string(label['start'], unit='m')}"
    if label["is_forecast"]:
        text += f" +{label['lead_hours']} h, member {label['member']},"
    return text


def _complete_slabs(
    path: Path,
    wanted: Variable,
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

"""A series' runs from a file of any kind: GRIB, netCDF, Zarr, a zip of them, or a table.

What a file may have, and how it is read:

- Several steps a day: The mean of each whole day in UTC. Part of a day is left out.
- Means over a period, in GRIB or through cfgrib: The day on which the period begins. Periods of
  over a day are refused.
- Rain or another total since the start: Each day's own amount. This needs GRIB's mark for a total
  or ECMWF's name, such as `tp` or `ssrd`, and values that do add up. A table must have daily
  amounts.
- Only valid times: A run from the date in an attribute such as `init_time` or in the file's name,
  if that is up to 14 days before the first time; otherwise as for `[[ensemble]]`.
- Runs that start at several hours of one day: Members of that day's run, each from when it is due.
  `inspect` adds 1,000 to a member's number for each hour of lag.
- A regular grid: Interpolated to each point. Masked cells, such as sea, do not count. A point
  further outside than half a cell, and than 0.25 degrees, is refused.
- Stations or a projected grid, in netCDF: The nearest place within a degree.
- Another unit than the model's first run: Converted, if both files state a unit of temperature,
  speed or height.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import xarray as xr

from postproc.errors import InputError
from postproc.regimes.points import Point, mean_at, nearest_stations, window_at
from postproc.regimes.regrid import Axis, GridWindow
from tasks.readers.containers import holds_fields, read_any
from tasks.readers.fields import USUAL_NAMES
from tasks.readers.grib import list_quantities, read_grib
from tasks.readers.layout import key
from tasks.readers.netcdf import read_field
from tasks.readers.netcdf_file import Grid, axis_names, find_grid
from tasks.readers.netcdf_labels import STARTS, field_labels
from tasks.readers.run_steps import RunFile, conflicting, steps_of
from tasks.readers.run_tables import read_run_table
from tasks.readers.series import CERTAIN_CODES
from tasks.readers.slabs import ENSEMBLE_STATISTICS, Names, NoSuchField, Slab
from tasks.readers.text import naming_table, read_limited, text_of
from tasks.readers.time_axis import not_daily
from tasks.readers.variables import TEMPERATURE

READER_VERSION = 1  # raise it when the same file would give other steps
# ECMWF adds these up from the start of a run, and its files do not always say so.
TOTALS = re.compile(r"tp|cp|lsp|sf|e|pev|s?s?ro|ssrd?|strd?|tsr|ttr|tisr|fdir|sshf|slhf|sund", re.I)
DATE_IN_NAME = re.compile(r"(?<!\d)([12]\d{3})[-_.]?(\d\d)[-_.]?(\d\d)(?:T?([01]\d)(?:00)?)?(?!\d)")
LARGEST_VALUE = 1e19  # anything beyond stands for a gap

# A slab, the number that each of its fields gives, and whether those are totals.
Reduced = tuple[Slab, np.ndarray, bool]


def read_runs(
    path: Path,
    variable: str | None,
    points: Sequence[Point],
    label: str,
    names: Names = USUAL_NAMES,
) -> RunFile:
    """The steps of one variable, in the file's own unit.

    Args:
        variable: Needed only where the file has several.
        points: Where a grid is read. Without any, its whole area is.
        label: What messages call the file.
    """
    variable = variable or names.variable
    with naming_table(label):
        if holds_fields(path):
            grib = partial(_from_grib, variable=variable, points=points)
            dataset = partial(
                _from_dataset, variable=variable, points=points, names=names, file_name=path.name
            )
            file = _joined(read_any(path, grib, dataset))
        else:
            file = read_run_table(text_of(read_limited(path)), variable)
        values = file.steps["value"].astype(float)
        steps = file.steps[~values.round(2).isin(CERTAIN_CODES) & (values.abs() < LARGEST_VALUE)]
        if steps.empty:
            raise _all_missing()
        for step in conflicting(steps).head(1).to_dict("records"):
            raise InputError(
                f"one member of the run of {step['start']:%Y-%m-%d} has two values for "
                f"{step['start'] + pd.Timedelta(hours=step['hours']):%Y-%m-%d %H:%M}",
                "Keep one quantity at one place, and label the members.",
            )
        return replace(file, steps=steps)


def _all_missing() -> InputError:
    return InputError("all its values are missing", "Check the file, and any points in `at`.")


def _joined(reduced: Iterable[Reduced]) -> RunFile:
    parts: list[pd.DataFrame] = []
    units: dict[str, None] = {}
    names: dict[int, str] = {}
    for slab, values, is_total in reduced:
        labels = slab.labels
        if not is_total and (longest := labels["period_hours"].max()) > 24:
            raise not_daily(f"its values are for periods of {longest / 24:g} days")
        steps = steps_of(
            start=labels["start"],
            member=labels["member"],
            hours=labels["lead_hours"],
            period=labels["period_hours"],
            is_total=is_total,
            is_reforecast=~np.isnat(labels["set_date"]),
            value=values,
        )
        parts.append(steps)
        units[slab.units] = None
        names |= dict(labels[["member", "member_name"]][labels["member_name"] != ""].tolist())
    if not parts:
        raise _all_missing()
    if len(units) > 1:
        raise InputError(f"it has values in {' and in '.join(units)}", "Give each its own file.")
    return RunFile(pd.concat(parts, ignore_index=True), next(iter(units)), names)


def _choose(held: dict[str, list[str]], variable: str | None) -> str:
    """The name of the variable that is meant, from each one's name and its other spellings."""
    found = list(held)
    if variable:
        found = [name for name in held if name == variable]
        is_temperature = re.fullmatch(TEMPERATURE.netcdf_names, variable, re.I)
        for wanted in (re.escape(variable), *[TEMPERATURE.netcdf_names] * bool(is_temperature)):
            fits = re.compile(wanted, re.I).fullmatch
            found = found or [name for name in held if any(map(fits, [name, *held[name]]))]
    listed = ", ".join((found or list(held))[:12]) or "coordinates"
    if not found:
        cause = f"it holds no {repr(variable) if variable else 'forecast'}, only {listed}"
        raise NoSuchField(cause, "Check the file, and `variable`.")
    if len(found) > 1:
        raise InputError(f"it holds {listed}", "Name one of them as `variable`.")
    return found[0]


def _from_grib(
    stream: IO[bytes], variable: str | None, points: Sequence[Point]
) -> Iterator[Reduced]:
    held = list_quantities(stream)
    stream.seek(0)
    quantity = held[_choose({name: each.spellings for name, each in held.items()}, variable)]
    wanted = replace(
        TEMPERATURE,
        title=quantity.short_name,
        hectopascals=quantity.hectopascals,
        grid=replace(TEMPERATURE.grid, window=partial(window_at, points)),
        grib_units={quantity.short_name: quantity.units},
        step_type=quantity.step_type,
    )
    is_total = quantity.step_type == "accum" or bool(TOTALS.fullmatch(quantity.short_name))
    for slab in read_grib(stream, wanted, forecast=True):
        yield slab, mean_at(points, slab.window, slab.values), is_total


def _from_dataset(
    dataset: xr.Dataset, variable: str | None, points: Sequence[Point], names: Names, file_name: str
) -> Iterator[Reduced]:
    field, grid, window = _placed(_field(dataset, variable), points)
    stated = (str(text) for name, text in dataset.attrs.items() if key(name) in STARTS.split())
    start = _date_in(" ".join([*stated, file_name]))
    labels = field_labels(dataset, field, names, forecast=True, named_start=start)
    step_type = field.attrs.get("GRIB_stepType", "instant")
    is_total = step_type == "accum" or bool(TOTALS.fullmatch(str(field.name)))
    steps = np.unique(labels["lead_hours"].values)
    if step_type in ("avg", "max", "min") and steps[0] > 0:
        # cfgrib gives each period's end, and not its length.
        length = np.diff(steps).min() if len(steps) > 1 else min(steps[0], 24)
        labels["period_hours"] = xr.Variable((), length)
    for slab in read_field(field, grid, window, labels):
        yield slab, mean_at(points, window, slab.values), is_total


def _field(dataset: xr.Dataset, variable: str | None) -> xr.DataArray:
    """The variable that is meant. Those with fewer dimensions may be its labels."""
    fields = {
        str(name): field
        for name, field in dataset.data_vars.items()
        if field.dtype.kind in "fiu"
        and field.size
        and field.attrs.get("GRIB_dataType") not in ENSEMBLE_STATISTICS
        and not re.search("bnds|bounds", str(name))
    }
    most = max((field.ndim for field in fields.values()), default=0)
    held = {
        name: [
            str(field.attrs.get(each)) for each in ("GRIB_shortName", "standard_name", "long_name")
        ]
        for name, field in fields.items()
        if variable or field.ndim == most
    }
    field = fields[_choose(held, variable)]
    labels = [name for name, each in dataset.data_vars.items() if each.ndim < min(field.ndim, 3)]
    return dataset.set_coords(labels)[field.name]


def _placed(field: xr.DataArray, points: Sequence[Point]) -> tuple[xr.DataArray, Grid, GridWindow]:
    """The field, its grid and the part to read. A field without a grid serves for every point."""
    try:
        latitude, longitude = (field[name].variable for name in axis_names(field))
    except InputError:
        if {"latitude", "longitude"} & {*field.dims}:
            raise
        field, grid = find_grid(field.assign_coords(latitude=0.0, longitude=0.0))
        return field, grid, _one_row(np.zeros(max(len(points), 1), int))
    try:
        field, grid = find_grid(field)
    except InputError:
        # Stations, or a projected grid.
        sizes = dict(latitude.sizes) | dict(longitude.sizes)
        places = [each.set_dims(sizes).values.ravel() for each in (latitude, longitude)]
        indices = np.indices(tuple(sizes.values())).reshape(len(sizes), 1, -1)
        grid = Grid(places[0], places[1], dict(zip(sizes, indices, strict=True)))
        used = nearest_stations(points, *places) if points else np.arange(places[0].size)
        return field, grid, _one_row(used)
    return field, grid, window_at(points, grid.latitudes, grid.longitudes)


def _one_row(columns: np.ndarray) -> GridWindow:
    """A window on places that are listed in one row: each of these columns, as it is."""
    each, zeros = np.arange(len(columns)), np.zeros(len(columns), int)
    return GridWindow(
        Axis(zeros[:1], zeros[:1], zeros, zeros, zeros), Axis(columns, zeros, each, each, zeros)
    )


def _date_in(text: str) -> np.datetime64 | None:
    """The first date in a text. A file's name may be all that tells its start."""
    for year, month, day, hour in DATE_IN_NAME.findall(text):
        try:
            return np.datetime64(f"{year}-{month}-{day}T{hour or '00'}")
        except ValueError:
            continue
    return None

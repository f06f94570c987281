"""A user's netCDF hindcast, in the shape that `postproc.studies.hindcasts` describes.

Daily leads become weekly and fortnightly means; a daily mean labelled 14.5 is day 15. Any other
lead is a period of its own. Starts may be dates or whole years. A file whose `title` contains
"simulated" is labelled so.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray as xr

from postproc.calendar import as_days
from postproc.errors import InputError
from postproc.studies.hindcasts import PERIODS
from tasks.base.progress import track
from tasks.readers.netcdf_file import open_netcdf
from tasks.readers.slabs import naming
from tasks.reports.studies.choices import UserFiles
from tasks.reports.studies.dimensions import forecast_field, lead_days, observed_field

MAX_VALUES = 400_000_000
# Forecasts and observations in one unit do not differ in variability by such a factor.
UNIT_MISMATCH = 8

log = logging.getLogger(__name__)


def read_hindcast(files: UserFiles, default_periods: Sequence[str] = ()) -> xr.Dataset:
    """Daily leads become means over weeks and fortnights; other leads are each a period.

    Its attributes are the `variable`, its `units`, and whether the file's title says `simulated`.

    Args:
        default_periods: Which of the weeks and fortnights to keep when the user names none.
    """
    with _opened(files.file) as file:
        field = forecast_field(file, files)
        periods = _periods(field, files.periods, default_periods)
        forecast = _period_means(field, periods)
        simulated = "simulated" in str(file.attrs.get("title")).lower()
    with observations(files, str(field.name)) as record:
        observed = _observed_means(_on_places(record, field), field, periods)
    hindcast = xr.Dataset({"forecast": forecast, "observed": observed})
    _require_same_units(hindcast, field, record)
    if files.experiment:
        with _opened(files.experiment) as file:
            other = _on_places(forecast_field(file, files), field)
            other = other.sel(start=other["start"].isin(field["start"].values))
            means = _period_means(other, _periods(other, list(periods), ()))
        hindcast["experiment"] = means.rename(member="experiment_member")
        _require_same_units(hindcast[["experiment", "observed"]], other, record)
    if not _places(field):
        hindcast = hindcast.expand_dims(series=[str(field.name)], axis=-1)
    units = str(field.attrs.get("units", ""))
    return hindcast.assign_attrs(variable=str(field.name), units=units, simulated=int(simulated))


@contextmanager
def observations(files: UserFiles, forecast: str) -> Iterator[xr.DataArray]:
    with _opened(files.observations or files.file) as file:
        yield observed_field(file, files, forecast)


def choose_periods(asked: Sequence[str], available: Sequence[str]) -> list[str]:
    """A period is named in full, or by its numbers alone: "3" or "3-4"."""
    known = {name.split(" ")[-1]: name for name in available} | {name: name for name in available}
    spelled = [re.sub(r"^(weeks?|lead) *", "", name.strip().lower()) for name in asked]
    if unknown := [name for name, own in zip(asked, spelled, strict=True) if own not in known]:
        raise InputError(
            f"--period: there is no {unknown[0]!r}", f"Choose from {', '.join(available)}."
        )
    return [name for name in available if name in map(known.get, spelled)]


@contextmanager
def _opened(path: Path) -> Iterator[xr.Dataset]:
    with naming(str(path)), open_netcdf(path) as file:
        yield file


def _places(field: xr.DataArray) -> list[str]:
    return [name for name in ("latitude", "longitude", "series") if name in field.dims]


def _periods(
    field: xr.DataArray, asked: Sequence[str], default: Sequence[str]
) -> dict[str, np.ndarray | None]:
    """The positions along `lead` of each period."""
    periods: dict[str, np.ndarray | None] = {"all": None}
    if "lead" in field.dims:
        days, periods = lead_days(field["lead"]), {}
        if days is not None:
            # A daily mean is labelled by its middle, so 14.5 is the fifteenth day.
            numbers = np.ceil(days)
            whole = {
                name: leads for name, leads in PERIODS.items() if np.isin(leads, numbers).all()
            }
            periods = {
                name: np.flatnonzero(np.isin(numbers, leads)) for name, leads in whole.items()
            }
        if not periods:
            labels = field["lead"].values
            periods = {f"lead {label}": np.array([n]) for n, label in enumerate(labels)}
    by_default = [name for name in default if name in periods] or list(periods)
    return {n: periods[n] for n in (choose_periods(asked, list(periods)) if asked else by_default)}


def _period_means(field: xr.DataArray, periods: dict[str, np.ndarray | None]) -> xr.DataArray:
    field = field.transpose("start", "member", ..., *_places(field))
    coords = {name: field[name].values for name in ("start", "member")} | {"period": list(periods)}
    coords |= {name: field[name].values for name in _places(field)}
    shape = [len(values) for values in coords.values()]
    if np.prod(shape, dtype=float) > MAX_VALUES:
        raise InputError(
            f"its period means would be over {MAX_VALUES:,} numbers",
            "Thin the grid with --stride, or choose fewer periods with --period.",
        )
    means = np.empty(shape, dtype=np.promote_types(field.dtype, np.float32))
    for row in track(range(len(means)), "Reading start", lambda row: as_days(coords["start"][row])):
        run = field.isel(start=row).values
        for column, steps in enumerate(periods.values()):
            means[row, :, column] = (
                run if steps is None else run[:, steps].mean(axis=1, dtype=float)
            )
    return xr.DataArray(means, coords)


def _on_places(other: xr.DataArray, field: xr.DataArray) -> xr.DataArray:
    places = _places(field)
    if _places(other) != places:
        raise InputError(
            f"the dimensions of {other.name!r} cannot be identified with the forecast's: beside "
            f"time it has {_places(other)}, and the forecast has {places}",
            "If the forecast's extra dimension is its lead, name it with --lead-dim.",
        )
    if not all(np.isin(field[name], other[name]).all() for name in places):
        raise InputError(
            f"{other.name!r} lacks some of the forecast's {' and '.join(places)} values",
            "Put the two on one grid.",
        )
    return other.sel({name: field[name].values for name in places}).transpose(..., *places)


def _observed_means(
    record: xr.DataArray, field: xr.DataArray, periods: dict[str, np.ndarray | None]
) -> xr.DataArray:
    starts = field["start"].values
    if "lead" in record.dims:
        if "lead" not in field.dims or not np.isin(field["lead"], record["lead"]).all():
            raise InputError(
                f"{record.name!r} lacks the forecast's leads", "Supply the same in both."
            )
        record = record.sel(lead=field["lead"].values).load().expand_dims(member=[0])
        return _period_means(record, periods).isel(member=0, drop=True).reindex(start=starts)
    offsets = lead_days(field["lead"]) if "lead" in field.dims else np.zeros(1)
    if offsets is None or (len(offsets) > 1 and not periods.keys() <= PERIODS.keys()):
        raise InputError(
            f"{record.name!r} is a time series, and the forecast's leads are not daily, so the "
            "two cannot be matched",
            "Give the leads units of days, or supply observations by start and lead.",
        )
    days = as_days(record["time"])
    seconds = np.round(offsets * 86400).astype("timedelta64[s]")
    means = np.full((len(starts), len(periods), *record.shape[1:]), np.nan)
    for row, start in enumerate(starts):
        valid = as_days(start + seconds)
        near = np.isin(days, valid)
        values = record.isel(time=near).values
        for column, steps in enumerate(periods.values()):
            period_days = valid if steps is None else valid[steps]
            if np.isin(period_days, days[near]).all():
                means[row, column] = np.mean(
                    [values[days[near] == d].mean(axis=0) for d in period_days], 0
                )
    places = {name: field[name].values for name in _places(field)}
    return xr.DataArray(means, {"start": starts, "period": list(periods)} | places)


def _require_same_units(pair: xr.Dataset, field: xr.DataArray, record: xr.DataArray) -> None:
    ours, theirs = (str(array.attrs.get("units", "")) for array in (field, record))
    if not (ours and theirs) or ours == theirs:
        return
    first, second = (array.isel(period=0).std().item() for array in pair.data_vars.values())
    if max(first, second) > UNIT_MISMATCH * min(first, second):
        raise InputError(
            f"{field.name!r} is in {ours!r} and {record.name!r} in {theirs!r}",
            "Convert one of them.",
        )
    log.warning(
        "The units are %r and %r. If they differ, ignore the raw bias and RMSE.", ours, theirs
    )

"""The impact series in use, and their values."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from postproc.errors import InputError
from tasks.base.settings import Settings
from tasks.base.settings.site import ImpactSettings
from tasks.bulletin.impacts.simulated import SIMULATED_IMPACTS, simulated_series
from tasks.readers.containers import SIGNATURES
from tasks.readers.netcdf_file import open_netcdf
from tasks.readers.series import read_daily_series
from tasks.readers.slabs import check_size, naming
from tasks.readers.tables import MAX_TABLE_BYTES, MAX_TABLE_LINES

# What weather services write for a day without a value.
MISSING_CODES = (-99.9, -99.99, -999.0, -999.9, -9999.0, -9999.9, -99999.0)
NETCDF = tuple(first for first, kind in SIGNATURES.items() if kind == "netcdf")


def impacts_in_use(settings: Settings) -> tuple[ImpactSettings, ...]:
    """The operator's series. A simulated world that names none has its own."""
    if settings.simulated and "impacts" not in settings.model_fields_set:
        return SIMULATED_IMPACTS
    names = [impact.name for impact in settings.impacts]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"impacts: two series are called {twice[0]!r}. Rename one.")
    return settings.impacts


def read_impact(settings: Settings, impact: ImpactSettings, last_day: date) -> pd.Series:
    """The values by day, up to `last_day`."""
    if impact in SIMULATED_IMPACTS:
        return simulated_series(settings.simulation, impact, last_day)
    path, label = Path(impact.file), f"{impact.file} (the impact {impact.name!r})"
    try:
        with path.open("rb") as file:
            # One byte past the limit is enough for the reader to refuse it.
            content = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{label} cannot be read: {error.strerror}. Check the path.") from None
    if content.startswith(NETCDF):
        with naming(label), open_netcdf(path) as dataset:
            series = _from_netcdf(xr.decode_cf(dataset), impact.column)
    else:
        series = read_daily_series(content, label, impact.column)
    series = series[np.isfinite(series) & ~series.round(2).isin(MISSING_CODES)]
    return series[: pd.Timestamp(last_day)]


def _from_netcdf(dataset: xr.Dataset, variable: str | None) -> pd.Series:
    usable = {
        name: values
        for name, values in dataset.squeeze().data_vars.items()
        if values.ndim == 1
        and values.dtype.kind in "fiu"
        and values[values.dims[0]].dtype.kind == "M"
    }
    if not usable:
        raise InputError("it has no variable along dates alone. Average it over your region first.")
    if variable not in usable and (variable or len(usable) > 1):
        raise InputError(f"set `column` to the variable to use, one of {list(usable)}.")
    values = usable[variable or next(iter(usable))]
    check_size(values.size, MAX_TABLE_LINES, "values in a series")
    series = values.to_series().astype(float)
    series.index = series.index.normalize()
    if series.index.has_duplicates:
        raise InputError("it has several values a day. Supply daily means or totals.")
    return series.sort_index()

"""The NAO and PNA indices of a user's sea-level pressure hindcast."""

from pathlib import Path

import numpy as np
import xarray as xr

from postproc.errors import InputError
from postproc.studies.pressure_indices import nao_pattern, pna_pattern, project_index
from tasks.readers.days import days_of
from tasks.readers.index_files import provider_index
from tasks.readers.slabs import naming
from tasks.readers.tables import read_table
from tasks.readers.text import read_limited, text_of
from tasks.reports.studies.choices import UserFiles
from tasks.reports.studies.user_files import observations

LARGEST = 9
MIN_DAYS = 25


def index_hindcast(
    hindcast: xr.Dataset, files: UserFiles, *, nao: bool, pna: Path | None
) -> xr.Dataset:
    """The hindcast projected on patterns that come from the observed winter months."""
    published = read_pna(pna) if pna else None
    with observations(files, hindcast.attrs["variable"]) as record:
        if not {"time", "latitude"} <= set(record.dims):
            raise InputError(
                "--nao and --pna need observed pressure maps along one time axis",
                "Supply them with --observations.",
            )
        grid = {name: hindcast[name].values for name in ("latitude", "longitude")}
        monthly = _monthly_means(record.sel(grid))
    patterns = {"NAO": nao_pattern(monthly)} if nao else {}
    if published is not None:
        patterns["PNA"] = pna_pattern(monthly, published)
    anomaly = hindcast - monthly.mean("time").astype(np.float32)
    indices = [anomaly.map(project_index, pattern=pattern) for pattern in patterns.values()]
    return xr.concat(indices, "series").assign_coords(series=list(patterns))


def read_pna(path: Path) -> xr.DataArray:
    """Monthly means of a published index, from CPC's monthly or daily file or a plain table."""
    with naming(str(path)):
        text = text_of(read_limited(path))
        if index := provider_index(text):
            series = index.values.iloc[:, 0].set_axis(index.days)
        else:
            table = read_table(text)
            column = table.find("pna", "value") or table.only_numeric_column("Call one 'pna'.")
            series = table.numbers(column, thousands=False).set_axis(days_of(table.stamps, None))
    monthly = series.where(series.abs() < LARGEST).resample("MS").mean()
    return xr.DataArray(monthly.to_numpy(), {"time": monthly.index.to_numpy("datetime64[s]")})


def _monthly_means(record: xr.DataArray) -> xr.DataArray:
    """A month at a time, to bound memory. Months that the record only touches are left out."""
    months = record["time"].values.astype("datetime64[M]")
    labels, counts = np.unique(months, return_counts=True)
    labels = labels[counts >= np.median(counts) * MIN_DAYS / 31]
    means = [record.isel(time=months == label).load().mean("time") for label in labels]
    return xr.concat(means, "time").assign_coords(time=labels.astype("datetime64[s]"))

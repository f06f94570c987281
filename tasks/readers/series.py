"""A daily series, from one column of a dated table or one variable of a netCDF file.

A column is named in any case, and what it has in brackets may be left out but must not differ:
`Load` finds `Load [MWh]`, and `Load [GWh]` does not.

A code such as -99.99 or 9999 is a gap where it is over 1.5 times as far from zero as any other
value of its sign. In a series, -999, -999.9, -9999, -9999.9 and -99999 always are, and so are -99.9
and -99.99 in a daily series that is not called a price. An hourly -99, -99.9 or -99.99 among other
negative values is real if the column's name says that it is a price, or if the series elsewhere
leaps at least half as far in one step.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from postproc.errors import InputError
from tasks.readers.containers import SIGNATURES
from tasks.readers.days import daily_means, days_of, is_sub_daily
from tasks.readers.netcdf_file import open_netcdf
from tasks.readers.numbers import without_missing_codes
from tasks.readers.slabs import check_size
from tasks.readers.tables import Tables, by_day
from tasks.readers.text import MAX_TABLE_LINES, naming_table, read_limited, text_of
from tasks.readers.time_axis import meant_times, not_daily
from tasks.readers.zarr_folder import is_zarr, open_zarr

NETCDF = tuple(first for first, kind in SIGNATURES.items() if kind == "netcdf")
# These stand for a gap however large the real values are.
CERTAIN_CODES = (-999.0, -999.9, -9999.0, -9999.9, -99999.0)
# Markets bid these, and weather services write them for a gap.
PRICE_OR_CODE = (99.0, 99.9, 99.99, -99.0, -99.9, -99.99)
PRICE_NAME = re.compile(r"price|preis|prix|precio|prezzo|prijs|lmp|[€£$]|/ ?[mk]wh", re.I)


class SeriesFile:
    """A file of one or more series. A table is parsed once, however many are read from it.

    Args:
        label: What messages call the file.
    """

    def __init__(self, path: Path, label: str) -> None:
        self._path, self._label = path, label
        self._tables = None
        with naming_table(label):
            if not is_zarr(path) and not (content := read_limited(path)).startswith(NETCDF):
                self._tables = Tables(text_of(content))

    def series(
        self,
        column: str | None = None,
        *,
        timezone: str | None = None,
        decimal: str | None = None,
        blanks: list[np.datetime64] | None = None,
    ) -> pd.Series:
        """The values by day, sorted and without the missing ones. Hours are averaged to days.

        Args:
            column: Needed only where there are several columns of numbers and none is `value`.
            timezone: The zone whose days are meant.
            decimal: The decimal mark, where the file does not settle it.
            blanks: Collects the days that the file lists without a value.
        """
        blanks = [] if blanks is None else blanks
        with naming_table(self._label):
            if self._tables is None:
                opening = open_zarr if is_zarr(self._path) else open_netcdf
                with opening(self._path) as dataset:
                    return _daily(*_from_netcdf(dataset, column), timezone, blanks)
            table = self._tables.holding(column)
            name = table.find(column or "value")
            if name is None and column:
                raise InputError(
                    f"it has no column {column!r}", f"Choose from {list(table.cells)}."
                )
            name = name or table.only_numeric_column("Name the column to use.")
            values = table.written_numbers(name, decimal).rename(name)
            return _daily(table.stamps, values, timezone or table.timezone, blanks)


def _daily(
    stamps: pd.DataFrame, values: pd.Series, timezone: str | None, blanks: list[np.datetime64]
) -> pd.Series:
    values = values.mask(~np.isfinite(values) | values.round(2).isin(CERTAIN_CODES))
    known = without_missing_codes(values)
    if is_sub_daily(stamps):
        known = known.fillna(_prices_like_codes(values, known))
        means = daily_means(stamps, known, timezone)
        days = stamps["time"][known.isna()].dt.normalize().drop_duplicates()
        # A file of the newest hours begins in the middle of a day, and does not withdraw it.
        blanks.extend(days[~days.isin(means.index) & (days > means.index[0])].to_numpy())
        return means.rename_axis("day").rename("value")
    if not PRICE_NAME.search(str(values.name)):
        known = known.mask(known.round(3).isin((-99.9, -99.99)))
    days = days_of(stamps, timezone)
    steps = days.drop_duplicates().sort_values().diff().dropna()
    if len(steps) > 1 and steps.min().days >= 7:
        raise not_daily(f"its dates are {steps.min().days} days apart or more")
    blanks.extend(days[known.isna()].dropna().to_numpy())
    return by_day(days, known.to_frame("value"))["value"]


def _prices_like_codes(values: pd.Series, known: pd.Series) -> pd.Series:
    """The values such as -99.99 that are real: a price leaps from hour to hour, unlike weather.

    The series must have other values of that sign, and be called a price or leap nearly as far.
    """
    doubtful = values.round(3).isin(PRICE_OR_CODE) & known.isna()
    doubtful &= np.sign(values).isin(np.sign(known))
    if not PRICE_NAME.search(str(values.name)):
        leaps = np.fmin((values - known.ffill()).abs(), (values - known.bfill()).abs())
        doubtful &= (values < 0) & (leaps[doubtful].max() <= 2 * known.diff().abs().max())
    return values[doubtful]


def _from_netcdf(dataset: xr.Dataset, variable: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """The stamps and the values of the variable that runs along time alone."""
    fields = {name: field.squeeze() for name, field in dataset.data_vars.items()}
    usable = {
        name: field
        for name, field in fields.items()
        if field.ndim == 1
        and field.dtype.kind in "fiu"
        and any(cue in str(field[field.dims[0]].attrs.get("units")) for cue in ("since", "%Y"))
    }
    if not usable:
        raise InputError(
            "it has no variable along dates alone", "Average it over your region first."
        )
    if variable not in usable and (variable or len(usable) > 1):
        raise InputError(f"set `column` to the variable to use, one of {list(usable)}.")
    field = usable[variable or next(iter(usable))]
    check_size(field.size, MAX_TABLE_LINES, "values in a series")
    rows = pd.DataFrame(
        {
            "time": meant_times(dataset, field, field[field.dims[0]]).values,
            "offset": pd.Timedelta(0),
            "value": field.values.astype(float),
        }
    ).dropna(subset="time")
    return rows[["time", "offset"]], rows["value"].rename(
        f"{field.name} {field.attrs.get('units')}"
    )

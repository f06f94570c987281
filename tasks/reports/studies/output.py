"""A study's folder: one page, its tables and its maps."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import Days, as_days
from tasks.reports.page import SIMULATED, Report
from tasks.reports.provenance import REGIMES_PAPER, SIGNAL_PAPER, WEIGHTS_PAPER, WINDOWS_PAPER
from tasks.reports.studies.dimensions import FIRST_UNDATED_YEAR

STUDIES = {
    "windows": ("Windows of opportunity", WINDOWS_PAPER),
    "onsets": ("Forecasts around regime onsets", WINDOWS_PAPER),
    "signal": ("Signal and noise", SIGNAL_PAPER),
    "interannual": ("Winter regimes from year to year", REGIMES_PAPER),
    "weights": ("Weighted members against the plain mean", WEIGHTS_PAPER),
}
FORMULA = re.compile(r"^[=+\-@\t\r]")


class Study(Report):
    """The page `<name>.html`, and the files beside it. `days` are those that it covers."""

    def __init__(self, folder: Path, name: str, *, data: str, days: Days, simulated: bool) -> None:
        title, paper = STUDIES[name]
        dated = as_days(days).min() < np.datetime64(str(FIRST_UNDATED_YEAR))
        super().__init__(
            title, data=data, days=days if dated else None, paper=paper, simulated=simulated
        )
        self._folder, self._name = folder, name

    def csv(self, name: str, table: pd.DataFrame) -> None:
        if "series" in table:
            # These names come from a user's file, and a spreadsheet must not run them.
            table = table.assign(series=table["series"].str.replace(FORMULA, r"'\g<0>", regex=True))
        if self._simulated:
            table = table.assign(data="simulated")
        table.to_csv(self._folder / f"{name}.csv", index=False, float_format="%.8g")

    def netcdf(self, name: str, maps: xr.Dataset) -> None:
        maps = maps.drop_attrs().assign_attrs(title=SIMULATED if self._simulated else self._title)
        maps["latitude"].attrs["units"] = "degrees_north"
        maps["longitude"].attrs["units"] = "degrees_east"
        maps.to_netcdf(self._folder / f"{name}.nc")

    def finish(self) -> None:
        self.write(self._folder / f"{self._name}.html")


def with_interval(table: pd.DataFrame, name: str, number: str = ".2f") -> pd.Series:
    """A column as text, "0.35 (0.21 to 0.48)", from it and its `_low` and `_high`."""

    def cell(value: float, low: float, high: float) -> str:
        if pd.isna(value):
            return "none"
        if pd.isna(low):
            return f"{value:{number}}"
        top = "no limit" if pd.isna(high) else f"{high:{number}}"
        return f"{value:{number}} ({low:{number}} to {top})"

    columns = table[name], table[f"{name}_low"], table[f"{name}_high"]
    return pd.Series(list(map(cell, *columns)), table.index, dtype=object)


def period_words(period: str) -> str:
    """A period's name within a sentence. A forecast without leads has the one period `all`."""
    return "the one forecast period" if period == "all" else period

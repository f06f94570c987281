"""A driver's index, from its provider's file or from a plain table."""

import numpy as np
import pandas as pd
import xarray as xr

from postproc.errors import InputError
from postproc.names import DRIVERS
from tasks.readers.days import daily_means, days_of, is_sub_daily
from tasks.readers.index_files import Index, provider_index, rmm_plane, subject_of
from tasks.readers.layout import key
from tasks.readers.tables import Table, by_day, cut_short, read_table
from tasks.readers.text import naming_table, refuse_first, text_of

# Winds may be in m/s, and SSTs in degrees Celsius; the rest are near unit variance.
LARGEST = {"mjo": 10, "spv": 120, "qbo": 60, "nao": 20, "ao": 20, "aao": 20, "enso": 50, "sst": 50}
WINDS = ("spv", "qbo")


def read_driver(
    name: str, content: bytes, label: str, blanks: list[np.datetime64] | None = None
) -> xr.DataArray:
    """The index along ``day``: sorted, unique and without missing values.

    The MJO also has ``component``, x and y in the RMM plane. A month is labelled by its first day
    and a season by that of its middle month. The attributes are ``index`` (which index this is),
    ``cadence`` and ``causal`` (0 if a value depends on later weeks).

    Args:
        name: A built-in driver, or any other name for one of the user's own.
        label: What messages call the file.
        blanks: Collects the days that the file lists without a value.
    """
    with naming_table(label):
        text = text_of(content)
        index = provider_index(text) or _table_index(name, read_table(text))
        # A driver of the user's own may be any index with one value a day.
        if index.subject not in (None, name) and (name in DRIVERS or index.subject == "mjo"):
            raise InputError(
                f"it holds an index of {index.subject}, not of {name}", f"Supply a file for {name}."
            )
        if name == "mjo" and "x" not in index.values:
            raise InputError(
                "it has one value a day, and the MJO needs two",
                "Supply ROMI, RMM or a table with the columns date,phase,amplitude or "
                "date,RMM1,RMM2.",
            )
        cadence = index.cadence or _cadence(index.days)
        days = index.days.dt.to_period("M").dt.start_time if cadence == "monthly" else index.days
        in_any_units = name not in DRIVERS and index.id == "table"
        known = index.values if in_any_units else index.values.mask(_is_code(name, index.values))
        values = by_day(days, known)
        if blanks is not None:
            blanks.extend(days[~days.isin(values.index)].dropna().to_numpy())
        if name in DRIVERS:
            _check_range(name, values)
    attrs = {"index": index.id, "cadence": cadence, "causal": int(index.id != "omi")}
    coords = {"day": values.index.to_numpy("datetime64[ns]"), "component": list(values)}
    driver = xr.DataArray(values.to_numpy(float), coords, list(coords), name, attrs)
    return driver if name == "mjo" else driver.squeeze("component", drop=True)


def _table_index(name: str, table: Table) -> Index:
    if (name == "mjo" or not table.find("value", name)) and (mjo := _mjo_table(table)):
        return mjo
    column = table.find(name, f"{name}_index", f"{name}_index_cdas", "value", "anom")
    column = column or table.only_numeric_column("Call the one to use 'value'.")
    subject = subject_of(column)
    # Any SST column may be an ENSO index, and any zonal wind the vortex.
    if (name, subject) in (("enso", "sst"), ("spv", "qbo")) and "qbo" not in column.lower():
        subject = name
    kind = "cpc-daily" if key(column).endswith("cdas") else "table"
    cadence = None
    if column.lower() in ("oni", "roni"):
        kind, cadence = column.lower(), "seasonal"
    if kind == "cpc-daily" and table.last_value_is_short:
        raise cut_short(table.cells.index[-1])
    values = table.numbers(column, thousands=name not in DRIVERS)
    if is_sub_daily(table.stamps):
        values = daily_means(table.stamps, values, table.timezone)
        return Index(values.index.to_series(), values.to_frame("value"), kind, subject)
    days = days_of(table.stamps, table.timezone)
    return Index(days, values.to_frame("value"), kind, subject, cadence)


def _mjo_table(table: Table) -> Index | None:
    for first, second in (("rmm1", "rmm2"), ("pc1", "pc2"), ("x", "y"), ("phase", "amplitude")):
        columns = table.find(first), table.find(second, "amp" if first == "phase" else second)
        if columns[0] is None or columns[1] is None:
            continue
        one, two = (table.numbers(str(column), thousands=False) for column in columns)
        days = days_of(table.stamps, table.timezone)
        if first == "pc1":
            # Nothing shows that such a table is the causal ROMI.
            return Index(days, rmm_plane(one, two), "omi", "mjo")
        if first == "phase":
            cause = "is not an MJO phase. Write 1 to 8."
            refuse_first(table.cells[columns[0]], one.notna() & ~one.isin(range(1, 9)), cause)
            refuse_first(table.cells[columns[1]], two < 0, "is no amplitude. Write 0 or more.")
            middle = np.deg2rad(45 * one - 202.5)
            one, two = two * np.cos(middle), two * np.sin(middle)
        plane = pd.DataFrame({"x": one, "y": two})
        return Index(days, plane, "rmm" if first == "rmm1" else "table", "mjo")
    return None


def _cadence(days: pd.Series) -> str:
    unique = pd.DatetimeIndex(days.unique()).sort_values()
    gaps = np.diff(unique) // np.timedelta64(1, "D")
    if gaps.size and gaps.min() >= 28 and (gaps.min() <= 31 or (unique.day == 1).all()):
        return "monthly"
    return "weekly" if gaps.size and not (gaps % 7).any() else "daily"


def _is_code(name: str, values: pd.DataFrame) -> pd.DataFrame:
    """Missing codes that could be real in other kinds of table."""
    return (values < -90) | values.isin(() if name in WINDS else (-9.9, -9.99, -9.999))


def _check_range(name: str, values: pd.DataFrame) -> None:
    size = values.abs().max(axis=1)
    if size.max() > LARGEST[name]:
        raise InputError(
            f"its value on {size.idxmax():%Y-%m-%d} has a size of {size.max():g}, and no {name} "
            f"index exceeds {LARGEST[name]}",
            "Check the file and its units; leave gaps empty.",
        )

"""One column of any dated table."""

import pandas as pd

from postproc.errors import InputError
from tasks.readers.slabs import naming
from tasks.readers.tables import by_day, read_table, text_of


def read_daily_series(content: bytes, label: str, column: str | None = None) -> pd.Series:
    """The values by day, sorted and without the missing ones.

    Args:
        label: What messages call the file.
        column: Needed only where there are several columns of numbers and none is `value`.
    """
    with naming(label):
        table = read_table(text_of(content))
        name = table.find(column or "value")
        if name is None and column:
            raise InputError(f"it has no column {column!r}. Choose from {list(table.cells)}.")
        name = name or table.only_numeric_column("Name the column to use.")
        return by_day(table.days, table.numbers(name).to_frame("value"))["value"].rename(name)

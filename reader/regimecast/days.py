"""Days and periods, in the forms that a caller may give them."""

from contextlib import suppress
from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd

from regimecast.periods import named_days

Day = str | date | np.datetime64
Days: TypeAlias = Day | pd.Period


def as_days(days: Days, start: date) -> tuple[date, date]:
    """The first and last day of a period, or a single day twice.

    Text must be an ISO date or a period's name, since 01/02/2010 has two meanings.
    """
    if isinstance(days, pd.Period):
        return days.start_time.date(), days.end_time.date()
    if isinstance(days, np.datetime64) and np.datetime_data(days.dtype)[0] in ("M", "Y"):
        days = str(days)
    if isinstance(days, str):
        with suppress(ValueError):
            # Names come first, because Python reads the week 2010-W03 as its Monday.
            return named_days(days, start) or (date.fromisoformat(days.strip()),) * 2
    elif isinstance(days, date | np.datetime64) and not pd.isna(days):
        return (pd.Timestamp(days).date(),) * 2
    raise ValueError(
        f"{days!r} is not a day or a period. Give a date, or text such as '2010-01-18', "
        "'2010-W03', '2010-02' or 'week3'."
    )


def as_day(day: Day) -> date:
    """A single day, where a period would make no sense."""
    with suppress(ValueError):
        first, last = as_days(day, date.min)
        if first == last:
            return first
    raise ValueError(f"{day!r} is not a day. Give a date, or text such as '2010-01-18'.")

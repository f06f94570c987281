"""Tests of a driver's index."""

import numpy as np
import xarray as xr

from postproc.calendar import as_days
from postproc.quality.flags import Check, Flag, flag_days
from postproc.quality.record import flat_line, spoiled

# Day by day, these forget their past within weeks. Any other may be as slow as ENSO.
QUICK_DRIVERS = ("mjo", "spv", "nao", "ao", "aao")
REMEDY = "Check the file and its unit, and deliver those days again."


def driver_flags(name: str, series: xr.DataArray) -> list[Flag]:
    """The days on which a driver is stuck, or unlike its own record. The MJO's size is judged."""
    days = as_days(series["day"])
    values = np.linalg.norm(series.values, axis=1) if series.ndim > 1 else series.values
    stuck = flat_line(days, values)
    slow = name not in QUICK_DRIVERS or series.attrs["cadence"] != "daily"
    unlike = spoiled(days, np.where(stuck, np.nan, values), slow=slow)
    cause = "it jumped, or went far outside its record for the season, as if in another unit"
    return [
        *flag_days(Check.FLAT_LINE, days[stuck], "it only repeats one value", REMEDY),
        *flag_days(Check.RANGE, days[unlike], cause, REMEDY),
    ]

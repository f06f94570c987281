"""Tests of a driver's index."""

import numpy as np
import xarray as xr

from postproc.calendar import as_days
from postproc.quality.flags import Check, Flag, flag_days
from postproc.quality.record import flat_line, spoiled

# These forget their past within weeks, so their daily records are broken by little: the MJO's by a
# quarter in March 2015. Any other index may stay high or low for months, as ENSO does.
DAILY_LEEWAY = {"mjo": 1.5, "spv": 1, "nao": 1, "ao": 1, "aao": 1}
SLOW_LEEWAY = 4
REMEDY = "Check the file and its unit, and deliver those days again."


def driver_flags(name: str, series: xr.DataArray) -> list[Flag]:
    """The days on which a driver is stuck, or unlike its own record. The MJO's size is judged."""
    days = as_days(series["day"])
    values = np.linalg.norm(series.values, axis=1) if series.ndim > 1 else series.values
    stuck = flat_line(days, values)
    is_daily = series.attrs["cadence"] == "daily"
    leeway = DAILY_LEEWAY.get(name, SLOW_LEEWAY) if is_daily else SLOW_LEEWAY
    unlike = spoiled(days, np.where(stuck, np.nan, values), leeway=leeway)
    cause = "it jumped, or went far outside its record for the season, as if in another unit"
    return [
        *flag_days(Check.FLAT_LINE, days[stuck], "it only repeats one value", REMEDY),
        *flag_days(Check.RANGE, days[unlike], cause, REMEDY),
    ]

"""How old each input is by the time a forecast is issued. Nothing else knows about delays."""

from enum import StrEnum

import numpy as np
import xarray as xr

from postproc.calendar import DAY, as_days

ANALYSIS_DELAY = 4
MAX_ANALYSIS_AGE = 10
EARLIER_RUN_AGES = (2, 3, 4)
BIAS_WINDOW = (-45, 14)
MONTHLY_DELAY = 45
# How much older than its newest allowed value a driver may be before it counts as absent.
GRACE_DAYS = {"daily": 3, "weekly": 13, "monthly": 61, "seasonal": 61}


class Protocol(StrEnum):
    OPERATIONAL = "operational"
    # No publication delays and a centred index, so it sees the future. For comparison only.
    PAPER = "paper"


def last_analysis_day(
    starts: np.ndarray | np.datetime64, protocol: Protocol = Protocol.OPERATIONAL
) -> np.ndarray:
    return as_days(starts) - (ANALYSIS_DELAY if protocol is Protocol.OPERATIONAL else 0) * DAY


def first_usable_start(name: str, series: xr.DataArray, protocol: Protocol) -> np.ndarray:
    """For each value of a driver, the earliest start whose case may hold it."""
    labels = as_days(series["day"])
    cadence = series.attrs["cadence"]
    if protocol is Protocol.PAPER:
        return labels
    if cadence in ("monthly", "seasonal"):
        # A seasonal value is labelled with the middle of its three months.
        months = 1 if cadence == "monthly" else 2
        last_day = as_days(labels.astype("datetime64[M]") + months) - DAY
        return last_day + MONTHLY_DELAY * DAY
    if name == "mjo":
        # ROMI's last rows are still revised; a table of unknown origin is treated like it.
        return labels + (2 if series.attrs["index"] == "rmm" else 6) * DAY
    if name in ("nao", "ao", "aao") and cadence == "daily":
        return labels + DAY
    return labels + ANALYSIS_DELAY * DAY

"""How predictable today is: the windows of opportunity that are open, and the ensemble's signal."""

import numpy as np
import pandas as pd
import xarray as xr

from postproc.arrays import Arrays, unnest
from postproc.calendar import SEASONS
from postproc.cases.drivers import ABSENT, driver_state, state_names, value_of
from postproc.names import WEEKS
from postproc.regimes.activity import WEEK_LEADS

# The ratio of signal to noise above which the ensemble has a signal.
STANDS_OUT = 2.0


def class_limits(learned: Arrays, case: xr.Dataset) -> Arrays:
    """By driver, the limits between its classes in the season of this one case."""
    return unnest(f"{SEASONS[case['season'].item()]}/limits", learned)


def present_states(learned: Arrays, case: xr.Dataset) -> dict[str, str]:
    """The state, such as "weak", of each driver that this one case has."""
    positions = {
        driver: driver_state(driver, value_of(case, driver), limits).item()
        for driver, limits in class_limits(learned, case).items()
    }
    return {
        driver: state_names(driver)[position]
        for driver, position in positions.items()
        if position != ABSENT
    }


def windows_of(learned: Arrays, case: xr.Dataset) -> pd.DataFrame:
    """The learned windows whose driver state holds in this one case, strongest evidence first."""
    table = pd.DataFrame(unnest(f"{SEASONS[case['season'].item()]}/windows", learned))
    if table.empty:
        return table
    return table[table["state"] == table["driver"].map(present_states(learned, case))]


def signal_and_noise(index: xr.DataArray) -> xr.Dataset:
    """Compare the ensemble mean with the noise that a mean of so many members has by chance.

    Args:
        index: The bias-corrected index by member, lead from 0 and regime.

    Returns:
        `members`, `signal`, `noise`, `ratio` and `stands_out`, by regime and by each week that
        two members or more reach.
    """
    leads = xr.DataArray(WEEK_LEADS, dims=("week", "day"), coords={"week": list(WEEKS)})
    weekly = index.astype(float).isel(lead=leads).mean("day", skipna=False)
    complete = weekly.notnull().all("regime")
    weekly = weekly.where(complete).sel(week=complete.sum("member") >= 2)
    members, signal = weekly.count("member"), weekly.mean("member")
    # The index is standardised, so members that knew nothing would have a spread of 1 at most.
    noise = weekly.std("member", ddof=1).clip(min=1) / np.sqrt(members)
    ratio = abs(signal) / noise
    return xr.Dataset(
        {
            "members": members,
            "signal": signal,
            "noise": noise,
            "ratio": ratio,
            "stands_out": ratio > STANDS_OUT,
        }
    )

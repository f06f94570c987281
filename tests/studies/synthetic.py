"""Made-up hindcasts with a known answer."""

import numpy as np
import pandas as pd
import xarray as xr


def winter_starts(years=20, dates=9):
    days = [pd.date_range(f"{1990 + n}-12-12", periods=dates, freq="4D") for n in range(years)]
    return np.concatenate(days)


def hindcast(forecast, observed, starts, experiment=None):
    """From (start, member, series) and (start, series)."""
    variables = {
        "forecast": (("start", "member", "series"), forecast),
        "observed": (("start", "series"), observed),
    }
    if experiment is not None:
        variables["experiment"] = (("start", "experiment_member", "series"), experiment)
    coords = {"start": starts, "member": np.arange(forecast.shape[1])}
    return xr.Dataset(variables, coords).expand_dims(period=["week 3"])


def binomial_bound(trials, rate):
    """The count that chance exceeds once in a hundred."""
    from scipy import stats

    return stats.binom.ppf(0.99, trials, rate)

"""Move cases, outcomes and forecasts between the climate of their own days and the cut-off's.

Methods learn and forecast as if every year had the climate of the cut-off, and their forecasts are
then moved to the climate of the forecast weeks. So every method follows the warming by the same
amount, and none can mistake it for a signal.
"""

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.cases.basis import CaseBasis
from postproc.names import QUANTITIES
from postproc.regimes.activity import FORECAST_DIMS, WEEK_LEADS, week_activity

# What a shift of one standard deviation in the index adds to the probit of the first two
# quantities and to the logarithm of the third. Measured on ERA5 of 1981-2012, in both seasons.
SENSITIVITY = {"share_active": 0.95, "mean_active": 1.1, "dominant": 1.5}


def cases_in_cut_off_climate(cases: xr.Dataset, basis: CaseBasis) -> xr.Dataset:
    """The cases with the observed past and the ensemble moved to the cut-off's climate."""
    moved = {"past": cases["past"] - _shift(basis, cases["start"], cases["past_lead"])}
    if cases.sizes["run"]:
        members = cases["member_index"]
        moved["member_index"] = members - _shift(basis, cases["run"], cases["lead"])
        weekly = _weekly_shift(basis, cases["run"])
        for run in ("ensemble", "earlier"):
            moved[f"{run}_mean_index"] = cases[f"{run}_mean_index"] - weekly
            for quantity in QUANTITIES:
                if (name := f"{run}_{quantity}") in cases:
                    activity = _shifted_activity(cases[name].values, quantity, -weekly.values)
                    moved[name] = cases[name].copy(data=activity)
    return cases.assign(moved)


def outcomes_in_cut_off_climate(outcomes: xr.Dataset, basis: CaseBasis) -> xr.Dataset:
    """The outcomes, counted again on a daily index that is moved to the cut-off's climate."""
    index = outcomes["index"] - _shift(basis, outcomes["start"], outcomes["lead"])
    weekly = week_activity(index.values[:, WEEK_LEADS])
    return outcomes.assign({q: (FORECAST_DIMS, v) for q, v in weekly.items()} | {"index": index})


def forecast_in_cut_off_climate(
    forecast: xr.DataArray, quantity: str, basis: CaseBasis
) -> xr.DataArray:
    """A finished forecast of one quantity, by start, week and regime, in the cut-off's climate."""
    forecast = forecast.transpose(..., *FORECAST_DIMS)
    shift = _weekly_shift(basis, forecast["start"]).values
    return forecast.copy(data=_shifted_activity(forecast.values, quantity, -shift))


def output_in_climate_of_starts(output: Arrays, cases: xr.Dataset, basis: CaseBasis) -> xr.Dataset:
    """A method's output for these cases, moved to the climate of each start's weeks.

    Returns:
        The quantities that it has, by start, week and regime, with each start's year and season.
    """
    shift = _weekly_shift(basis, cases["start"]).values
    moved = {
        quantity: (FORECAST_DIMS, _shifted_activity(output[quantity], quantity, shift))
        for quantity in QUANTITIES
        if quantity in output
    }
    coords = {name: cases[name].variable for name in (*FORECAST_DIMS, "year", "season")}
    return xr.Dataset(moved, coords)


def _shift(basis: CaseBasis, starts: xr.DataArray, leads: xr.DataArray) -> xr.DataArray:
    """What the rise since the cut-off adds to the index, by start, lead and regime."""
    shift = basis.shift_since_cut_off(as_days(starts)[:, None] + leads.values)
    return xr.DataArray(shift.astype(np.float32), dims=(*starts.dims, *leads.dims, "regime"))


def _weekly_shift(basis: CaseBasis, starts: xr.DataArray) -> xr.DataArray:
    middle_days = xr.DataArray(WEEK_LEADS[:, 3], dims="week")
    return _shift(basis, starts, middle_days).astype(float)


def _shifted_activity(activity: np.ndarray, quantity: str, shift: np.ndarray) -> np.ndarray:
    """Activity after a shift of the index. The opposite shift gives the original back."""
    change = SENSITIVITY[quantity] * shift
    if quantity == "dominant":
        odds = activity * np.exp(change)
        return odds / odds.sum(axis=-1, keepdims=True)
    return ndtr(ndtri(activity.clip(0, 1)) + change)

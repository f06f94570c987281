"""What usually happens at this time of year: the reference for skill."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, calendar_mean, case_weights
from postproc.errors import InsufficientData
from postproc.learning.ridge import bayesian_ridge
from postproc.methods.base import Method, Options
from postproc.names import QUANTITIES
from postproc.regimes.activity import FORECAST_DIMS

WINDOW = 91
RECENT_YEARS = 10


@dataclass(frozen=True)
class Climatology(Method):
    """The mean outcome of the past starts within 45 calendar days."""

    shrunk: bool = False

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        position = cases["calendar_day"].values
        tables = {q: calendar_mean(outcomes[q].values, position, window=WINDOW) for q in QUANTITIES}
        if not np.isfinite(tables["share_active"]).all():
            raise InsufficientData("some time of year has no complete weeks")
        return tables | {"smooth_share": _smooth_cycle(cases, outcomes["share_active"].values)}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        return {quantity: fitted[quantity][cases["calendar_day"].values] for quantity in QUANTITIES}


@dataclass(frozen=True)
class SmoothClimatology(Method):
    """The smooth seasonal cycle that the regressions start from. It is a reference for skill."""

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        return {}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        return {"share_active": cases["smooth_climatology"].values}


@dataclass(frozen=True)
class RecentClimatology(Method):
    """Climatology from the last ten years before the start, for slow changes beyond the warming."""

    least_years: int = RECENT_YEARS + 5

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        year, position = cases["year"].values, cases["calendar_day"].values
        share = outcomes["share_active"].values
        years = np.unique(year)
        tables = [
            calendar_mean(share[year == y], position[year == y], window=WINDOW) for y in years
        ]
        return {"years": years, "tables": np.array(tables, dtype=np.float32)}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        age = cases["year"].values[:, None] - fitted["years"]
        values = fitted["tables"][:, cases["calendar_day"].values].swapaxes(0, 1)
        used = (age > 0) & np.isfinite(values[..., 0, 0])
        used &= used[:, ::-1].cumsum(axis=1)[:, ::-1] <= RECENT_YEARS
        total = np.einsum("sy,sywr->swr", used, np.nan_to_num(values))
        # Where the record is younger than ten years, climatology stands for the rest.
        absent = (RECENT_YEARS - used.sum(axis=1))[:, None, None]
        return {"share_active": (total + absent * cases["climatology"].values) / RECENT_YEARS}


def with_climatology(cases: xr.Dataset, fitted: Arrays) -> xr.Dataset:
    """The cases with the `climatology` and `smooth_climatology` of their `share_active`."""
    position = cases["calendar_day"].values
    return cases.assign(
        climatology=(FORECAST_DIMS, fitted["share_active"][position]),
        smooth_climatology=(FORECAST_DIMS, fitted["smooth_share"][position]),
    )


def _smooth_cycle(cases: xr.Dataset, share: np.ndarray) -> np.ndarray:
    """Two shrunk harmonics of the year: the seasonal cycle with less sampling noise."""
    angle = np.outer(np.arange(CALENDAR_DAYS), [1, 2]) * 2 * np.pi / CALENDAR_DAYS
    harmonics = np.sqrt(2) * np.hstack([np.sin(angle), np.cos(angle)])
    predictors = harmonics[cases["calendar_day"].values]
    harmonics, predictors = (x - predictors.mean(axis=0) for x in (harmonics, predictors))
    weights = case_weights(cases["start"].values)
    mean, std = share.mean(axis=0), share.std(axis=0) + 1e-9
    targets = ((share - mean) / std).reshape(len(share), -1).T
    groups = ["annual", "semiannual"] * 2
    slopes = np.array([bayesian_ridge(predictors, target, weights, groups) for target in targets])
    return (mean + std * (harmonics @ slopes.T).reshape(-1, *mean.shape)).clip(0.01, 0.99)

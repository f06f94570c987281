"""The ensemble: as it comes, as it was some days earlier, and calibrated."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import calendar_offset, case_weights, nearest_centre, season_centres
from postproc.errors import InsufficientData
from postproc.learning.emos import couple, even_levels, fit_emos, predict_emos
from postproc.methods.base import Method, Options
from postproc.names import MAIN_WEEK, QUANTITIES, week_leads
from postproc.regimes.activity import WEEK_LEADS, week_activity

CENTRES, SEASON_DAYS = 4, 61
MIN_SEASON_CASES = 40
STARTS_AT_A_TIME = 64


@dataclass(frozen=True)
class RawEnsemble(Method):
    """Members counted, after the model's mean bias is removed. It learns nothing."""

    needs: tuple[str, ...] = ("ensemble",)
    shrunk: bool = False
    least_years: int = 0
    least_cases: int = 0

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        return {}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        return {quantity: cases[f"ensemble_{quantity}"].values for quantity in QUANTITIES}


@dataclass(frozen=True)
class LaggedEnsemble(Method):
    """What the run from three or four days earlier forecast for the same days."""

    needs: tuple[str, ...] = ("corrected ensemble",)

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        if np.count_nonzero(cases["earlier_members"]) < self.least_cases // 2:
            raise InsufficientData("too few runs have another 3 or 4 days before them")
        return {}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        return {"share_active": cases["earlier_share_active"].values}


@dataclass(frozen=True)
class CalibratedEnsemble(Method):
    """EMOS for each season, day and regime; activity is counted on the coupled members."""

    needs: tuple[str, ...] = ("corrected ensemble",)

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        members = cases["member_index"].values[:, :, WEEK_LEADS]
        observed = outcomes["index"].values[:, WEEK_LEADS]
        weights = case_weights(cases["start"].values)
        fitted: Arrays = {}
        for number, centre in enumerate(season_centres(CENTRES)):
            rows = np.abs(calendar_offset(cases["calendar_day"].values, centre)) <= SEASON_DAYS
            if rows.sum() >= MIN_SEASON_CASES:
                fitted |= nest(str(number), fit_emos(members[rows], observed[rows], weights[rows]))
        return fitted

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        forecast = {q: np.full(cases["climatology"].shape, np.nan) for q in QUANTITIES}
        index = cases["member_index"].values
        whole = np.isfinite(index[:, :, week_leads(MAIN_WEEK), 0]).all(axis=-1)
        groups = np.column_stack([nearest_centre(cases["calendar_day"].values, CENTRES), whole])
        for group in np.unique(groups, axis=0):
            if not (season := unnest(str(group[0]), fitted)):
                continue
            rows = np.flatnonzero((groups == group).all(axis=1))
            for some in np.array_split(rows, -(-len(rows) // STARTS_AT_A_TIME)):
                members = index[some][:, group[1:].astype(bool)][:, :, WEEK_LEADS]
                mean, std = predict_emos(season, members)
                mean[np.isnan(members).any(axis=1)] = np.nan
                coupled = couple(members, mean, std, levels=even_levels(members.shape[1]))
                activity = week_activity(coupled)
                for quantity, values in forecast.items():
                    values[some] = activity[quantity].mean(axis=1)
        return forecast

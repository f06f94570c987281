"""A ridge regression straight to the share of active days, for each season and week."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import softmax

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import SEASONS, case_weights
from postproc.errors import InsufficientData
from postproc.learning.scaling import fit_scale, standardise
from postproc.methods.base import Method, Options
from postproc.methods.predictors import driver_values
from postproc.names import INDEPENDENT_REGIMES
from postproc.verification.folds import year_fold

# As multiples of the number of cases.
PENALTIES = 2.0 ** np.arange(-2, 6)
FOLDS = 10


@dataclass(frozen=True)
class Ridge(Method):
    """The smooth climatology plus a linear effect of the recent index and the drivers."""

    needs: tuple[str, ...] = ("analysis",)
    shrunk: bool = False

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        anomaly = outcomes["share_active"].values - cases["smooth_climatology"].values
        fitted: Arrays = {}
        for number, name in enumerate(SEASONS):
            in_season = cases.isel(start=(rows := cases["season"].values == number))
            if len(np.unique(in_season["year"])) < 2:
                raise InsufficientData(f"it has under two years of {name}")
            scale = fit_scale(raw := _predictors(in_season), least=len(raw) // 10)
            slopes = _slopes(standardise(raw, scale), anomaly[rows], in_season)
            fitted |= nest(name, {"scale": scale, "slopes": slopes})
        return fitted

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        share = cases["smooth_climatology"].values.copy()
        for number, name in enumerate(SEASONS):
            rows, season = cases["season"].values == number, unnest(name, fitted)
            predictors = standardise(_predictors(cases)[rows], season["scale"])
            share[rows] += np.tensordot(predictors, season["slopes"], 1)
        return {"share_active": share.clip(0.01, 0.99)}


def _predictors(cases: xr.Dataset) -> np.ndarray:
    recent = cases["recent"].sel(window=[5, 30]).values
    return np.column_stack([*recent, *driver_values(cases).values()])


def _slopes(predictors: np.ndarray, anomaly: np.ndarray, cases: xr.Dataset) -> np.ndarray:
    """(predictor, week, regime), averaged over penalties by how well they predict other years."""

    def solve(rows: np.ndarray) -> np.ndarray:
        chosen = predictors[rows]
        gram = chosen.T @ chosen + len(chosen) * PENALTIES[:, None, None] * np.eye(chosen.shape[1])
        slopes = np.linalg.solve(gram, chosen.T @ anomaly[rows].reshape(len(chosen), -1))
        return slopes.reshape(*slopes.shape[:2], *anomaly.shape[1:])

    fold = year_fold(cases["year"].values, FOLDS)
    errors = np.zeros((len(PENALTIES), anomaly.shape[1]))
    for test in fold == np.unique(fold)[:, None]:
        forecasts = np.tensordot(predictors[test], solve(~test), (1, 1))
        errors += ((forecasts - anomaly[test, None]) ** 2).sum(axis=(0, 3))
    outcomes = INDEPENDENT_REGIMES * case_weights(cases["start"].values).sum()
    posterior = softmax(-outcomes / 2 * np.log(errors + 1e-12), axis=0)
    return np.einsum("aw,apwr->pwr", posterior, solve(fold >= 0))

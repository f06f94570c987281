"""A yardstick: what one heavily shrunk linear regression gets from the same years."""

import numpy as np
import xarray as xr

from postproc.calendar import SEASONS
from postproc.learning.scaling import fit_scale, standardise
from postproc.verification.folds import year_fold

NAME = "plain_ridge"
# Penalties, as multiples of the number of cases.
PENALTIES = np.array([0.25, 0.5, 1, 2, 4, 8, 16])
INNER_FOLDS = 7


def plain_ridge(training: xr.Dataset, outcomes: xr.Dataset, cases: xr.Dataset) -> np.ndarray:
    """`share_active` from 5-day and 30-day means of the index, the vortex and the MJO.

    Each season and week has one penalty, the best on inner folds of the training years.
    """
    # Imported here because it is slow to load.
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV, PredefinedSplit

    share = cases["climatology"].values.copy()
    anomaly = outcomes["share_active"].values - training["climatology"].values
    known, new = _predictors(training), _predictors(cases)
    for season, week in np.ndindex(len(SEASONS), share.shape[1]):
        rows, wanted = training["season"].values == season, cases["season"].values == season
        if not wanted.any():
            continue
        scale = fit_scale(known[rows])
        search = GridSearchCV(
            Ridge(),
            {"alpha": PENALTIES * rows.sum()},
            scoring="neg_mean_squared_error",
            cv=PredefinedSplit(year_fold(training["year"].values[rows], INNER_FOLDS)),
        ).fit(standardise(known[rows], scale), anomaly[rows, week])
        share[wanted, week] += search.predict(standardise(new[wanted], scale))
    return share.clip(0, 1)


def _predictors(cases: xr.Dataset) -> np.ndarray:
    recent = cases["recent"].sel(window=[5, 30]).values
    return np.column_stack([*recent, cases["spv"], cases["mjo"]])

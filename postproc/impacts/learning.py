"""Learn one series from a training, and score its forecasts on years that they did not see."""

import numpy as np
import pandas as pd

from postproc.arrays import Arrays, nest
from postproc.calendar import SEASONS, as_days, winter_year
from postproc.errors import InsufficientData
from postproc.impacts.normal import RECORD_DAYS, Normal, week_means
from postproc.impacts.response import (
    Response,
    in_season,
    month_of,
    ranked_probability_score,
    tercile,
)
from postproc.model.training import Training
from postproc.names import HEADLINE, MAIN_WEEK, week_leads
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.folds import year_splits

FOLDS = 10
# Of starts twice a week, in each month's window: two years' worth, less a few gaps.
MIN_CASES = 60


def learn_impact(series: pd.Series, training: Training) -> Arrays:
    """Raises InsufficientData if the series says too little about the training's weeks."""
    series = series[as_days(series.index) <= training.model.basis.cut_off]
    starts = as_days(training.outcomes["start"])
    first_days = starts + week_leads(MAIN_WEEK)[0]
    means = week_means(series, first_days)
    known = np.isfinite(means)
    if known.any():
        known &= first_days >= first_days[known][-1] - RECORD_DAYS
    starts, first_days = starts[known], first_days[known]
    if in_season(first_days).sum(axis=1).min() < MIN_CASES:
        raise InsufficientData(
            "it shares under two whole years of daily values with the analysis record"
        )
    if np.ptp(means[known]) == 0:
        raise InsufficientData("its weekly mean never varies")

    normal = Normal.fit(series)
    anomaly = normal.anomaly(series, first_days)
    shares = training.outcomes["share_active"].sel(week=MAIN_WEEK).values[known]
    response = Response.fit(first_days, shares, anomaly)

    said = training.out_of_fold["forecast"].sel(quantity="share_active", week=MAIN_WEEK)
    headline, usual = said.sel({"method": [HEADLINE, "climatology"]}).values[:, known]
    forecast = np.full((len(starts), 3), np.nan)
    for train, test in year_splits(starts, FOLDS):
        fold = Response.fit(first_days[train], shares[train], anomaly[train])
        forecast[test] = fold.probabilities(first_days[test], (headline - usual)[test])
    happened = np.eye(3)[tercile(anomaly, response.limits[month_of(first_days)])]
    seasons = training.outcomes["season"].values[known]
    skill = [
        _skill(forecast[seasons == n], happened[seasons == n], starts[seasons == n])
        for n in range(len(SEASONS))
    ]
    return (
        nest("normal", normal.to_arrays())
        | nest("response", response.to_arrays())
        | {"skill": np.array(skill)}
    )


def _skill(forecast: np.ndarray, happened: np.ndarray, starts: np.ndarray) -> list[float]:
    """The skill against a third each, its 90% interval, the cases and the years."""
    scored = np.isfinite(forecast).all(axis=1)
    errors = ranked_probability_score(forecast[scored], happened[scored])
    reference = ranked_probability_score(np.full(3, 1 / 3), happened[scored])
    years = winter_year(starts[scored])
    return [*skill_with_interval(errors, reference, years), scored.sum(), len(np.unique(years))]

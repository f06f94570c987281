"""How far to follow the regimes and a series' recent past, judged on years left out of the fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from postproc.calendar import SEASONS, season, winter_year
from postproc.impacts.shrinkage import TINY, shrunk_weights
from postproc.impacts.terciles import (
    TERCILE_SCORES,
    tercile,
    tercile_probabilities,
)
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.scores import ranked_probability_score

# Of the regimes and the recent past. The regime forecast is calibrated and the response to it is
# shrunk already, so it counts in full until the evidence says otherwise, and never for more.
PRIOR_WEIGHTS, MAX_WEIGHTS = np.array([1.0, 0.0]), np.array([1.0, np.inf])
MIN_SPREAD = 0.2


class ImpactSkill(NamedTuple):
    """The ranked probability skill score against a third each, and its 90% interval, or NaN."""

    skill: float = np.nan
    low: float = np.nan
    high: float = np.nan
    cases: float = 0
    years: float = 0


@dataclass(frozen=True, eq=False)
class Evidence:
    """How much the regimes and the recent past say of a series, and the skill that this gives."""

    weights: np.ndarray  # of the regimes and of the recent past
    spread: float  # what is left of the normal score's standard deviation
    skill: np.ndarray  # by season, the fields of `ImpactSkill`


def weigh_evidence(
    days: np.ndarray, observed: np.ndarray, *, regimes: np.ndarray, recent: np.ndarray
) -> Evidence:
    """The predictors' weights, and the skill that such weights have in a year they did not see.

    Args:
        days: The middle day of each past period, in order.
        observed: Each period's normal score.
        regimes: The effect of its out-of-fold regime forecast, in standard deviations. A period
            that has none is NaN, and has no part in the skill.
        recent: The anomaly of the days that were known last, in standard deviations.
    """
    scored = np.isfinite(regimes)
    predictors = np.column_stack([np.where(scored, regimes, 0), recent])
    years = winter_year(days) - winter_year(days[0])
    weights = np.minimum(shrunk_weights(predictors, observed, days, PRIOR_WEIGHTS), MAX_WEIGHTS)
    shift = (weights[years] * predictors).sum(axis=1)
    # Like the weights: one spread without each year, and a last one from all years.
    used = np.arange(len(weights))[:, None] != years
    spreads = np.sqrt((used @ (observed - shift) ** 2 + TINY) / (used @ observed**2 + TINY))
    spreads = spreads.clip(MIN_SPREAD, 1)

    outcomes = np.eye(3)[tercile(observed, TERCILE_SCORES)]
    errors = ranked_probability_score(tercile_probabilities(shift, spreads[years]), outcomes)
    reference = ranked_probability_score(np.full(3, 1 / 3), outcomes)
    by_season = scored & (season(days) == np.arange(len(SEASONS))[:, None])
    skill = [_skill(errors[rows], reference[rows], years[rows]) for rows in by_season]
    return Evidence(weights[-1], float(spreads[-1]), np.array(skill))


def _skill(errors: np.ndarray, reference: np.ndarray, years: np.ndarray) -> ImpactSkill:
    if not len(years):
        return ImpactSkill()
    return ImpactSkill(
        *skill_with_interval(errors, reference, years), len(years), len(np.unique(years))
    )

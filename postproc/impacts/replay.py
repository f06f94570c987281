"""The mean forecasts of past starts, each made without its year, and the skill that they had."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from postproc.calendar import season, winter_year
from postproc.impacts.shrinkage import TINY
from postproc.impacts.terciles import TERCILE_SCORES, tercile, tercile_probabilities
from postproc.trajectories.paths import LAST_LEAD
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.scores import ranked_probability_score

MIN_SPREAD = 0.2


class ImpactSkill(NamedTuple):
    """The ranked probability skill score against a third each, and its 90% interval, or NaN."""

    skill: float = np.nan
    low: float = np.nan
    high: float = np.nan
    cases: float = 0
    years: float = 0


@dataclass(frozen=True, eq=False)
class Replay:
    """Standardised anomalies by start and lead."""

    starts: np.ndarray
    observed: np.ndarray  # NaN where unknown
    own_past: np.ndarray  # the forecast from the series' recent past alone
    regimes: np.ndarray  # from the regimes alone; 0 where the start is not `scored`
    forecast: np.ndarray  # from all that the paths are made of
    scored: np.ndarray  # by start: whether the regimes have an out-of-fold forecast of it
    _skills: dict[tuple[range, int], ImpactSkill] = field(default_factory=dict, init=False)

    def skill(self, leads: range, of_season: int) -> ImpactSkill:
        """Of the `forecast` of the mean over these leads, where their middle is in that season."""
        if (leads, of_season) not in self._skills:
            self._skills[leads, of_season] = self._skill(leads, of_season)
        return self._skills[leads, of_season]

    def _skill(self, leads: range, of_season: int) -> ImpactSkill:
        if not len(self.starts):
            return ImpactSkill()
        seasons, winter_years = _calendar(self.starts.min(), self.starts.max())
        middle = (self.starts - self.starts.min()).astype(int) + leads[len(leads) // 2]
        rows = np.flatnonzero(self.scored & (seasons[middle] == of_season))
        observed, forecast = (
            x[rows, leads.start : leads.stop].mean(axis=1) for x in (self.observed, self.forecast)
        )
        known = np.isfinite(observed + forecast)
        if known.sum() < len(TERCILE_SCORES) + 1:
            return ImpactSkill()
        observed, forecast = observed[known], forecast[known]
        names, years = np.unique(winter_years[middle[rows[known]]], return_inverse=True)
        # Thirds depend on ranks alone, so a normal distribution of the same ranks can stand in.
        scores = np.empty(len(observed))
        scores[observed.argsort()] = ndtri((np.arange(len(observed)) + 0.5) / len(observed))
        shift = (forecast - observed.mean()) / (observed.std() + TINY)
        left, whole = (np.bincount(years, x**2) for x in (scores - shift, scores))
        spreads = np.sqrt((left.sum() - left + TINY) / (whole.sum() - whole + TINY))
        chances = tercile_probabilities(shift, spreads.clip(MIN_SPREAD, 1)[years])
        outcomes = np.eye(3)[tercile(scores, TERCILE_SCORES)]
        errors = ranked_probability_score(chances, outcomes)
        reference = ranked_probability_score(np.full(3, 1 / 3), outcomes)
        return ImpactSkill(*skill_with_interval(errors, reference, years), len(years), len(names))


@lru_cache(8)
def _calendar(first_start: np.datetime64, last_start: np.datetime64) -> tuple[np.ndarray, ...]:
    """Each day's season and year. Looking them up is far quicker than working them out."""
    days = np.arange(first_start, last_start + LAST_LEAD + 1)
    return season(days), winter_year(days)

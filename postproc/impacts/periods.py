"""The periods that impacts are given for, and what a series' paths say of each."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from postproc.arrays import known_mean
from postproc.calendar import SEASONS, month, season
from postproc.impacts.paths import SeriesPaths
from postproc.impacts.replay import ImpactSkill
from postproc.impacts.terciles import tercile
from postproc.names import WEEKS, week_leads
from postproc.trajectories.paths import LEADS
from postproc.trajectories.periods import calendar_periods

PeriodKind = Literal["forecast_week", "week", "month", "rest_of_month"]
QUANTILE_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
# A period has a mean if it has this share of the days on which the series has values.
MIN_DAYS_SHARE = 0.8


@dataclass(frozen=True)
class Period:
    name: str  # such as week3, 2010-W03, rest-of-2010-01 or 2010-02
    kind: PeriodKind
    leads: range


@dataclass(frozen=True, eq=False)
class PeriodForecast:
    """Of the period's mean. Limits and quantiles are in the series' unit."""

    limits: np.ndarray
    probabilities: np.ndarray  # by tercile
    quantiles: np.ndarray  # at the QUANTILE_LEVELS
    season: str
    skill: ImpactSkill


def impact_periods(start: date) -> list[Period]:
    """Weeks 1 to 4, then the calendar periods that the paths reach."""
    weeks = [Period(f"week{week}", "forecast_week", week_leads(week)) for week in (1, *WEEKS)]
    return weeks + [Period(p.name, p.kind, p.leads(start)) for p in calendar_periods(start)]


def period_means(
    values: np.ndarray, leads: range, expected: np.ndarray, least_share: float = MIN_DAYS_SHARE
) -> np.ndarray:
    """The mean of (..., lead) values over the `expected` leads among these; NaN if too few."""
    days = values[..., leads.start : leads.stop][..., expected[leads.start : leads.stop]]
    means = days.mean(axis=-1, dtype=float)
    if np.isfinite(means).all():
        return means
    least = max(round(least_share * days.shape[-1], 6), 1)
    return known_mean(days.astype(float), axis=-1, least=least)


def has_days(paths: SeriesPaths, leads: range) -> bool:
    """Whether the series has any of these days. A month's rest may be a weekend that it lacks."""
    return bool(np.isfinite(paths.forecast[0, leads.start : leads.stop]).any())


def period_forecast(paths: SeriesPaths, leads: range) -> PeriodForecast | None:
    """None if the period has no thirds, since the series often rests at a bound."""
    expected = np.isfinite(paths.forecast[0])
    means, usual = (period_means(x, leads, expected) for x in (paths.forecast, paths.climatology))
    limits = np.array([significant(limit) for limit in np.quantile(usual, [1 / 3, 2 / 3])])
    if limits[0] == limits[1] or limits[0] <= usual.min() or limits[1] >= usual.max():
        return None
    of_season = int(season(paths.start + leads[len(leads) // 2]))
    return PeriodForecast(
        limits=limits,
        probabilities=np.bincount(tercile(means, limits), minlength=3) / len(means),
        quantiles=np.quantile(means, QUANTILE_LEVELS),
        season=SEASONS[of_season],
        skill=paths.replay.skill(leads, of_season),
    )


def typical_effects(paths: SeriesPaths, leads: range) -> np.ndarray:
    """By regime: the mean anomaly while active, in the series' unit; NaN unless significant."""
    typical = paths.model.response.typical[month(paths.start + leads[len(leads) // 2]) - 1]
    anomalies = np.r_[0, typical][:, None] + np.zeros(len(LEADS))
    means = period_means(paths.values(anomalies), leads, np.isfinite(paths.forecast[0]))
    return means[1:] - means[0]


def significant(value: float) -> float:
    """Six significant figures, since a series may come in any unit."""
    return float(f"{value:.6g}")

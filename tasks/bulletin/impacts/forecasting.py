"""A release's impact series. It keeps all that a forecast needs, so issuing reads no series."""

import logging

import numpy as np

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import SEASONS, as_date
from postproc.errors import InsufficientData
from postproc.impacts.learning import learn_impact
from postproc.impacts.normal import Normal
from postproc.impacts.response import Response, month_of
from postproc.model.training import Training
from postproc.names import REGIMES
from tasks.base.settings import Settings
from tasks.bulletin import schema
from tasks.bulletin.impacts.series import impacts_in_use, read_impact
from tasks.bulletin.parts import DECIMALS, TERCILES
from tasks.bulletin.wording import departures

log = logging.getLogger(__name__)


def learn_impacts(settings: Settings, training: Training) -> Arrays:
    learned: Arrays = {}
    words: list[list[str]] = []
    for impact in impacts_in_use(settings):
        series = read_impact(settings, impact, as_date(training.model.basis.cut_off))
        try:
            learned |= nest(str(len(words)), learn_impact(series, training))
        except InsufficientData as reason:
            log.warning("The impact %r is left out: up to the cut-off, %s.", impact.name, reason)
        else:
            words.append([impact.name, impact.unit or "", impact.low, impact.high])
    return learned | {"words": np.array(words)} if words else {}


def forecast_impacts(learned: Arrays, week: schema.Week, season: str) -> list[schema.Impact]:
    return [
        _forecast(unnest(str(number), learned), words.tolist(), week, season)
        for number, words in enumerate(learned.get("words", ()))
    ]


def _forecast(learned: Arrays, words: list[str], week: schema.Week, season: str) -> schema.Impact:
    name, unit, low, high = words
    normal, response = Normal(**unnest("normal", learned)), Response(**unnest("response", learned))
    first_day = np.array([week.first_day], "datetime64[D]")
    (month,), ((mean,), (std,)) = month_of(first_day), normal.mean_and_std(first_day)
    (chances,) = response.probabilities(first_day, np.array([list(departures(week).values())]))
    lower, upper = mean + std * response.limits[month]
    skill, least, most, cases, years = learned["skill"][SEASONS.index(season)]
    return schema.Impact(
        name=name,
        unit=unit or None,
        labels={"below": low, "normal": "near normal", "above": high},
        week=week.week,
        first_day=week.first_day,
        last_day=week.last_day,
        probability=dict(zip(TERCILES, chances.round(DECIMALS).tolist(), strict=True)),
        lower_limit=_figures(lower),
        upper_limit=_figures(upper),
        typical=dict(zip(REGIMES, map(_known, std * response.typical[month]), strict=True)),
        learned_until=as_date(normal.last_day),
        skill=schema.ImpactSkill(
            season=season,
            skill=_known(skill),
            low=_known(least),
            high=_known(most),
            cases=int(cases),
            years=int(years),
            verdict="unknown" if np.isnan(least) else "some" if least > 0 else "none",
        ),
    )


def _figures(value: float) -> float:
    """Six significant figures, since a series may come in any unit."""
    return float(f"{value:.6g}")


def _known(value: float) -> float | None:
    return _figures(value) if np.isfinite(value) else None

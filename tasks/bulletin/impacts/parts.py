"""An impact forecast as it is published: in the bulletin's JSON, and as a row of a table."""

from datetime import date, datetime, timedelta

import numpy as np

from postproc.impacts.model import PeriodForecast
from postproc.impacts.periods import RegimeOutlook
from postproc.names import MAIN_WEEK, REGIMES
from tasks.base.settings.site import ImpactSettings
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.impact_schema import (
    QUANTILES,
    Impact,
    ImpactPeriod,
    ImpactSkill,
    TercileForecast,
)
from tasks.bulletin.parts import DECIMALS, TERCILES

COLUMNS = (
    *("start", "known_at", "series", "period", "first_day", "last_day"),
    *("lower_limit", "upper_limit", *TERCILES, *QUANTILES, "observed_mean"),
)


def published_period(
    impact: ImpactSettings, start: date, period: RegimeOutlook, forecast: PeriodForecast
) -> ImpactPeriod:
    skill, (lower, upper) = forecast.skill, forecast.limits
    return ImpactPeriod(
        series=impact.name,
        period=period.name,
        kind=period.kind,
        unit=impact.unit,
        labels={"below": impact.low, "normal": "near normal", "above": impact.high},
        first_day=start + timedelta(period.leads[0]),
        last_day=start + timedelta(period.leads[-1]),
        probability=dict(zip(TERCILES, forecast.probabilities.round(DECIMALS), strict=True)),
        lower_limit=_figures(lower),
        upper_limit=_figures(upper),
        quantiles=dict(zip(QUANTILES, map(_figures, forecast.quantiles), strict=True)),
        skill=ImpactSkill(
            season=forecast.season,
            skill=_known(skill.skill),
            low=_known(skill.low),
            high=_known(skill.high),
            cases=int(skill.cases),
            years=int(skill.years),
            verdict="unknown" if np.isnan(skill.low) else "some" if skill.low > 0 else "none",
        ),
    )


def published_week(period: ImpactPeriod, forecast: PeriodForecast, learned_until: date) -> Impact:
    """Week 3 as the bulletin's `impacts` has it."""
    return Impact(
        **{name: getattr(period, name) for name in TercileForecast.model_fields},
        name=period.series,
        week=MAIN_WEEK,
        typical=dict(zip(REGIMES, map(_known, forecast.typical), strict=True)),
        learned_until=learned_until,
    )


def table_row(
    start: date, known_at: datetime, period: ImpactPeriod, observed_mean: float | None
) -> dict[str, object]:
    """A row under `COLUMNS`."""
    row = period.model_dump(include=set(COLUMNS)) | {"series": spreadsheet_text(period.series)}
    row |= [*period.probability.items(), *period.quantiles.items()]
    known = f"{known_at:%Y-%m-%dT%H:%M:%SZ}"
    return row | {"start": start, "known_at": known, "observed_mean": observed_mean}


def _figures(value: float) -> float:
    """Six significant figures, since a series may come in any unit."""
    return float(f"{value:.6g}")


def _known(value: float) -> float | None:
    return _figures(value) if np.isfinite(value) else None

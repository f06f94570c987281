"""An impact forecast as it is published: in the bulletin's JSON, and as a row of a table."""

from datetime import date, datetime, timedelta

import numpy as np

from postproc.calendar import as_date
from postproc.impacts.ensembles.blend import ModelPart
from postproc.impacts.paths import SeriesPaths
from postproc.impacts.periods import (
    MIN_DAYS_SHARE,
    Period,
    PeriodForecast,
    impact_periods,
    significant,
    typical_effects,
)
from postproc.names import MAIN_WEEK, REGIMES, week_leads
from tasks.base.settings.site import ImpactSettings
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.impact_schema import (
    QUANTILES,
    Impact,
    ImpactPeriod,
    ImpactSkill,
    SeriesEnsemble,
    SeriesRecord,
    TercileForecast,
)
from tasks.bulletin.parts import DECIMALS, TERCILES

COLUMNS = (
    *("start", "known_at", "series", "period", "first_day", "last_day"),
    *("lower_limit", "upper_limit", *TERCILES, *QUANTILES, "observed_mean", "verdict"),
)


def published_period(
    impact: ImpactSettings, paths: SeriesPaths, period: Period, forecast: PeriodForecast
) -> ImpactPeriod:
    start = as_date(paths.start)
    skill, (lower, upper) = forecast.skill, forecast.limits
    return ImpactPeriod(
        series=impact.name,
        period=period.name,
        kind=period.kind,
        unit=impact.unit,
        labels={"below": impact.low, "normal": "near normal", "above": impact.high},
        first_day=start + timedelta(period.leads[0]),
        last_day=start + timedelta(period.leads[-1]),
        weekdays=(np.flatnonzero(paths.model.normal.weekdays) + 1).tolist(),
        least_share=MIN_DAYS_SHARE,
        probability=dict(zip(TERCILES, forecast.probabilities.round(DECIMALS), strict=True)),
        lower_limit=lower,
        upper_limit=upper,
        quantiles=dict(zip(QUANTILES, map(significant, forecast.quantiles), strict=True)),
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


def published_week(period: ImpactPeriod, paths: SeriesPaths) -> Impact:
    """Week 3 as the bulletin's `impacts` has it."""
    return Impact(
        **{name: getattr(period, name) for name in TercileForecast.model_fields},
        name=period.series,
        week=MAIN_WEEK,
        typical=dict(
            zip(REGIMES, map(_known, typical_effects(paths, week_leads(MAIN_WEEK))), strict=True)
        ),
        learned_until=as_date(paths.model.past.last_day),
    )


def published_record(paths: SeriesPaths) -> SeriesRecord:
    known, normal = paths.known, paths.model.normal
    mean, std = normal.mean_and_std(known.first_day + np.arange(len(known.standard)))
    values = normal.transform.inverse(mean + std * known.standard)
    lower, upper = (bound if np.isfinite(bound) else None for bound in normal.transform.bounds)
    return SeriesRecord(
        lowest=significant(np.nanmin(values)),
        highest=significant(np.nanmax(values)),
        bounds=(lower, upper),
        weekdays=(np.flatnonzero(normal.weekdays) + 1).tolist(),
    )


def published_model(impact: ImpactSettings, start: date, part: ModelPart) -> SeriesEnsemble:
    sources = {table.name: table.source for table in impact.ensemble}
    return SeriesEnsemble(
        name=part.name,
        source=sources.get(part.name, "simulated"),
        run=None if part.run is None else as_date(part.run),
        members=part.members,
        past_runs=part.past_runs,
        weights={
            period.name: part.weight[period.leads].mean().round(DECIMALS)
            for period in impact_periods(start)
        },
        median=[] if part.run is None else list(map(_known, part.median)),
        note=part.note,
    )


def table_row(
    start: date, known_at: datetime, period: ImpactPeriod, observed_mean: float | None
) -> dict[str, object]:
    """A row under `COLUMNS`."""
    row = period.model_dump(include=set(COLUMNS)) | {"series": spreadsheet_text(period.series)}
    row |= [*period.probability.items(), *period.quantiles.items()]
    row["verdict"] = period.skill.verdict
    known = f"{known_at:%Y-%m-%dT%H:%M:%SZ}"
    return row | {"start": start, "known_at": known, "observed_mean": observed_mean}


def _known(value: float) -> float | None:
    return significant(value) if np.isfinite(value) else None

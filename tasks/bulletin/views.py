"""A bulletin's days, calendar periods and spells, read off its trajectories."""

from datetime import date, timedelta
from typing import Any

import xarray as xr

from postproc.calendar import WINTER_MONTHS
from postproc.names import WEEKS, week_leads
from postproc.trajectories import views
from postproc.trajectories.paths import LAST_LEAD, Trajectories
from postproc.trajectories.periods import (
    DAILY_LEADS,
    SPELL_DAYS,
    SPELL_LEADS,
    SPELLS,
    calendar_periods,
)
from tasks.bulletin.parts import DECIMALS, by_regime
from tasks.bulletin.published import TRAJECTORIES
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.view_schema import ClassicScore, Day, Period, Spell, TrajectoryFile

NO_TRAJECTORIES = (
    "There are no trajectories, days, calendar periods or spells: the analysis record has too "
    "many gaps to draw them from."
)
OLD_RELEASE = (
    "This release was trained before trajectories existed. Until the next training, the maps and "
    "the four classic regimes are left out, and ensembles reach the trajectories only through "
    "weeks 2 to 4."
)


def with_views(bulletin: Bulletin, trajectories: Trajectories | None) -> Bulletin:
    """A copy with all that follows from its trajectories, or a note of what is left out."""
    if trajectories is None:
        return bulletin.model_copy(update={"notes": [*bulletin.notes, NO_TRAJECTORIES]})
    start, horizon = bulletin.start, _skill_horizon(bulletin)
    file = TrajectoryFile(
        file=TRAJECTORIES,
        members=trajectories.forecast.sizes["member"],
        last_day=start + timedelta(LAST_LEAD),
        ensembles=list(trajectories.ensembles),
        skill_horizon=horizon,
        four_regimes=_classic_scores(trajectories.classifier),
    )
    return bulletin.model_copy(
        update={
            "notes": bulletin.notes + ([OLD_RELEASE] if trajectories.classifier is None else []),
            "days": _days(start, trajectories),
            "periods": _periods(start, trajectories, horizon),
            "spells": _spells(start, trajectories),
            "trajectories": file,
        }
    )


def daily_regimes(
    start: date, paths: xr.DataArray, classifier: xr.Dataset | None
) -> dict[date, dict[str, Any]]:
    """By day, the fields of `DailyRegimes`: each daily view's mean over the paths' `member`."""
    paths = paths.sel(lead=slice(DAILY_LEADS[0], DAILY_LEADS[-1]))
    days: dict[date, dict[str, Any]] = {start + timedelta(lead): {} for lead in DAILY_LEADS}
    for name, view in views.daily_probabilities(paths, classifier).items():
        regimes, means = view["regime"].values.tolist(), view.values.tolist()
        for (day, fields), values in zip(days.items(), means, strict=True):
            if name != "four" or day.month in WINTER_MONTHS:
                fields[name] = dict(zip(regimes, values, strict=True))
    return days


def _days(start: date, trajectories: Trajectories) -> list[Day]:
    forecast, climatology = (
        daily_regimes(start, paths, trajectories.classifier)
        for paths in (trajectories.forecast, trajectories.climatology)
    )
    return [
        Day.model_validate(fields | {"day": day, "climatology": climatology[day]})
        for day, fields in forecast.items()
    ]


def _periods(start: date, trajectories: Trajectories, horizon: int) -> list[Period]:
    def share(paths: xr.DataArray, leads: range) -> dict[Any, float]:
        return by_regime(views.share_active(paths, leads).values.mean(axis=0))

    return [
        Period(
            period=period.name,
            kind=period.kind,
            first_day=period.first_day,
            last_day=period.last_day,
            basis="forecast" if period.leads(start)[0] <= horizon else "climatology",
            share_active=share(trajectories.forecast, period.leads(start)),
            climatology=share(trajectories.climatology, period.leads(start)),
        )
        for period in calendar_periods(start)
    ]


def _spells(start: date, trajectories: Trajectories) -> list[Spell]:
    def chance(paths: xr.DataArray, regimes: tuple[str, ...]) -> float:
        return round(views.spell(paths, regimes, SPELL_DAYS, SPELL_LEADS).values.mean(), DECIMALS)

    return [
        Spell.model_validate(
            {
                "name": name,
                "regimes": regimes,
                "days": SPELL_DAYS,
                "first_day": start + timedelta(SPELL_LEADS[0]),
                "last_day": start + timedelta(SPELL_LEADS[-1]),
                "probability": chance(trajectories.forecast, regimes),
                "climatology": chance(trajectories.climatology, regimes),
            }
        )
        for name, regimes in SPELLS.items()
    ]


def _skill_horizon(bulletin: Bulletin) -> int:
    """The last lead before the first week whose skill's interval does not lie above zero."""
    if bulletin.outlook.is_climatology:
        return 0
    proven = {s.week for s in bulletin.skill if s.reference == "climatology" and (s.low or 0) > 0}
    unproven = next((week for week in WEEKS if week not in proven), WEEKS[-1] + 1)
    return week_leads(unproven)[0] - 1


def _classic_scores(classifier: xr.Dataset | None) -> dict[Any, ClassicScore] | None:
    if classifier is None:
        return None
    names, weights, offsets = (classifier[name].values for name in ("classic", "weight", "offset"))
    return {
        str(name): ClassicScore(offset=round(offset, DECIMALS), weight=by_regime(weight))
        for name, weight, offset in zip(names, weights, offsets, strict=True)
    }

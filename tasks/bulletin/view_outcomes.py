"""What became of a bulletin's days, periods and spells: the same views, of the observed index."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from postproc.calendar import as_days, values_on
from postproc.cases.inputs import Inputs
from postproc.names import REGIMES
from postproc.regimes.lowpass import HALF_WIDTH
from postproc.trajectories import views
from postproc.trajectories.classic import CLASSIC_REGIMES, label_classifier
from postproc.trajectories.paths import LEADS, observed_paths
from postproc.trajectories.periods import leads_between
from tasks.base import clock
from tasks.bulletin.parts import DECIMALS, by_regime
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.view_schema import (
    ObservedIndex,
    VerifiedDay,
    VerifiedPeriod,
    VerifiedSpell,
    ViewOutcome,
)
from tasks.bulletin.views import daily_regimes

# A smaller change in the observed index, in standard deviations, is rounding and no revision.
SMALLEST_REVISION = 0.001
INDEX_DECIMALS = 4
STAMPS = {"verified_at", "revised_at", "preliminary"}

Verified = TypeVar("Verified", bound=ViewOutcome)


def is_preliminary(inputs: Inputs, days: np.ndarray) -> np.ndarray:
    """For each day, whether any analysis within the filter's reach may still be revised."""
    reach = days[..., None] + np.arange(-HALF_WIDTH, HALF_WIDTH + 1)
    return (values_on(inputs.preliminary.astype(float), inputs.days[0], reach) == 1).any(axis=-1)


def observed_days(inputs: Inputs, starts: np.ndarray) -> xr.Dataset:
    """The observed `index`, and whether it is `preliminary`, by start and lead from 0 to 62."""
    preliminary = is_preliminary(inputs, as_days(starts)[:, None] + LEADS)
    index = observed_paths(inputs.index, starts)
    return xr.Dataset({"index": index, "preliminary": (("start", "lead"), preliminary)})


def views_are_outdated(verification: Verification, observed: xr.Dataset) -> bool:
    """Whether a day has become known or final, or its analyses have changed."""
    index, preliminary = observed["index"].values, observed["preliminary"].values
    stored, was_preliminary = np.full(index.shape, np.inf), np.zeros_like(preliminary)
    for day in verification.observed:
        lead = (day.day - verification.start).days
        stored[lead], was_preliminary[lead] = list(day.index.values()), day.preliminary
    differs = (np.abs(index - stored) > SMALLEST_REVISION).any(axis=1)
    return bool((differs | (was_preliminary & ~preliminary & np.isfinite(index[:, 0]))).any())


def verify_views(verification: Verification, bulletin: Bulletin, observed: xr.Dataset) -> None:
    """Bring a verification's days, periods and spells up to date with one start's observed days."""
    if bulletin.trajectories is None:
        return
    rows = zip(
        LEADS.tolist(), observed["index"].values, observed["preliminary"].values, strict=True
    )
    days = {day.day: day for day in verification.observed}
    for lead, index, preliminary in rows:
        if np.isfinite(index).all():
            day, values = (
                bulletin.start + timedelta(lead),
                index.astype(float).round(INDEX_DECIMALS),
            )
            days[day] = ObservedIndex(day=day, index=by_regime(values), preliminary=preliminary)
    verification.observed = [days[day] for day in sorted(days)]
    verification.days = _merged(verification.days, _days(bulletin, observed), lambda d: d.day)
    verification.periods = _merged(
        verification.periods, _periods(bulletin, observed), lambda p: (p.last_day, p.period)
    )
    verification.spells = _merged(
        verification.spells, _spells(bulletin, observed), lambda s: s.name
    )


def _merged(
    before: list[Verified], now: Iterator[Verified], key: Callable[[Verified], Any]
) -> list[Verified]:
    """An outcome keeps its times unless it has changed or become final."""
    outcomes = {key(outcome): outcome for outcome in before}
    for new in now:
        if old := outcomes.get(key(new)):
            changed = old.model_dump(exclude=STAMPS) != new.model_dump(exclude=STAMPS)
            new.revised_at = new.verified_at if changed else old.revised_at
            if old.preliminary == new.preliminary:
                new.verified_at = old.verified_at
        outcomes[key(new)] = new
    return [outcomes[name] for name in sorted(outcomes)]


def _stamps(start: date, first_day: date, last_day: date, observed: xr.Dataset) -> dict[str, Any]:
    """The fields of an `ViewOutcome` of these days, or none while any of them is unknown."""
    leads = leads_between(start, first_day, last_day)
    if np.isnan(observed["index"].values[leads]).any():
        return {}
    preliminary = bool(observed["preliminary"].values[leads].any())
    return {"verified_at": clock.now().replace(microsecond=0), "preliminary": preliminary}


def _scores(observed: dict[Any, float], **forecasts: dict[Any, float]) -> dict[Any, float]:
    """Each forecast's squared error, averaged over what was observed."""
    return {
        name: round(
            sum((forecast[k] - v) ** 2 for k, v in observed.items()) / len(observed), DECIMALS
        )
        for name, forecast in forecasts.items()
    }


def _days(bulletin: Bulletin, observed: xr.Dataset) -> Iterator[VerifiedDay]:
    path = observed["index"].expand_dims("member")
    events = daily_regimes(bulletin.start, path, _classifier(bulletin))
    for day in bulletin.days:
        if stamps := _stamps(bulletin.start, day.day, day.day, observed):
            active = events[day.day]["active"]
            scores = _scores(active, forecast=day.active, climatology=day.climatology.active)
            yield VerifiedDay(day=day.day, scores=scores, **events[day.day], **stamps)


def _periods(bulletin: Bulletin, observed: xr.Dataset) -> Iterator[VerifiedPeriod]:
    for period in bulletin.periods:
        span = bulletin.start, period.first_day, period.last_day
        if stamps := _stamps(*span, observed):
            share = by_regime(views.share_active(observed["index"], leads_between(*span)).values)
            yield VerifiedPeriod(
                share_active=share,
                scores=_scores(share, forecast=period.share_active, climatology=period.climatology),
                **period.model_dump(include={"period", "first_day", "last_day"}),
                **stamps,
            )


def _spells(bulletin: Bulletin, observed: xr.Dataset) -> Iterator[VerifiedSpell]:
    for spell in bulletin.spells:
        span = bulletin.start, spell.first_day, spell.last_day
        if stamps := _stamps(*span, observed):
            leads = leads_between(*span)
            happened = views.spell(observed["index"], spell.regimes, spell.days, leads).item()
            yield VerifiedSpell(
                happened=bool(happened),
                scores={
                    "forecast": round((spell.probability - happened) ** 2, DECIMALS),
                    "climatology": round((spell.climatology - happened) ** 2, DECIMALS),
                },
                **spell.model_dump(include={"name", "first_day", "last_day"}),
                **stamps,
            )


def _classifier(bulletin: Bulletin) -> xr.Dataset | None:
    """The bulletin's own, since a later release clusters a longer record."""
    if not (bulletin.trajectories and bulletin.trajectories.four_regimes):
        return None
    by_name: dict[Any, Any] = bulletin.trajectories.four_regimes
    scores = [by_name[name] for name in CLASSIC_REGIMES]
    weights = [[score.weight[regime] for regime in REGIMES] for score in scores]
    offsets = [score.offset for score in scores]
    return label_classifier({"weight": np.array(weights), "offset": np.array(offsets)})

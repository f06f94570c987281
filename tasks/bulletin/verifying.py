"""Back-fill what happened, under each bulletin's own index definition."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache

import numpy as np
import xarray as xr

from postproc.calendar import as_days
from postproc.cases.inputs import Inputs
from postproc.names import QUANTITIES, REGIMES, WEEKS, week_leads
from postproc.regimes.activity import WEEK_LEADS, observed_outcomes
from postproc.trajectories.paths import LAST_LEAD
from tasks.archive.loading import load_analysis
from tasks.base import clock
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin import schema
from tasks.bulletin.observed import publish_observed
from tasks.bulletin.parts import DECIMALS, by_regime
from tasks.bulletin.published import (
    bulletin_key,
    edit_index,
    note_verification,
    read_index,
    require_bulletin,
)
from tasks.bulletin.view_outcomes import (
    SMALLEST_REVISION,
    observed_days,
    verify_views,
    views_are_outdated,
)
from tasks.releases.stored import load_definition

# ERA5 appears five days after the fact. Local files are held to the same.
ANALYSIS_LAG = timedelta(5)

log = logging.getLogger(__name__)


def verify(store: Objects, last_day: date, *, recheck: bool = True) -> list[date]:
    """Verify all that the analyses up to `last_day` allow, and correct what they now contradict.

    It also brings `observed.csv` up to date.

    Args:
        recheck: Also compare the bulletins whose outcomes are all final, which takes a read each.

    Returns:
        The starts whose verification is new or revised.

    Raises:
        Damaged: If a bulletin or an index definition is lost, once all the others are verified.
    """

    @cache
    def analysis(definition: str) -> Inputs:
        return load_analysis(store, load_definition(store, definition))

    published = read_index(store).bulletins
    listings = [b for b in published if b.start < last_day and (recheck or not _is_final(b))]
    changed: dict[date, schema.Verification] = {}
    faults: list[str] = []
    for listing, outcome, days in _outcomes(analysis, listings, last_day, faults):
        try:
            if verification := _update(store, listing, outcome, days):
                changed[listing.start] = verification
        except Damaged as fault:
            faults.append(str(fault))

    def mark(index: schema.BulletinIndex) -> None:
        for listing in (listing for listing in index.bulletins if listing.start in changed):
            note_verification(listing, changed[listing.start])

    if changed:
        edit_index(store, mark)
    try:
        if published:
            publish_observed(store, analysis(published[0].index_definition), last_day)
    except Damaged as fault:
        faults.append(str(fault))
    if faults:
        raise Damaged(" ".join(dict.fromkeys(faults)))
    return sorted(changed)


def _is_final(listing: schema.Listing) -> bool:
    last_day = listing.start + timedelta(LAST_LEAD) if listing.has_trajectories else None
    return len(listing.final_weeks) == len(WEEKS) and listing.final_through == last_day


def _outcomes(
    analysis: Callable[[str], Inputs],
    listings: list[schema.Listing],
    last_day: date,
    faults: list[str],
) -> Iterator[tuple[schema.Listing, xr.Dataset, xr.Dataset]]:
    """Each listing that has a known week, with what happened in its weeks and on its days."""
    for identifier in sorted({listing.index_definition for listing in listings}):
        try:
            inputs = analysis(identifier).until(np.datetime64(last_day))
        except Damaged as fault:
            faults.append(str(fault))
            continue
        defined = [listing for listing in listings if listing.index_definition == identifier]
        starts = as_days([listing.start for listing in defined])
        days = observed_days(inputs, starts)
        outcomes = observed_outcomes(inputs.index, starts).assign(
            known=lambda outcomes: outcomes["share_active"].notnull().all("regime"),
            preliminary=(("start", "week"), days["preliminary"].values[:, WEEK_LEADS].any(axis=-1)),
        )
        for row in np.flatnonzero(outcomes["known"].any("week")):
            yield defined[row], outcomes.isel(start=row), days.isel(start=row)


def _update(
    store: Objects, listing: schema.Listing, outcome: xr.Dataset, days: xr.Dataset
) -> schema.Verification | None:
    """The start's verification, or None if both it and its listing were right already."""
    key = bulletin_key(listing.start, "verification.json")
    # The store may call `change` again after a race, and the last call is the one that counts.
    attempts: list[schema.Verification | None] = []

    def change(content: bytes | None) -> bytes | None:
        before = None
        with suppress(Damaged):
            before = schema.Verification.decode(content, key) if content else None
        new_days = before and listing.has_trajectories and views_are_outdated(before, days)
        if before and not new_days and not _outdated_weeks(before, outcome):
            marked = listing.model_copy()
            note_verification(marked, before)
            attempts.append(None if marked == listing else before)
            return None
        bulletin = require_bulletin(store, listing.start)
        after = _verification(bulletin, before, outcome)
        verify_views(after, bulletin, days)
        attempts.append(after)
        return after.encode()

    store.update(key, change)
    return attempts[-1]


def _outdated_weeks(before: schema.Verification | None, outcome: xr.Dataset) -> list[int]:
    """The weeks that have become known or final, or whose analyses have changed."""
    stored = {week.week: week for week in before.weeks} if before else {}
    rows = zip(WEEKS, outcome["known"].values, outcome["preliminary"].values, strict=True)
    return [
        week
        for week, known, preliminary in rows
        if known
        and (
            week not in stored
            or (stored[week].preliminary and not preliminary)
            or _contradicts(outcome, stored[week])
        )
    ]


def _contradicts(outcome: xr.Dataset, week: schema.VerifiedWeek) -> bool:
    stored = np.transpose([*week.index.values()])
    return bool(np.abs(_daily_index(outcome, week.week) - stored).max() > SMALLEST_REVISION)


def _daily_index(outcome: xr.Dataset, week: int) -> np.ndarray:
    """By day of the week and regime."""
    return outcome["index"].values[week_leads(week)].astype(float)


def _verification(
    bulletin: schema.Bulletin, before: schema.Verification | None, outcome: xr.Dataset
) -> schema.Verification:
    weeks = {week.week: week for week in before.weeks} if before else {}
    for number in _outdated_weeks(before, outcome):
        old, new = weeks.get(number), _verify_week(bulletin.week(number), outcome)
        if old and _contradicts(outcome, old):
            log.warning("Week %d of %s is revised: its analyses changed.", number, bulletin.start)
            new.revised_at = new.verified_at
        elif old:
            new.revised_at = old.revised_at
        if old and old.preliminary == new.preliminary:
            new.verified_at = old.verified_at
        weeks[number] = new
    verification = before or schema.Verification(
        start=bulletin.start,
        kind=bulletin.kind,
        index_definition=bulletin.provenance.index_definition,
        preliminary=False,
        weeks=[],
    )
    verification.weeks = [weeks[number] for number in sorted(weeks)]
    verification.preliminary = any(week.preliminary for week in weeks.values())
    return verification


def _verify_week(week: schema.Week, outcome: xr.Dataset) -> schema.VerifiedWeek:
    observed = {quantity: outcome[quantity].sel(week=week.week).values for quantity in QUANTITIES}
    daily = _daily_index(outcome, week.week)

    def error(activity: schema.Activity, quantity: str) -> float:
        forecast = np.array([getattr(activity, quantity)[regime] for regime in REGIMES])
        return round(float(np.mean((forecast - observed[quantity]) ** 2)), DECIMALS)

    return schema.VerifiedWeek.model_validate(
        {
            "week": week.week,
            "first_day": week.first_day,
            "last_day": week.last_day,
            "verified_at": clock.now().replace(microsecond=0),
            "preliminary": outcome["preliminary"].sel(week=week.week).item(),
            "observed": {name: by_regime(values) for name, values in observed.items()},
            "index": dict(zip(REGIMES, daily.T.round(4).tolist(), strict=True)),
            "scores": {
                method: {quantity: error(activity, quantity) for quantity in QUANTITIES}
                for method, activity in week.methods.items()
            },
        }
    )

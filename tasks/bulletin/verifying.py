"""Back-fill what happened, under each bulletin's own index definition."""

from datetime import date, timedelta

import numpy as np
import xarray as xr

from postproc.calendar import values_on
from postproc.cases.inputs import Inputs
from postproc.errors import ServiceError
from postproc.names import QUANTITIES, REGIMES, WEEKS, week_leads
from postproc.regimes.activity import observed_outcomes
from postproc.regimes.lowpass import HALF_WIDTH
from tasks.archive.loading import load_analysis
from tasks.base import clock
from tasks.base.store.objects import Objects
from tasks.bulletin import schema
from tasks.bulletin.parts import DECIMALS, by_regime
from tasks.bulletin.published import bulletin_key, edit_index, read_bulletin, read_index
from tasks.releases.stored import load_definition

# ERA5 appears five days after the fact. Local files are held to the same.
ANALYSIS_LAG = timedelta(5)


def verify(store: Objects, last_day: date) -> list[date]:
    """Verify all that analyses up to `last_day` allow. Returns the starts that gained something."""
    pending = [b for b in read_index(store).bulletins if len(b.final_weeks) < len(WEEKS)]
    pending = [b for b in pending if b.start < last_day]
    verified: dict[date, schema.Verification] = {}
    for definition in sorted({listing.index_definition for listing in pending}):
        inputs = load_analysis(store, load_definition(store, definition))
        inputs = inputs.until(np.datetime64(last_day))
        own = [listing for listing in pending if listing.index_definition == definition]
        outcomes = observed_outcomes(
            inputs.index, np.array([b.start for b in own], "datetime64[D]")
        )
        for row, listing in enumerate(own):
            outcome = outcomes.isel(start=row)
            if news := _news(listing, outcome, inputs):
                verified[listing.start] = _write(store, listing.start, outcome, news)

    def mark(index: schema.BulletinIndex) -> None:
        for listing in (listing for listing in index.bulletins if listing.start in verified):
            weeks = verified[listing.start].weeks
            listing.verified_weeks = sorted({*listing.verified_weeks, *(w.week for w in weeks)})
            final = (week.week for week in weeks if not week.preliminary)
            listing.final_weeks = sorted({*listing.final_weeks, *final})

    if verified:
        edit_index(store, mark)
    return sorted(verified)


def _news(listing: schema.Listing, outcome: xr.Dataset, inputs: Inputs) -> dict[int, bool]:
    """The weeks that have become known or final, and whether each is still preliminary."""
    news = {}
    for week, shares in zip(WEEKS, outcome["share_active"].values, strict=True):
        leads = week_leads(week)
        reach = np.arange(leads.start - HALF_WIDTH, leads.stop + HALF_WIDTH)
        days = np.datetime64(listing.start) + reach
        preliminary = values_on(inputs.preliminary.astype(float), inputs.days[0], days).any()
        done = listing.verified_weeks if preliminary else listing.final_weeks
        if np.isfinite(shares).all() and week not in done:
            news[week] = bool(preliminary)
    return news


def _write(
    store: Objects, start: date, outcome: xr.Dataset, news: dict[int, bool]
) -> schema.Verification:
    if (bulletin := read_bulletin(store, start)) is None:
        raise ServiceError(f"{store.location(bulletin_key(start))} is missing. Restore it.")
    key = bulletin_key(start, "verification.json")
    new = {w.week: _verify_week(w, outcome, news[w.week]) for w in bulletin.weeks if w.week in news}
    results = []

    def change(content: bytes | None) -> bytes:
        before = schema.Verification.decode(content, key) if content else None
        old = {week.week: week for week in before.weeks} if before else {}
        # A week is replaced only when it goes from preliminary to final.
        kept = {n: w for n, w in old.items() if not w.preliminary or news.get(n, True)}
        weeks = [week for _, week in sorted((new | kept).items())]
        results.append(
            schema.Verification(
                start=start,
                kind=bulletin.kind,
                index_definition=bulletin.provenance.index_definition,
                preliminary=any(week.preliminary for week in weeks),
                weeks=weeks,
                impacts=before.impacts if before else [],
            )
        )
        return results[-1].encode()

    store.update(key, change)
    return results[-1]


def _verify_week(week: schema.Week, outcome: xr.Dataset, preliminary: bool) -> schema.VerifiedWeek:
    observed = {quantity: outcome[quantity].sel(week=week.week).values for quantity in QUANTITIES}
    daily = outcome["index"].sel(lead=list(week_leads(week.week))).values.astype(float)

    def error(activity: schema.Activity, quantity: str) -> float:
        said = np.array([getattr(activity, quantity)[regime] for regime in REGIMES])
        return round(float(np.mean((said - observed[quantity]) ** 2)), DECIMALS)

    return schema.VerifiedWeek.model_validate(
        {
            "week": week.week,
            "first_day": week.first_day,
            "last_day": week.last_day,
            "verified_at": clock.now().replace(microsecond=0),
            "preliminary": preliminary,
            "observed": {name: by_regime(values) for name, values in observed.items()},
            "index": dict(zip(REGIMES, daily.T.round(4).tolist(), strict=True)),
            "scores": {
                method: {quantity: error(activity, quantity) for quantity in QUANTITIES}
                for method, activity in week.methods.items()
            },
        }
    )

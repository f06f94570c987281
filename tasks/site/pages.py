"""The pages and the feed. Every template escapes what it is given."""

import uuid
from datetime import date, datetime
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from postproc.calendar import SEASONS, season
from postproc.names import MAIN_WEEK, REGIME_NAMES, REGIMES, WEEKS, week_leads
from postproc.regimes.index import Definition
from tasks.base.settings.site import SiteSettings
from tasks.bulletin import wording
from tasks.bulletin.composing import REGIME_NOTES
from tasks.bulletin.schema import Listing
from tasks.site import glossary, intervals, maps, svg
from tasks.site.charts import Plumes, RunningSkill
from tasks.site.colours import REGIME_COLOURS
from tasks.site.issues import Issue, Ledger
from tasks.site.scorecard import scorecards

FEED_ENTRIES = 30


class Pages:
    def __init__(self, site: SiteSettings) -> None:
        self._site = site

    def notice(self) -> bytes:
        return self._render("notice.html")

    def bulletin(self, issue: Issue, ledger: Ledger, *, front: bool = False) -> bytes:
        week = issue.bulletin.week()
        return self._page(
            "bulletin.html",
            issue.listing,
            ledger,
            root="" if front else "../",
            front=front,
            issue=issue,
            bulletin=issue.bulletin,
            week=week,
            season=SEASONS[season(week.first_day).item()],
            plumes=Plumes(issue),
        )

    def map(self, chart: maps.Map, listing: Listing) -> bytes:
        return self._render("map.svg", map=chart, simulated=listing.kind == "simulated")

    def guide(self, definition: Definition, charts: dict[str, maps.Map], listing: Listing) -> bytes:
        return self._render(
            "guide.html",
            root="../",
            guide=f"guides/{definition.id}",
            listing=listing,
            definition=definition,
            note=REGIME_NOTES[definition.origin],
            charts=charts,
        )

    def archive(self, listings: list[Listing], ledger: Ledger) -> bytes:
        return self._page("archive.html", listings[0], ledger, listings=listings)

    def scorecard(self, history: pd.DataFrame, newest: Listing, ledger: Ledger) -> bytes:
        return self._page("scorecard.html", newest, ledger, cards=scorecards(history))

    def data(self, newest: Listing, ledger: Ledger) -> bytes:
        return self._page("data.html", newest, ledger)

    def feed(self, listings: list[Listing], ledger: Ledger) -> bytes:
        """The newest bulletins, and any older one that was withdrawn while they were coming out."""
        items = [(b, ledger.entries[b.start]) for b in listings if b.start in ledger.entries]
        since = min(listing.issued_at for listing in listings[:FEED_ENTRIES])
        late = [(b, e) for b, e in items[FEED_ENTRIES:] if b.withdrawn and e.updated_at >= since]
        return self._render(
            "feed.xml",
            base=f"{self._site.url.rstrip('/')}/" if self._site.url else "",
            identifier=_urn(min(listings, key=lambda b: (b.issued_at, b.start)), "feed"),
            updated=max([since, *(entry.updated_at for _, entry in items)]),
            items=items[:FEED_ENTRIES] + late,
        )

    def _page(self, name: str, listing: Listing, ledger: Ledger, **values: Any) -> bytes:
        """`listing` says whose guide the menu leads to, and whether the data are simulated."""
        definition = listing.index_definition
        guide = f"guides/{definition}" if definition in ledger.guides else None
        shared = {"root": "", "listing": listing, "entries": ledger.entries, "guide": guide}
        return self._render(name, **shared | values)

    def _render(self, name: str, **values: Any) -> bytes:
        return _templates().get_template(name).render(site=self._site, **values).encode()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "percent": wording.percent,
        "signed": wording.signed,
        "skill": wording.skill_text,
        "amount": _amount,
        "sentence": lambda text: text[:1].upper() + text[1:],
        "day": lambda day, year=True: f"{day.day} {day:%b}" + f" {day.year}" * year,
        "moment": lambda time: f"{time:%a} {time.day} {time:%b %Y, %H:%M} UTC",
        "iso": _iso,
        "urn": _urn,
    }
    templates.globals |= {
        "REGIMES": REGIMES,
        "NAMES": REGIME_NAMES,
        "COLOURS": REGIME_COLOURS,
        "WEEKS": WEEKS,
        "MAIN_WEEK": MAIN_WEEK,
        "week_leads": week_leads,
        "span": _span,
        "RunningSkill": RunningSkill,
        "glossary": glossary,
        "intervals": intervals,
        "maps": maps,
        "svg": svg,
        "wording": wording,
    }
    return templates


def _span(first: date, last: date, year: bool = True) -> str:
    """Such as 15-21 Apr 2025, or 29 Dec 2025 - 4 Jan 2026."""
    end = f"{last.day} {last:%b}" + f" {last.year}" * year
    if first.month == last.month:
        return f"{first.day}\N{EN DASH}{end}"
    own_year = f" {first.year}" * (year and first.year != last.year)
    return f"{first.day} {first:%b}{own_year} \N{EN DASH} {end}"


def _amount(value: float, width: float, sign: bool = False) -> str:
    """A value of a series, with the decimals that tell its two tercile limits apart."""
    decimals = max(0, 1 - int(np.floor(np.log10(width)))) if width > 0 else 2
    text = wording.signed(value, decimals)
    return text if sign else text.removeprefix("+")


def _iso(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def _urn(listing: Listing, role: str = "entry") -> str:
    """An id that survives a change of the site's title or address."""
    name = f"regimecast {role} {listing.start} {_iso(listing.issued_at)} {listing.release}"
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn

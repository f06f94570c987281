"""The pages and the feed. Every template escapes what it is given."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from postproc.calendar import SEASONS, season
from postproc.names import MAIN_WEEK, REGIME_NAMES, REGIMES, WEEKS, week_leads
from postproc.regimes.index import Definition
from postproc.verification import intervals
from tasks.base.settings.site import SiteSettings
from tasks.bulletin import wording
from tasks.bulletin.composing import REGIME_NOTES
from tasks.bulletin.model_forecasts import ensembles, model_forecasts
from tasks.bulletin.schema import Bulletin, Listing
from tasks.bulletin.view_schema import EVENT_PERIODS
from tasks.site import colours, formatting, glossary, phrases
from tasks.site.archive import archive_years, month_summary
from tasks.site.charts import daily, maps, runs, svg
from tasks.site.charts.fans import ImpactFan, VortexFan
from tasks.site.charts.models import ModelDots
from tasks.site.charts.plumes import Plumes
from tasks.site.charts.skill import lead_curve, running_curve
from tasks.site.colours import REGIME_COLOURS
from tasks.site.columns import COLUMNS
from tasks.site.editions import Edition, Neighbours
from tasks.site.record import SiteRecord
from tasks.verification.scorecard import scorecards

FEED_ENTRIES = 30


class Pages:
    """Links lead only to what `record` says is drawn. Listings are given newest first."""

    def __init__(self, site: SiteSettings, record: SiteRecord) -> None:
        self._site, self._record = site, record

    def notice(self) -> bytes:
        return self._render("notice.html")

    def bulletin(
        self,
        edition: Edition,
        neighbours: Neighbours,
        earlier: dict[date, Bulletin],
        *,
        front: bool,
    ) -> bytes:
        """`earlier` holds the bulletins of the neighbours that came before, by start."""
        week = edition.bulletin.week()
        return self._page(
            "bulletin.html",
            edition.listing,
            root="" if front else "../",
            front=front,
            edition=edition,
            bulletin=edition.bulletin,
            neighbours=neighbours,
            earlier=earlier,
            week=week,
            season=SEASONS[season(week.first_day).item()],
            plumes=Plumes(edition),
            seven=daily.seven_regimes(edition.bulletin),
            four=daily.four_regimes(edition.bulletin),
            moved=runs.Runs(edition, neighbours, earlier),
            height_maps=maps.forecast_maps(edition.bulletin),
            ensembles=ensembles(edition.bulletin),
            model_forecasts=model_forecasts(edition.bulletin),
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
            patterns=charts,
        )

    def archives(self, listings: list[Listing]) -> Iterator[tuple[str, bytes]]:
        """Each page of the archive with its name, the first page last."""
        years = archive_years(listings)
        for name in dict.fromkeys(year.page for year in reversed(years)):
            yield name, self._page("archive.html", listings[0], years=years, page=name)

    def scorecard(self, history: pd.DataFrame, listings: list[Listing]) -> bytes:
        scores = {start: entry.scores for start, entry in self._record.entries.items()}
        return self._page("scorecard.html", listings[0], cards=scorecards(history, scores))

    def data(self, listings: list[Listing], published: set[str]) -> bytes:
        """`published` holds the path of each file under `public/`."""
        day_tables = sorted((p for p in published if p.startswith("v1/days/")), reverse=True)
        return self._page(
            "data.html", listings[0], listings=listings, published=published, day_tables=day_tables
        )

    def feed(self, listings: list[Listing]) -> bytes:
        """The newest bulletins, and any older one that was withdrawn while they were coming out."""
        entries = self._record.entries
        items = [(b, entries[b.start]) for b in listings if b.start in entries]
        since = min(listing.issued_at for listing in listings[:FEED_ENTRIES])
        late = [(b, e) for b, e in items[FEED_ENTRIES:] if b.withdrawn and e.updated_at >= since]
        return self._render(
            "feed.xml",
            base=f"{self._site.url.rstrip('/')}/" if self._site.url else "",
            identifier=formatting.urn(min(listings, key=lambda b: (b.issued_at, b.start)), "feed"),
            updated=max([since, *(entry.updated_at for _, entry in items)]),
            items=items[:FEED_ENTRIES] + late,
        )

    def _page(self, name: str, listing: Listing, **values: Any) -> bytes:
        """`listing` says whose guide the menu leads to, and whether the data are simulated."""
        definition = listing.index_definition
        guide = f"guides/{definition}" if definition in self._record.guides else None
        shared = {"root": "", "listing": listing, "record": self._record, "guide": guide}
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
        "counted": wording.counted,
        "amount": formatting.amount,
        "sentence": formatting.sentence,
        "listed": wording.listed,
        "day": formatting.day,
        "moment": formatting.moment,
        "pair": zip,
        "readable": phrases.in_readers_words,
        "iso": formatting.iso,
        "urn": formatting.urn,
    }
    templates.globals |= {
        "REGIMES": REGIMES,
        "NAMES": REGIME_NAMES,
        "COLOURS": REGIME_COLOURS,
        "WEEKS": WEEKS,
        "EVENT_PERIODS": EVENT_PERIODS,
        "MAIN_WEEK": MAIN_WEEK,
        "week_leads": week_leads,
        "span": formatting.span,
        "period_name": formatting.period_name,
        "series_decimals": formatting.series_decimals,
        "month_summary": month_summary,
        "ImpactFan": ImpactFan,
        "VortexFan": VortexFan,
        "ModelDots": ModelDots,
        "RUN_LEVELS": runs.LEVELS,
        "running_curve": running_curve,
        "lead_curve": lead_curve,
        "colours": colours,
        "timedelta": timedelta,
        "glossary": glossary,
        "COLUMNS": COLUMNS,
        "intervals": intervals,
        "maps": maps,
        "phrases": phrases,
        "svg": svg,
        "wording": wording,
    }
    return templates

"""One pass over the site. Whatever is linked to is written before the link."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from importlib.metadata import version

import pandas as pd

from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.store.formats import read_record
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.bulletin.published import FRONT_PAGE, ROOT, bulletin_key
from tasks.bulletin.schema import Listing
from tasks.releases.stored import load_definition
from tasks.site import tables
from tasks.site.issues import Issue, Ledger, digest
from tasks.site.maps import regime_maps
from tasks.site.netcdf import bulletin_netcdf
from tasks.site.pages import Pages
from tasks.site.schemas import json_schemas

log = logging.getLogger(__name__)

LEDGER = "site/ledger.json"
HISTORY = f"{ROOT}/history.csv"
ARCHIVE, SCORECARD, DATA = (f"public/{name}.html" for name in ("archive", "scorecard", "data"))
FEED = "public/feed.xml"


@contextmanager
def attempt(what: str, faults: list[str]) -> Iterator[None]:
    """Turn a failure into words, unless the store is away and the whole step should be retried."""
    try:
        yield
    except StoreUnavailable:
        raise
    except Exception as error:
        log.debug("%s failed", what, exc_info=True)
        faults.append(f"{what} could not be brought up to date: {type(error).__name__}: {error}")


class Drawing:
    def __init__(
        self,
        settings: Settings,
        store: Objects,
        listings: list[Listing],
        faults: list[str],
        *,
        afresh: bool,
    ) -> None:
        self._store, self._listings, self._faults = store, listings, faults
        self._pages = Pages(settings.site)
        self._look = f"{version('regimecast')} {settings.site.title}"
        ledger = Ledger() if afresh else read_record(self._store, LEDGER, Ledger)
        history = None if afresh else self._store.read(HISTORY)
        self._ledger = ledger if history else Ledger()
        self._history = tables.read_history(history)

    def draw(self, changed: set[date]) -> None:
        if not self._ledger.entries:
            self._begin()
        for listing in {b.index_definition: b for b in self._listings}.values():
            if self._ledger.guides.get(listing.index_definition) != self._look:
                with attempt("The regime guide", self._faults):
                    self._draw_guide(listing)

        in_history, rows = set(self._history["start"]), []
        stale = [
            listing
            for listing in self._listings
            if listing.start in changed
            or str(listing.start) not in in_history
            or getattr(self._ledger.entries.get(listing.start), "digest", None) != digest(listing)
        ]
        for listing in track(stale[::-1], "Drawing", lambda listing: str(listing.start)):
            with attempt(f"The bulletin of {listing.start}", self._faults):
                issue = Issue.read(self._store, listing)
                rows.append(tables.history_rows(issue))
                self._draw_bulletin(issue)

        history = tables.merged(self._history, rows)
        self._put(HISTORY, tables.encode(history))
        self._draw_shared(history)
        self._ledger.entries = dict(sorted(self._ledger.entries.items()))
        self._put(LEDGER, self._ledger.encode())

    def _begin(self) -> None:
        """The menu's pages link to one another, so each begins as a notice without links."""
        for key in (ARCHIVE, SCORECARD, DATA, FRONT_PAGE):
            with attempt(key, self._faults):
                self._store.create(key, self._pages.notice())

    def _draw_guide(self, listing: Listing) -> None:
        definition = load_definition(self._store, listing.index_definition)
        maps = regime_maps(definition)
        for regime, chart in maps.items():
            image = self._pages.map(chart, listing)
            self._put(f"public/guides/{definition.id}/{regime}.svg", image)
        guide = self._pages.guide(definition, maps, listing)
        self._put(f"public/guides/{definition.id}.html", guide)
        self._ledger.guides[definition.id] = self._look

    def _draw_bulletin(self, issue: Issue) -> None:
        start, entries = issue.bulletin.start, self._ledger.entries
        had_page = start in entries and entries[start].has_page
        entries[start] = issue.entry(complete=False, has_page=had_page)
        self._put(bulletin_key(start, "bulletin.csv"), tables.bulletin_csv(issue.bulletin))
        self._put(bulletin_key(start, "bulletin.nc"), bulletin_netcdf(issue))
        self._put(f"public/bulletins/{start}.html", self._pages.bulletin(issue, self._ledger))
        guided = issue.listing.index_definition in self._ledger.guides
        entries[start] = issue.entry(complete=guided, has_page=True)

    def _draw_shared(self, history: pd.DataFrame) -> None:
        pages, listings, ledger = self._pages, self._listings, self._ledger
        with attempt("The feed, the schemas or their page", self._faults):
            for name, schema in json_schemas().items():
                self._put(f"{ROOT}/{name}", schema)
            self._put(FEED, pages.feed(listings, ledger))
            self._put(DATA, pages.data(listings[0], ledger))
        with attempt("The archive", self._faults):
            self._put(ARCHIVE, pages.archive(listings, ledger))
        with attempt("The scorecard", self._faults):
            self._put(SCORECARD, pages.scorecard(history, listings[0], ledger))
        if getattr(ledger.entries.get(listings[0].start), "has_page", False):
            with attempt("The front page", self._faults):
                newest = Issue.read(self._store, listings[0])
                self._put(FRONT_PAGE, pages.bulletin(newest, ledger, front=True))

    def _put(self, key: str, content: bytes) -> None:
        """An object that is right already is left alone, so readers' caches stay valid."""
        self._store.update(key, lambda _: content)

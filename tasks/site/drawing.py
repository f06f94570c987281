"""One pass over the site. Whatever is linked to is written before the link."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import lru_cache

import pandas as pd

from postproc.errors import InputError
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.store.formats import read_record
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.bulletin.published import FRONT_PAGE, ROOT, bulletin_key, read_bulletin
from tasks.bulletin.schema import Bulletin, Listing
from tasks.releases.stored import load_definition
from tasks.site.charts.maps import regime_maps
from tasks.site.editions import MOST_RUNS, Edition, Neighbours
from tasks.site.netcdf import bulletin_netcdf
from tasks.site.pages import Pages
from tasks.site.record import RECORD, VERSION, Entry, SiteRecord, checksum, page_digest
from tasks.site.schemas import json_schemas
from tasks.verification import day_table, impact_table
from tasks.verification import history as tables
from tasks.verification.lines import merged_lines
from tasks.verification.observed import read_observed

log = logging.getLogger(__name__)

HISTORY, IMPACTS = f"{ROOT}/history.csv", f"{ROOT}/impacts.csv"
ARCHIVE, SCORECARD, DATA = (f"public/{name}.html" for name in ("archive", "scorecard", "data"))
FEED = "public/feed.xml"


def page_key(start: date) -> str:
    return f"public/bulletins/{start}.html"


def days_key(year: int) -> str:
    return f"{ROOT}/days/{year}.csv"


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
        self._look = f"{VERSION} {settings.site.title}"
        record = SiteRecord() if afresh else read_record(store, RECORD, SiteRecord)
        history, impacts = (None if afresh else store.read(key) for key in (HISTORY, IMPACTS))
        # These two are added to, so they must be built anew unless they are as they were left.
        if not (record.matches(HISTORY, history) and record.matches(IMPACTS, impacts)):
            record, history, impacts = SiteRecord(), None, None
        self._impacts, self._schedule = impacts, settings.schedule
        self._record, self._history = record, tables.read_history(history)
        self._pages = Pages(settings.site, record)
        self._observed = read_observed(store)
        self._earlier_bulletin = lru_cache(2 * MOST_RUNS)(self._read_if_whole)

    def draw(self, changed: set[date]) -> None:
        """Draw these starts, any others that are out of date, and the pages that they share."""
        record = self._record
        present = set(self._store.keys("public/"))
        record.forget_lost_files(present)
        self._reserve_pages()
        for listing in {b.index_definition: b for b in self._listings}.values():
            if record.guides.get(listing.index_definition) != self._look:
                with attempt("The regime guide", self._faults):
                    self._draw_guide(listing)

        day_tables = self._day_tables(changed)
        lost = {year for year, table in day_tables.items() if table is None}
        changed = changed | {b.start for b in self._listings if b.start.year in lost}
        rows, impact_lines, day_lines = [], {}, {}
        for listing, neighbours in track(
            self._out_of_date(changed), "Drawing", lambda pair: str(pair[0].start)
        ):
            with attempt(f"The bulletin of {listing.start}", self._faults):
                edition = Edition.read(self._store, listing, self._observed)
                published = edition.bulletin, edition.verification, listing.withdrawn
                rows.append(tables.history_rows(*published))
                impact_lines[listing.start] = impact_table.impact_lines(*published, self._schedule)
                day_lines[listing.start] = day_table.day_lines(*published)
                self._draw_bulletin(edition, neighbours)

        self._update_history(rows)
        impacts = merged_lines(impact_table.ALL_COLUMNS, self._impacts, impact_lines)
        self._write_if_changed(IMPACTS, impacts)
        for year, table in day_tables.items():
            lines = {start: own for start, own in day_lines.items() if start.year == year}
            self._write_if_changed(days_key(year), merged_lines(day_table.COLUMNS, table, lines))
        self._draw_shared(present)
        record.entries = dict(sorted(record.entries.items()))
        record.files = dict(sorted(record.files.items()))
        self._store.update(RECORD, lambda _: record.encode())

    def _out_of_date(self, changed: set[date]) -> list[tuple[Listing, Neighbours]]:
        """The bulletins to draw, oldest first."""
        found = []
        for position, listing in enumerate(self._listings):
            neighbours = Neighbours.of(self._listings, position)
            entry = self._record.entries.get(listing.start)
            is_drawn = entry is not None and entry.digest == page_digest(listing, neighbours)
            if listing.start in changed or not is_drawn:
                found.append((listing, neighbours))
        return found[::-1]

    def _day_tables(self, changed: set[date]) -> dict[int, bytes | None]:
        """By year, each table of days that is to be added to. None if it must be built anew."""
        record = self._record
        years = {listing.start.year for listing, _ in self._out_of_date(changed)}
        years |= {
            b.start.year for b in self._listings if days_key(b.start.year) not in record.files
        }
        found: dict[int, bytes | None] = {}
        for year in sorted(years):
            found[year] = self._store.read(key := days_key(year))
            if not record.matches(key, found[year]):
                found[year] = None
                record.files.pop(key, None)
        return found

    def _reserve_pages(self) -> None:
        """Pages link to one another both ways, so each new one begins as a notice without links."""
        keys = [page_key(b.start) for b in self._listings if not self._record.has_page(b.start)]
        if not self._record.entries:
            keys += [ARCHIVE, SCORECARD, DATA, FRONT_PAGE]
        for key in keys:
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
        self._record.guides[definition.id] = self._look

    def _draw_bulletin(self, edition: Edition, neighbours: Neighbours) -> None:
        start, record = edition.bulletin.start, self._record
        entry = Entry.of(edition)
        entry.has_page = record.has_page(start)
        record.entries[start] = entry
        # These two hold only the forecast, which never changes.
        if (key := bulletin_key(start, "bulletin.csv")) not in record.files:
            self._put(key, tables.bulletin_csv(edition.bulletin))
        if (key := bulletin_key(start, "bulletin.nc")) not in record.files:
            self._put(key, bulletin_netcdf(edition))
        self._put(page_key(start), self._bulletin_page(edition, neighbours, front=False))
        entry.has_page = True
        if edition.listing.index_definition in record.guides:
            entry.digest = page_digest(edition.listing, neighbours)

    def _bulletin_page(self, edition: Edition, neighbours: Neighbours, *, front: bool) -> bytes:
        listings = [*filter(None, [neighbours.previous]), *neighbours.earlier_runs]
        earlier = {b.start: found for b in listings if (found := self._earlier_bulletin(b.start))}
        return self._pages.bulletin(edition, neighbours, earlier, front=front)

    def _read_if_whole(self, start: date) -> Bulletin | None:
        """A damaged bulletin is reported where its own page fails, and must not stop others."""
        with suppress(InputError):
            return read_bulletin(self._store, start)
        return None

    def _update_history(self, rows: list[pd.DataFrame]) -> None:
        """The history is most of what a cycle writes, so it is written only if it has changed."""
        if not rows and HISTORY in self._record.files:
            return
        self._history = tables.merged(self._history, rows)
        self._write_if_changed(HISTORY, tables.encode(self._history))

    def _write_if_changed(self, key: str, content: bytes) -> None:
        if not self._record.matches(key, content):
            self._store.write(key, content)
            self._record.files[key] = checksum(content)

    def _draw_shared(self, present: set[str]) -> None:
        pages, listings = self._pages, self._listings
        with attempt("The feed, the schemas or their page", self._faults):
            for name, schema in json_schemas().items():
                self._put(f"{ROOT}/{name}", schema)
            self._put(FEED, pages.feed(listings))
            paths = {key.removeprefix("public/") for key in present | self._record.files.keys()}
            self._put(DATA, pages.data(listings, paths))
        with attempt("The archive", self._faults):
            for name, content in pages.archives(listings):
                self._put(f"public/{name}", content)
        with attempt("The scorecard", self._faults):
            self._put(SCORECARD, pages.scorecard(self._history, listings))
        if self._record.has_page(listings[0].start):
            with attempt("The front page", self._faults):
                newest, neighbours = (
                    Edition.read(self._store, listings[0], self._observed),
                    Neighbours.of(listings, 0),
                )
                self._put(FRONT_PAGE, self._bulletin_page(newest, neighbours, front=True))

    def _put(self, key: str, content: bytes) -> None:
        """An object that is right already is left alone, so readers' caches stay valid."""
        self._store.update(key, lambda _: content)
        self._record.files[key] = checksum(content)

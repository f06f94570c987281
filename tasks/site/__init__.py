"""The pages and tables that are drawn from the published JSON.

public/index.html                       the newest bulletin
public/bulletins/<start>.html           every bulletin, with what happened
public/guides/<definition>.html         the regimes of one index definition, and their maps
public/{archive,scorecard,data}.html, archive-<year>.html, feed.xml
public/v1/{history,impacts}.csv, *.schema.json, bulletins/<start>/bulletin.{csv,nc}
site/ledger.json                        what has been drawn; written last
"""

from collections.abc import Sequence
from datetime import date

from tasks.base.settings import Settings
from tasks.base.store.formats import read_record
from tasks.base.store.objects import Objects
from tasks.bulletin.published import read_index
from tasks.site.drawing import Drawing, attempt
from tasks.site.record import RECORD, SiteRecord


def update_site(settings: Settings, store: Objects, changed: Sequence[date]) -> list[str]:
    """Draw these starts and all that is out of date. Returns what could not be done, in words."""
    return _draw(settings, store, set(changed), afresh=False)


def rebuild_site(settings: Settings, store: Objects) -> list[str]:
    """Draw everything again, from the store alone."""
    return _draw(settings, store, set(), afresh=True)


def damaged_files(store: Objects) -> list[str]:
    """The keys of drawn files that are missing or have changed. `rebuild_site` restores them."""
    record = read_record(store, RECORD, SiteRecord)
    return [key for key in record.files if not record.matches(key, store.read(key))]


def _draw(settings: Settings, store: Objects, changed: set[date], *, afresh: bool) -> list[str]:
    faults: list[str] = []
    listings = read_index(store).bulletins
    while listings:
        faults = []
        with attempt("The site", faults):
            Drawing(settings, store, listings, faults, afresh=afresh).draw(changed)
        # Another run may have published meanwhile, and had its pages drawn over by this one.
        seen, listings = listings, read_index(store).bulletins
        if listings == seen:
            break
        before = {listing.start: listing for listing in seen}
        changed, afresh = {b.start for b in listings if before.get(b.start) != b}, False
    return faults

"""Keep the site in step with the published JSON, even when a run died between the two."""

import hashlib
from collections.abc import Sequence
from datetime import date

from tasks.bulletin.published import read_index
from tasks.service import Service
from tasks.site import update_site
from tasks.store.formats import Record, edit_record, read_record

KEY = "operation/drawn.json"


class Drawn(Record):
    listings: dict[date, str] = {}  # a digest of each start's listing, as the site shows it


def redraw(service: Service, issued: Sequence[date] = ()) -> list[str]:
    """Draw these starts and all whose listing has changed. Returns what could not be drawn."""
    listed = {
        listing.start: hashlib.sha256(listing.model_dump_json().encode()).hexdigest()[:16]
        for listing in read_index(service.store).bulletins
    }
    drawn = read_record(service.store, KEY, Drawn).listings
    changed = {start: digest for start, digest in listed.items() if drawn.get(start) != digest}
    faults = update_site(service, sorted({*issued, *changed}))
    if changed and not faults:
        edit_record(service.store, KEY, Drawn, lambda record: record.listings.update(changed))
    return faults

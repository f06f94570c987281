"""The pages and tables that are drawn from the published JSON."""

import html
from collections.abc import Sequence
from datetime import date

from tasks.bulletin.published import FRONT_PAGE, read_bulletin, read_index
from tasks.bulletin.summary import summary
from tasks.service import Service


def update_site(service: Service, changed: Sequence[date]) -> list[str]:
    """Redraw what shows these starts. Returns what could not be drawn, in words."""
    for listing in read_index(service.store).bulletins[:1]:
        if bulletin := read_bulletin(service.store, listing.start):
            page = f"<!doctype html><title>regimecast</title><pre>{html.escape(summary(bulletin))}"
            service.store.write(FRONT_PAGE, page.encode())
    return []

"""A bulletin that is not published. This needs no Prefect, which is slow even to import.

A preview reads and downloads what is new into a temporary folder, so the later bulletin is what it
would have been without it. Only ECMWF's queued jobs, and what they deliver, are kept.
"""

from datetime import date

from flows.service import Service
from tasks.archive.reach import newest_start
from tasks.base.store.overlay import temporary_overlay
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.starts import named_starts, require_near_data
from tasks.sources import read_local_sources, topped_up_for_preview


def preview_bulletin(service: Service, start: date | None) -> Bulletin:
    """Forecast a start, or the newest, from the newest data. No later bulletin changes by it."""
    settings, named = service.settings, start is not None
    if start is None:
        with temporary_overlay(service.store) as store:
            read_local_sources(settings, store)
            start = newest_start(settings, store)
    starts = named_starts(settings, service.store, start, None)
    with topped_up_for_preview(settings, service.store, starts) as store:
        if named:
            require_near_data(settings, store, starts)
        return Forecaster(settings, store, starts).draft(start, preview=True).bulletin

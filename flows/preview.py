"""A bulletin that is not published. This needs no Prefect, which is slow even to import."""

import logging
from datetime import date

from flows.service import Service
from tasks.archive.reach import newest_start
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.starts import named_starts, require_near_data
from tasks.sources import read_local_sources, top_up

log = logging.getLogger(__name__)


def preview_bulletin(service: Service, start: date | None) -> Bulletin:
    """Forecast a start, or the newest, from an archive that is brought up to date first."""
    settings, store, named = service.settings, service.store, start is not None
    if start is None:
        read_local_sources(settings, store)
        start = newest_start(settings, store)
    starts = named_starts(settings, store, start, None)
    for fault in top_up(settings, store, starts):
        log.warning("%s", fault)
    if named:
        require_near_data(settings, store, starts)
    return Forecaster(settings, store, starts).draft(start, preview=True).bulletin

"""The first filling of the archive."""

import logging

from tasks.archive.repair import repair_archive
from tasks.base.network_faults import each_cause_once
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources import require_tokens, sources_in_use
from tasks.sources.source import Download, Source

log = logging.getLogger(__name__)


def fill_archive(settings: Settings, store: Objects, *, quick: bool = False) -> list[str]:
    """Fetch all that is lacking, or just what a first bulletin needs. Returns the faults."""
    require_tokens(settings)
    faults = repair_archive(store)
    if downloads := plan_bootstrap(settings, store, quick=quick):
        log.info("%s", describe_plan(downloads))
    for source in _queues_last(settings, store):
        # A queue may take days, and earlier faults can be put right meanwhile.
        if source.has_queue and source.plan(quick=quick):
            for fault in each_cause_once(faults):
                log.warning("%s", fault)
        faults += source.fill(quick=quick)
    return each_cause_once(faults)


def plan_bootstrap(settings: Settings, store: Objects, *, quick: bool) -> list[Download]:
    """What a bootstrap would download now. It needs no token and no network."""
    return [line for source in sources_in_use(settings, store) for line in source.plan(quick=quick)]


def describe_plan(downloads: list[Download]) -> str:
    """A line for each download, and a last one that reads `Total: N GB`."""
    lines = [
        f"{download.title}: {download.requests:,} request(s), about {download.size / 1e6:,.0f} MB"
        + (f", {download.note}" if download.note else "")
        for download in downloads
    ]
    total = sum(download.size for download in downloads) / 1e9
    heading = "To fetch (stop whenever you like; the next run resumes):"
    return "\n".join(
        [
            heading if downloads else "Nothing is left to fetch.",
            *(f"  {line}" for line in lines),
            f"Total: {total:.{1 if total >= 1 else 3}f} GB",
        ]
    )


def _queues_last(settings: Settings, store: Objects) -> list[Source]:
    return sorted(sources_in_use(settings, store), key=lambda source: source.has_queue)

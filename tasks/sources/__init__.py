"""Where the archive's contents come from."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta

from postproc.calendar import as_date
from postproc.cases.delays import ANALYSIS_DELAY
from postproc.errors import ServiceError
from tasks.archive.analyses import last_archived_day
from tasks.archive.intake import intake
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources.drivers import driver_places, fetch_drivers, stopped_drivers
from tasks.sources.ecmwf.contact import open_provider
from tasks.sources.ecmwf.fetching import fetch
from tasks.sources.ecmwf.plans import YEAR, Planner
from tasks.sources.files import examine_local_files
from tasks.sources.simulated.source import deliver_simulated

__all__ = [
    "driver_places",
    "live_sources",
    "read_local_sources",
    "require_tokens",
    "reread_local_sources",
    "top_up",
]

# How long a bulletin that has all it needs waits for what it could do without.
GRACE = timedelta(minutes=2)

log = logging.getLogger(__name__)


def live_sources(settings: Settings) -> list[str]:
    sources = settings.analysis.source, settings.ensemble.source
    return [source for source in sources if source in ("era5", "ecds", "mars")]


def require_tokens(settings: Settings) -> None:
    for source in live_sources(settings):
        open_provider(settings, source).close()


def read_local_sources(settings: Settings, store: Objects) -> None:
    """Bring the archive up to date with every source that needs no network."""
    with intake(store) as arrivals:
        examine_local_files(settings, arrivals)
    if settings.simulated:
        deliver_simulated(settings, store)


def reread_local_sources(settings: Settings, store: Objects) -> None:
    """For work that follows a bootstrap, and must not use a file's outdated contents."""
    if last_archived_day(store) is not None:
        read_local_sources(settings, store)


def top_up(settings: Settings, store: Objects, starts: Sequence[date] = ()) -> list[str]:
    """Add what is new, and the runs of these starts. Returns what could not be had, in words.

    A provider's fault is returned and not raised, so that a bulletin can still go out. The
    exception is a replay, which can wait out a refusal, an outage or a queue.
    """
    require_tokens(settings)
    read_local_sources(settings, store)
    faults = _top_up_fields(settings, store, starts) if live_sources(settings) else []
    # Last, since the queues may have taken an hour.
    return faults + fetch_drivers(settings, store) + stopped_drivers(settings, store)


def _top_up_fields(settings: Settings, store: Objects, starts: Sequence[date]) -> list[str]:
    planner = Planner(settings, store)
    missing, replacements = planner.analyses(planner.newest_analysis - YEAR)
    last_needed = max(starts) - timedelta(ANALYSIS_DELAY) if starts else date.max
    analyses = [order for order in missing if order.days[0] <= last_needed]
    needed = analyses + planner.forecasts(starts) + planner.least_sets(starts)
    wait = timedelta(minutes=settings.providers.wait_minutes)
    replay = any(start < planner.newest_start for start in starts)
    shortfall = fetch(settings, store, needed, wait * max(len(starts), 1), hurried=not replay)
    faults = shortfall.words()
    if replay and (shortfall.abandoned or shortfall.queued):
        raise ServiceError(f"{' '.join(faults)} Past starts wait for their data: try again later.")
    if analyses and not faults:
        due = min(last_needed, planner.newest_analysis)
        if (last := last_archived_day(store)) is not None and as_date(last) < due:
            faults.append(f"ERA5 is late: it ends on {last}, and {due} is due.")
    # More jobs would only queue in front of those that the bulletin is waiting for.
    if shortfall.refusals or (faults and starts):
        return faults

    sets = Planner(settings, store).next_sets(max(starts, default=planner.newest_start))
    extra = [order for order in missing if order not in analyses] + replacements + sets
    later = fetch(settings, store, extra, min(GRACE, wait) if starts else wait, hurried=True)
    if later.queued:
        log.info("%d order(s) are left in the queues for a later run", len(later.queued))
    gaps = [words for order, words in later.absent.items() if not order.is_young]
    return faults + later.refusals + later.faults + gaps

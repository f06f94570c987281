"""The first filling of the archive."""

import logging

from postproc.errors import ServiceError
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources import read_local_sources, require_tokens
from tasks.sources.drivers import fetch_drivers, stopped_drivers
from tasks.sources.ecmwf.fetching import fetch
from tasks.sources.ecmwf.ledger import Ledger
from tasks.sources.ecmwf.orders import Order
from tasks.sources.ecmwf.plans import Planner
from tasks.sources.ecmwf.replies import LATEST_ANALYSIS
from tasks.sources.patterns import load_patterns

log = logging.getLogger(__name__)


def fill_archive(settings: Settings, store: Objects, *, quick: bool = False) -> list[str]:
    """Fetch all that is lacking, or just what a first bulletin needs. Returns the faults."""
    require_tokens(settings)
    read_local_sources(settings, store)
    needed, orders = plan_bootstrap(settings, store, quick=quick)
    if orders:
        log.info("%s", describe_plan(store, orders))
    faults = fetch_drivers(settings, store)
    try:
        load_patterns(settings, store)
    except ServiceError as fault:
        faults.append(str(fault))
    # The queues may take days, and these can be put right meanwhile.
    for words in (faults if orders else []) + stopped_drivers(settings, store):
        log.warning("%s", words)

    shortfall = fetch(settings, store, orders)
    for order, words in shortfall.absent.items():
        if order in needed and not _may_yet_come(order):
            faults.append(words)
        elif order in needed or not order.is_young:
            log.warning("%s", words)
    return faults + shortfall.faults


def plan_bootstrap(
    settings: Settings, store: Objects, *, quick: bool
) -> tuple[list[Order], list[Order]]:
    """What a first bulletin needs, and all that is to be fetched, which begins with it."""
    planner = Planner(settings, store)
    missing, replacements = planner.analyses()
    starts = [planner.newest_start]
    needed = missing + planner.forecasts(starts) + planner.least_sets(starts)
    rest = [] if quick else replacements + planner.year_of_sets()
    return needed, list(dict.fromkeys(needed + rest))


def describe_plan(store: Objects, orders: list[Order]) -> str:
    ledger = Ledger(store)
    pieces = [p for order in orders for p in ledger.pieces(order) if not ledger.has_arrived(p)]
    begun = sum(ledger.job(piece) is not None for piece in pieces)
    return (
        f"To fetch: {len(pieces)} request(s), of which {begun} already queued, and about "
        f"{sum(piece.size for piece in pieces) / 1e6:,.0f} MB. Stop whenever you like; the next "
        "run resumes."
    )


def _may_yet_come(order: Order) -> bool:
    return order.kind != "reforecast" and order.days[0] > clock.now().date() - LATEST_ANALYSIS

"""ECMWF as a source. ERA5 and the ensemble share one account, and so one limit on queued jobs."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

from postproc.calendar import as_date
from postproc.cases.delays import ANALYSIS_DELAY
from postproc.errors import InputError, ServiceError
from tasks.archive.analyses import last_archived_day
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.settings.providers import ProviderSettings
from tasks.sources.ecmwf.datastore import DataStore
from tasks.sources.ecmwf.fetching import fetch
from tasks.sources.ecmwf.order_book import OrderBook
from tasks.sources.ecmwf.orders import SETS_IN_A_REQUEST, Order
from tasks.sources.ecmwf.plans import YEAR, OrderPlanner
from tasks.sources.ecmwf.queues import open_provider
from tasks.sources.ecmwf.replies import LATEST_ANALYSIS
from tasks.sources.ecmwf.trials import check_order, trial_orders
from tasks.sources.source import RECENT, Check, Download, Source

SERVICES = {
    "era5": "ERA5 from CDS",
    "ecds": "the ECMWF ensemble from ECDS",
    "mars": "the ECMWF ensemble from MARS",
}
# How long a bulletin that has all it needs waits for what it could do without.
GRACE = timedelta(minutes=2)

log = logging.getLogger(__name__)


def services_in_use(settings: Settings) -> list[str]:
    """Which of "era5", "ecds" and "mars" the settings name."""
    sources = settings.analysis.source, *(table.source for table in settings.ensembles)
    return [source for source in sources if source in SERVICES]


def has_token() -> bool:
    """Whether the user has a token for ECDS. Nothing is contacted."""
    try:
        DataStore("ECDS", ProviderSettings().ecds_url).close()
    except InputError:
        return False
    return True


class Ecmwf(Source):
    """ERA5 from CDS, and the ensemble from ECDS or MARS."""

    has_queue = True

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return bool(services_in_use(settings))

    @classmethod
    def require_tokens(cls, settings: Settings) -> None:
        for service in services_in_use(settings):
            open_provider(settings, service).close()

    def plan(self, *, quick: bool) -> list[Download]:
        orders = self.bootstrap_orders(quick=quick)[1]
        requests = OrderBook(self.settings, self.store).requests(orders, SETS_IN_A_REQUEST)
        if not requests:
            return []
        title = " and ".join(SERVICES[service] for service in services_in_use(self.settings))
        size = sum(piece.size for _, pieces, _ in requests for piece in pieces)
        note = f"with {sum(job is not None for *_, job in requests)} already queued"
        return [Download(title[0].upper() + title[1:], len(requests), size, note)]

    def bootstrap_orders(self, *, quick: bool) -> tuple[list[Order], list[Order]]:
        """What a first bulletin needs, and all that is to be fetched, which begins with it."""
        planner = OrderPlanner(self.settings, self.store)
        missing, replacements = planner.analyses()
        starts = [planner.newest_start]
        needed = missing + planner.forecasts(starts) + planner.minimum_reforecast_sets(starts)
        rest = [] if quick else replacements + planner.year_of_sets()
        return needed, list(dict.fromkeys(needed + rest))

    def fill(self, *, quick: bool) -> list[str]:
        needed, orders = self.bootstrap_orders(quick=quick)
        shortfall = fetch(self.settings, self.store, orders)
        faults = []
        for order, message in shortfall.absent.items():
            if order in needed and not _may_yet_come(order):
                faults.append(message)
            elif order in needed or not order.is_young:
                log.warning("%s", message)
        return faults + shortfall.faults

    def is_filled(self, *, quick: bool) -> bool:
        """A first bulletin can do without the ensemble, whose queue may take weeks."""
        planner = OrderPlanner(self.settings, self.store)
        settled = clock.now().date() - RECENT
        return not any(
            (order.set_date or order.days[0]) < settled and not planner.book.is_deferred(order)
            for order in planner.analyses()[0] + ([] if quick else planner.year_of_sets())
        )

    def top_up(self, starts: Sequence[date]) -> list[str]:
        settings, store = self.settings, self.store
        planner = OrderPlanner(settings, store)
        missing, replacements = planner.analyses(planner.newest_analysis - YEAR)
        last_needed = max(starts) - timedelta(ANALYSIS_DELAY) if starts else date.max
        analyses = [order for order in missing if order.days[0] <= last_needed]
        needed = analyses + planner.forecasts(starts) + planner.minimum_reforecast_sets(starts)
        wait = timedelta(minutes=settings.providers.wait_minutes)
        replay = any(start < planner.newest_start for start in starts)
        shortfall = fetch(settings, store, needed, wait * max(len(starts), 1), hurried=not replay)
        faults = shortfall.messages()
        if replay and (shortfall.abandoned or shortfall.queued):
            raise ServiceError(
                f"{' '.join(faults)} Past starts wait for their data: try again later."
            )
        if analyses and not faults:
            due = min(last_needed, planner.newest_analysis)
            if (last := last_archived_day(store)) is not None and as_date(last) < due:
                faults.append(f"ERA5 is late: it ends on {last}, and {due} is due.")
        # Order nothing optional while the bulletin still waits: it would compete for the queue.
        if shortfall.refusals or (faults and starts):
            return faults

        sets = OrderPlanner(settings, store).next_sets(max(starts, default=planner.newest_start))
        extra = [order for order in missing if order not in analyses] + replacements + sets
        later = fetch(settings, store, extra, min(GRACE, wait) if starts else wait, hurried=True)
        if later.queued:
            log.info("%d order(s) are left in the queues for a later run", len(later.queued))
        gaps = [message for order, message in later.absent.items() if not order.is_young]
        return faults + later.refusals + later.faults + gaps

    def top_up_without_deferring(self, starts: Sequence[date]) -> list[str]:
        with OrderBook(self.settings, self.store).without_deferring():
            return self.top_up(starts)

    def checks(self, wait: timedelta) -> dict[str, Check]:
        checks: dict[str, Check] = {}
        for service in services_in_use(self.settings):
            for order in trial_orders(self.settings, service):
                subject = "ERA5" if service == "era5" else f"{service.upper()} {order.kind}s"
                checks[subject] = partial(check_order, self.settings, service, order, wait)
        return checks


def _may_yet_come(order: Order) -> bool:
    return order.kind != "reforecast" and order.days[0] > clock.now().date() - LATEST_ANALYSIS

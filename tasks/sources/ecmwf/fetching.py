"""See orders through the providers' queues, a few jobs at a time."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import InputError
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.sources.ecmwf import faults
from tasks.sources.ecmwf.admission import admit, source_of
from tasks.sources.ecmwf.open_orders import Attempt, OpenOrders, Shortfall
from tasks.sources.ecmwf.order_book import OrderBook, arriving_key
from tasks.sources.ecmwf.orders import Order
from tasks.sources.ecmwf.queues import ProviderQueue
from tasks.sources.ecmwf.recovery import Recovery
from tasks.sources.ecmwf.replies import extract_piece

POLL_SECONDS = (0.5, 60.0)
LOG_INTERVAL = timedelta(minutes=5)

log = logging.getLogger(__name__)


def fetch(
    settings: Settings,
    store: Objects,
    orders: Sequence[Order],
    wait: timedelta | None = None,
    *,
    hurried: bool = False,
) -> Shortfall:
    """Archive these orders, earlier ones first, and return what did not arrive.

    Args:
        wait: How long to stay. Jobs still queued then keep their place for the next call.
            Without it, each job's own deadline is the only one.
        hurried: A bulletin is due. Jobs that have had their wait are only polled once, and a
            refusal is returned and not raised.
    """
    if not orders:
        return Shortfall()
    with ExitStack() as stack:
        book, queues = OrderBook(settings, store), {}
        stack.callback(_end_leases, book)
        for source in sorted({source_of(settings, order) for order in orders}):
            queues[source] = ProviderQueue(settings, source)
            stack.callback(queues[source].provider.close)
        by_order = {order: queues[source_of(settings, order)] for order in orders}
        open_orders = OpenOrders(store, book, by_order)
        _poll(settings, store, open_orders, wait, hurried)
        return open_orders.shortfall


def _end_leases(book: OrderBook) -> None:
    # If the store cannot be reached, the leases expire by themselves.
    with suppress(StoreUnavailable):
        book.end_leases()


def _poll(
    settings: Settings, store: Objects, orders: OpenOrders, wait: timedelta | None, hurried: bool
) -> None:
    """Collect and submit jobs in rounds, until no order is open or the time is up."""
    orders.book.forget_old()
    recovery, pause = Recovery(orders), POLL_SECONDS[0]
    began = logged = clock.now()
    while True:
        orders.has_progressed = False
        orders.book.refresh()
        _collect(settings, store, orders, recovery)
        _archive_whole_orders(settings, store, orders)
        _submit(orders, recovery, settings.providers.jobs)
        if orders.shortfall.refusals and not hurried:
            raise faults.Refused(" ".join(orders.shortfall.refusals))
        if not orders.queues:
            return
        queued = [a.job.submitted_at for a in orders.attempts() if a.job and orders.is_queued(a)]
        since = min(began, max(queued)) if hurried and queued else began
        if wait and clock.now() >= since + wait:
            orders.shortfall.queued = [
                f"The {order.title} has not come from {queue.provider.title} yet."
                for order, queue in orders.queues.items()
            ]
            return
        if orders.has_progressed:
            pause, logged = POLL_SECONDS[0], clock.now()
        elif clock.now() - logged >= LOG_INTERVAL:
            log.info("Waiting for %d job(s); %d order(s) to go", len(queued), len(orders.queues))
            logged = clock.now()
        clock.sleep(pause)
        pause = min(1.5 * pause, POLL_SECONDS[1])


def _collect(settings: Settings, store: Objects, orders: OpenOrders, recovery: Recovery) -> None:
    for attempt in (attempt for attempt in orders.attempts() if attempt.can_be_collected):
        orders.book.renew_leases()
        if orders.is_wanted(attempt) and not attempt.queue.is_resting:
            with recovery.handling(attempt), TemporaryDirectory(prefix="regimecast-") as scratch:
                assert attempt.job and attempt.job.id
                reply, hours = Path(scratch) / "reply", settings.providers.job_hours
                if attempt.queue.provider.collect(attempt.job.id, reply):
                    _store_pieces(store, orders, attempt, reply)
                elif clock.now() - attempt.job.submitted_at > timedelta(hours=hours):
                    cause = f"its job was still queued after {hours:g} hours, and was cancelled"
                    orders.close_as_failed(attempt.orders.values(), cause)


def _store_pieces(store: Objects, orders: OpenOrders, attempt: Attempt, reply: Path) -> None:
    """Store each piece of a reply that is as ordered, then raise the fault of any other."""
    attempt.queue.note_finished_job()
    wrong = None
    for piece in attempt.orders:
        try:
            checked = extract_piece(reply, attempt.request, piece)
        except faults.JobFailed as fault:
            wrong = wrong or fault
        else:
            store.upload(arriving_key(piece.name), checked)
    orders.book.refresh()
    orders.has_progressed = True
    if wrong:
        raise wrong


def _archive_whole_orders(settings: Settings, store: Objects, orders: OpenOrders) -> None:
    book = orders.book
    for order in list(orders.queues):
        if order not in orders.queues or book.awaited(order):
            continue
        try:
            admit(settings, store, book, order)
        except (InputError, FileNotFoundError) as fault:
            # Another run may have archived the order just now, and deleted its pieces.
            orders.close_those_fetched_by_others()
            if order in orders.queues:
                book.forget(piece.name for piece in book.pieces(order))
                orders.close_as_failed([order], str(fault).rstrip("."), defer=True)
        else:
            orders.close_as_fetched(order)


def _submit(orders: OpenOrders, recovery: Recovery, most_jobs: int) -> None:
    orders.close_those_fetched_by_others()
    book, attempts = orders.book, orders.attempts()
    queued = [attempt.queue for attempt in attempts if orders.is_queued(attempt)]
    for attempt in [attempt for attempt in attempts if not orders.is_queued(attempt)]:
        queue, request = attempt.queue, attempt.request
        if len(queued) >= most_jobs or not queue.has_room(queued.count(queue)):
            continue
        # Record the submission first, so that a restart can find the job.
        if orders.is_wanted(attempt) and book.claim(request):
            was_claimed, attempt.job = attempt.job is not None, book.job(request[0])
            with recovery.handling(attempt):
                found = queue.provider.find(request) if was_claimed else None
                job = found or queue.provider.submit(request)
                book.note_job(request, job, leased=not queue.provider.shares_jobs)
                queued.append(queue)
                orders.has_progressed = True

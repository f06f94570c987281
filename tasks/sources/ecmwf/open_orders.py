"""The orders that one fetch still waits for, and the ways in which an order ends."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field

from tasks.archive.catalogue import read_catalogue
from tasks.base.store.objects import Objects
from tasks.sources.ecmwf.order_book import OrderBook, QueuedJob
from tasks.sources.ecmwf.orders import Order, Request
from tasks.sources.ecmwf.queues import ProviderQueue

# After this many orders have failed in a row, the provider is given up: the rest would fail too.
MAX_FAILED_IN_A_ROW = 10

log = logging.getLogger(__name__)


@dataclass
class Shortfall:
    """A sentence for each thing that did not arrive."""

    faults: list[str] = field(default_factory=list)
    absent: dict[Order, str] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    queued: list[str] = field(default_factory=list)
    # Whether a provider was given up with orders still open.
    abandoned: bool = False

    def messages(self) -> list[str]:
        return [*self.refusals, *self.faults, *self.absent.values(), *self.queued]


@dataclass
class Attempt:
    """A request on its way through a queue."""

    queue: ProviderQueue
    request: Request
    # For each piece that this run awaits, the order that it is part of. The request has further
    # pieces if another run submitted it.
    orders: dict[Order, Order]
    job: QueuedJob | None

    @property
    def job_id(self) -> str | None:
        return self.job.id if self.job else None

    @property
    def can_be_collected(self) -> bool:
        return self.job_id is not None and self.queue.provider.can_collect(self.job_id)


class OpenOrders:
    """Each order stays in `queues` until it has arrived, has failed or is found to be absent."""

    def __init__(self, store: Objects, book: OrderBook, queues: dict[Order, ProviderQueue]) -> None:
        self.book, self.queues = book, queues
        self.shortfall = Shortfall()
        self.ask_alone: set[Order] = set()  # sets that failed in a request with others
        self.has_progressed = False  # in this round of polling
        self._store, self._total, self._fetched = store, len(queues), 0
        self._archived_before = self._archived()

    def attempts(self) -> list[Attempt]:
        """The requests that would complete the open orders, whether submitted or not."""
        most_sets = min((queue.sets_in_a_request for queue in self.queues.values()), default=1)
        return [
            Attempt(self.queues[next(iter(orders.values()))], request, orders, job)
            for request, orders, job in self.book.requests(self.queues, most_sets, self.ask_alone)
        ]

    def is_queued(self, attempt: Attempt) -> bool:
        leased = attempt.job is not None and self.book.is_leased_to_another(attempt.job)
        return leased or attempt.can_be_collected

    def is_wanted(self, attempt: Attempt) -> bool:
        return all(order in self.queues for order in attempt.orders.values())

    def cancel(self, attempt: Attempt) -> None:
        """Take a job out of the provider's queue and the order book. Its orders stay open."""
        if attempt.job_id:
            attempt.queue.provider.cancel(attempt.job_id)
        self.book.drop_job(attempt.request, attempt.job_id)

    def close_as_fetched(self, order: Order) -> None:
        self.queues.pop(order).failed_in_a_row = 0
        self._fetched += 1
        log.info("Fetched the %s (%d of %d)", order.title, self._fetched, self._total)

    def close_those_fetched_by_others(self) -> None:
        """A bootstrap and a bulletin may run at once, and want the same order."""
        names = {name for name, _ in self._archived() - self._archived_before}
        self.queues = {order: q for order, q in self.queues.items() if order.name not in names}

    def close_as_absent(self, order: Order, cause: Exception) -> None:
        self._cancel_jobs_of([order])
        self.shortfall.absent[order] = f"The {order.title} is missing: {cause}."
        queue = self.queues.pop(order)
        if not order.is_young:
            self.book.defer_retry(order)
            self._count_failure(queue)

    def close_as_failed(self, orders: Iterable[Order], cause: str, *, defer: bool = False) -> None:
        """Give up these orders, all of one provider, for this run.

        Args:
            defer: The provider's copy is faulty. An old reforecast set is then not asked for
                again for a week, and the archive counts as complete without it.
        """
        orders = list(orders)
        self._cancel_jobs_of(orders)
        queue = self.queues[orders[0]]
        for order in orders:
            if defer and order.kind == "reforecast" and not order.is_young:
                self.book.defer_retry(order)
            del self.queues[order]
            self.shortfall.faults.append(
                f"The {order.title} did not come from {queue.provider.title}: {cause}."
            )
        self._count_failure(queue)

    def abandon(self, queue: ProviderQueue, *messages: str) -> None:
        """Ask nothing more of a provider in this run."""
        self.shortfall.abandoned |= queue in self.queues.values()
        self.shortfall.faults += messages
        self.queues = {order: q for order, q in self.queues.items() if q is not queue}

    def _cancel_jobs_of(self, orders: list[Order]) -> None:
        """Otherwise they would keep places in the queue, and the next run would collect them."""
        for attempt in self.attempts():
            if attempt.can_be_collected and set(attempt.orders.values()) & set(orders):
                self.cancel(attempt)

    def _count_failure(self, queue: ProviderQueue) -> None:
        queue.failed_in_a_row += 1
        if queue.failed_in_a_row == MAX_FAILED_IN_A_ROW:
            self.abandon(
                queue,
                f"{queue.provider.title} failed {MAX_FAILED_IN_A_ROW} orders in a row, so no more "
                "were placed. Run `regimecast doctor`.",
            )

    def _archived(self) -> set[tuple[str, str]]:
        return {(d.name, d.sha256) for d in read_catalogue(self._store).deliveries}

"""See orders through the providers' queues, a few jobs at a time."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import InputError
from tasks.archive.catalogue import read_catalogue
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.sources.ecmwf import faults
from tasks.sources.ecmwf.admission import admit, source_of
from tasks.sources.ecmwf.contact import Contact
from tasks.sources.ecmwf.order_book import OrderBook, QueuedJob, arriving_key
from tasks.sources.ecmwf.orders import Order, Request, request_name
from tasks.sources.ecmwf.replies import extract_piece
from tasks.sources.source import Refusal

TRIES = 3
# With this many orders lost in a row, the rest would be too.
LOST_IN_A_ROW = 10
POLL_SECONDS = (0.5, 60.0)
SILENCE = timedelta(minutes=5)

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
        book, contacts = OrderBook(settings, store), {}
        stack.callback(_end_leases, book)
        for source in sorted({source_of(settings, order) for order in orders}):
            contacts[source] = Contact(settings, source)
            stack.callback(contacts[source].provider.close)
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="regimecast-")))
        by_order = {order: contacts[source_of(settings, order)] for order in orders}
        return _Fetch(settings, store, book, by_order, scratch).until_done(wait, hurried)


def _end_leases(book: OrderBook) -> None:
    # If the store is out of reach, they lapse by themselves.
    with suppress(StoreUnavailable):
        book.end_leases()


@dataclass
class _Attempt:
    """A request on its way through a queue."""

    contact: Contact
    request: Request
    # The order of each piece that this run awaits. Another run may have asked for more sets.
    orders: dict[Order, Order]
    job: QueuedJob | None

    @property
    def job_id(self) -> str | None:
        return self.job.id if self.job else None


class _Fetch:
    def __init__(
        self,
        settings: Settings,
        store: Objects,
        book: OrderBook,
        orders: dict[Order, Contact],
        scratch: Path,
    ) -> None:
        self._settings, self._store, self._book = settings, store, book
        self._open, self._scratch = orders, scratch
        self._total, self._fetched = len(orders), 0
        self._archived_before = self._archived()
        self._tries: Counter[Order] = Counter()
        self._alone: set[Order] = set()  # sets that failed in a request with others
        self._shortfall = Shortfall()
        self._progressed = False

    def until_done(self, wait: timedelta | None, hurried: bool) -> Shortfall:
        self._book.forget_old()
        began = logged = clock.now()
        pause = POLL_SECONDS[0]
        while True:
            self._progressed = False
            self._book.refresh()
            self._collect()
            self._submit()
            if self._shortfall.refusals and not hurried:
                raise faults.Refused(" ".join(self._shortfall.refusals))
            if not self._open:
                return self._shortfall
            queued = [a.job.submitted_at for a in self._attempts() if a.job and self._is_queued(a)]
            since = min(began, max(queued)) if hurried and queued else began
            if wait and clock.now() >= since + wait:
                self._shortfall.queued = [
                    f"The {order.title} has not come from {contact.provider.title} yet."
                    for order, contact in self._open.items()
                ]
                return self._shortfall
            if self._progressed:
                pause, logged = POLL_SECONDS[0], clock.now()
            elif clock.now() - logged >= SILENCE:
                log.info("Waiting for %d job(s); %d order(s) to go", len(queued), len(self._open))
                logged = clock.now()
            clock.sleep(pause)
            pause = min(1.5 * pause, POLL_SECONDS[1])

    def _attempts(self) -> list[_Attempt]:
        """The requests that would complete the open orders, whether submitted or not."""
        most_sets = min((contact.sets_in_a_request for contact in self._open.values()), default=1)
        return [
            _Attempt(self._open[next(iter(orders.values()))], request, orders, job)
            for request, orders, job in self._book.requests(self._open, most_sets, self._alone)
        ]

    def _is_mine_to_collect(self, attempt: _Attempt) -> bool:
        return attempt.job_id is not None and attempt.contact.provider.can_collect(attempt.job_id)

    def _is_queued(self, attempt: _Attempt) -> bool:
        leased = attempt.job is not None and self._book.is_leased_to_another(attempt.job)
        return leased or self._is_mine_to_collect(attempt)

    def _is_wanted(self, attempt: _Attempt) -> bool:
        return all(order in self._open for order in attempt.orders.values())

    def _collect(self) -> None:
        for attempt in filter(self._is_mine_to_collect, self._attempts()):
            self._book.renew_leases()
            if self._is_wanted(attempt) and not attempt.contact.is_resting:
                with self._handling(attempt):
                    self._download(attempt)
        for order in list(self._open):
            if order in self._open and not self._book.awaited(order):
                self._admit(order)

    def _download(self, attempt: _Attempt) -> None:
        """Store each piece of a finished job that is as ordered. Raises the fault of any other."""
        assert attempt.job and attempt.job.id
        reply, hours = self._scratch / "reply", self._settings.providers.job_hours
        if not attempt.contact.provider.collect(attempt.job.id, reply):
            if clock.now() - attempt.job.submitted_at > timedelta(hours=hours):
                cause = f"its job was still queued after {hours:g} hours, and was cancelled"
                self._lose(list(attempt.orders.values()), cause)
            return
        attempt.contact.note_finished_job()
        wrong = None
        for piece in attempt.orders:
            try:
                checked = extract_piece(reply, attempt.request, piece)
            except faults.JobFailed as fault:
                wrong = wrong or fault
            else:
                self._store.upload(arriving_key(piece.name), checked)
        self._book.refresh()
        self._progressed = True
        if wrong:
            raise wrong

    def _admit(self, order: Order) -> None:
        try:
            admit(self._settings, self._store, self._book, order)
        except (InputError, FileNotFoundError) as fault:
            self._drop_what_others_fetched()
            if order in self._open:
                self._book.forget(piece.name for piece in self._book.pieces(order))
                self._lose([order], str(fault).rstrip("."), put_off=True)
        else:
            self._open.pop(order).lost_orders = 0
            self._fetched += 1
            log.info("Fetched the %s (%d of %d)", order.title, self._fetched, self._total)

    def _submit(self) -> None:
        self._drop_what_others_fetched()
        attempts = self._attempts()
        queued = [attempt.contact for attempt in attempts if self._is_queued(attempt)]
        for attempt in [attempt for attempt in attempts if not self._is_queued(attempt)]:
            contact, request = attempt.contact, attempt.request
            has_room = contact.has_room(queued.count(contact))
            if len(queued) >= self._settings.providers.jobs or not has_room:
                continue
            # The claim outlives a kill or a lost reply, and leads back to the job.
            if self._is_wanted(attempt) and self._book.claim(request):
                was_claimed, attempt.job = attempt.job is not None, self._book.job(request[0])
                with self._handling(attempt):
                    found = contact.provider.find(request) if was_claimed else None
                    job = found or contact.provider.submit(request)
                    self._book.note_job(request, job, leased=not contact.provider.shares_jobs)
                    queued.append(contact)
                    self._progressed = True

    def _archived(self) -> set[tuple[str, str]]:
        return {(d.name, d.sha256) for d in read_catalogue(self._store).deliveries}

    def _drop_what_others_fetched(self) -> None:
        """A bootstrap and a bulletin may be after the same order."""
        names = {name for name, _ in self._archived() - self._archived_before}
        self._open = {order: c for order, c in self._open.items() if order.name not in names}

    @contextmanager
    def _handling(self, attempt: _Attempt) -> Iterator[None]:
        contact, title = attempt.contact, attempt.contact.provider.title
        try:
            yield
        except faults.Outage as outage:
            if not contact.wait_out(outage):
                advice = "Queued jobs keep their place; try later."
                self._give_up(contact, f"{title} is not answering ({outage}). {advice}")
            return
        except faults.Refused as refusal:
            self._give_up(contact)
            self._shortfall.refusals.append(Refusal(refusal))
            if attempt.job_id is None:
                self._withdraw(attempt)
        except faults.QueueFull as fault:
            self._withdraw(attempt)
            queued = sum(a.contact is contact for a in self._attempts() if self._is_queued(a))
            if not contact.wait_for_room(queued):
                advice = f"Cancel old jobs of this account on {title}'s website, or try later."
                self._give_up(contact, f"The queue at {title} stays full ({fault}). {advice}")
        except (faults.JobGone, faults.CutShort) as fault:
            self._try_again(attempt, fault)
        except (faults.Absent, faults.InvalidRequest, faults.TooLarge, faults.JobFailed) as fault:
            self._withdraw(attempt)
            if self._split(attempt, fault):
                log.info("Asking for the %s in parts: %s", request_name(attempt.request), fault)
                self._progressed = True
            elif isinstance(fault, faults.Absent):
                self._note_absence(attempt.orders[attempt.request[0]], fault)
            elif isinstance(fault, faults.JobFailed):
                self._try_again(attempt, fault)
            else:
                self._lose(list(attempt.orders.values()), str(fault))
        contact.note_answer()

    def _split(self, attempt: _Attempt, fault: Exception) -> bool:
        """Arrange to ask for less at once. False means that this could not help."""
        piece, sets = attempt.request[0], len(attempt.request)
        if sets > 1 and isinstance(fault, faults.TooLarge):
            attempt.contact.sets_in_a_request = min(attempt.contact.sets_in_a_request, sets // 2)
        elif sets > 1:
            self._alone.update(attempt.request)
        elif isinstance(fault, faults.TooLarge) and piece.halves():
            self._book.note_too_large(piece)
        elif not isinstance(fault, faults.Absent) and len(piece.member_parts()) > 1:
            self._book.note_members_apart(piece)
        else:
            return False
        return True

    def _try_again(self, attempt: _Attempt, fault: Exception) -> None:
        self._tries.update(attempt.request)
        if max(self._tries[piece] for piece in attempt.request) >= TRIES:
            # Only wrong contents say anything about the set itself.
            in_transit = isinstance(fault, faults.JobGone | faults.CutShort)
            self._lose(list(attempt.orders.values()), str(fault), put_off=not in_transit)
            return
        if isinstance(fault, faults.JobGone):
            self._withdraw(attempt)
        log.info("Asking again for the %s: %s", request_name(attempt.request), fault)

    def _note_absence(self, order: Order, cause: Exception) -> None:
        self._withdraw_jobs_of([order])
        self._shortfall.absent[order] = f"The {order.title} is missing: {cause}."
        contact = self._open.pop(order)
        if not order.is_young:
            self._book.put_off(order)
            self._count_loss(contact)

    def _withdraw(self, attempt: _Attempt) -> None:
        if attempt.job_id:
            attempt.contact.provider.cancel(attempt.job_id)
        self._book.drop_job(attempt.request, attempt.job_id)

    def _withdraw_jobs_of(self, orders: list[Order]) -> None:
        """Left behind, they would hold places in the queue and hand the next run an old fault."""
        for attempt in filter(self._is_mine_to_collect, self._attempts()):
            if set(attempt.orders.values()) & set(orders):
                self._withdraw(attempt)

    def _lose(self, orders: list[Order], cause: str, *, put_off: bool = False) -> None:
        """Give up these orders of one provider for this run.

        Args:
            put_off: The provider's copy is faulty. An old set is then left for a week, so that it
                does not keep the archive incomplete.
        """
        self._withdraw_jobs_of(orders)
        contact = self._open[orders[0]]
        for order in orders:
            if put_off and order.kind == "reforecast" and not order.is_young:
                self._book.put_off(order)
            del self._open[order]
            self._shortfall.faults.append(
                f"The {order.title} did not come from {contact.provider.title}: {cause}."
            )
        self._count_loss(contact)

    def _count_loss(self, contact: Contact) -> None:
        contact.lost_orders += 1
        if contact.lost_orders == LOST_IN_A_ROW:
            self._give_up(
                contact,
                f"{contact.provider.title} failed {LOST_IN_A_ROW} orders in a row, so no more were "
                "placed. Run `regimecast doctor`.",
            )

    def _give_up(self, contact: Contact, *messages: str) -> None:
        """Ask nothing more of a provider in this run."""
        self._shortfall.abandoned |= contact in self._open.values()
        self._shortfall.faults += messages
        self._open = {order: c for order, c in self._open.items() if c is not contact}

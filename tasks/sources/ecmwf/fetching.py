"""See orders through the providers' queues, a few jobs at a time."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import InputError
from tasks.archive.catalogue import read_catalogue
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources.ecmwf import faults
from tasks.sources.ecmwf.admission import admit, source_of
from tasks.sources.ecmwf.contact import Contact
from tasks.sources.ecmwf.ledger import Job, Ledger, arriving_key
from tasks.sources.ecmwf.orders import Order
from tasks.sources.ecmwf.replies import require_as_ordered
from tasks.sources.source import Refusal

TRIES = 3
# With this many orders lost in a row, the rest would be too.
LOST_IN_A_ROW = 10
POLL_SECONDS = (0.5, 60.0)
CROWDED_SECONDS = 60
SILENCE = timedelta(minutes=5)

log = logging.getLogger(__name__)


@dataclass
class Shortfall:
    """What did not arrive, in words."""

    faults: list[str] = field(default_factory=list)
    absent: dict[Order, str] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)
    queued: list[str] = field(default_factory=list)
    # Whether a provider was given up with orders still open.
    abandoned: bool = False

    def words(self) -> list[str]:
        return [*self.refusals, *self.faults, *self.absent.values(), *self.queued]


def fetch(
    settings: Settings,
    store: Objects,
    orders: Sequence[Order],
    wait: timedelta | None = None,
    *,
    hurried: bool = False,
) -> Shortfall:
    """Archive these orders, earlier ones first.

    Args:
        wait: How long to stay. Jobs still queued then keep their place for the next call.
            Without it, each job's own deadline is the only one.
        hurried: A bulletin is due. Jobs that have had their wait are only looked in on, and a
            refusal is returned and not raised.
    """
    if not orders:
        return Shortfall()
    with ExitStack() as stack:
        contacts = {}
        for source in sorted({source_of(settings, order) for order in orders}):
            contacts[source] = Contact(settings, source)
            stack.callback(contacts[source].provider.close)
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="regimecast-")))
        run = _Run(settings, store, {o: contacts[source_of(settings, o)] for o in orders}, scratch)
        return run.until_done(wait, hurried)


class _Run:
    def __init__(
        self, settings: Settings, store: Objects, orders: dict[Order, Contact], scratch: Path
    ) -> None:
        self._settings, self._store = settings, store
        self._open, self._reply = orders, scratch / "reply"
        self._total, self._fetched = len(orders), 0
        self._ledger = Ledger(store)
        self._ledger.forget_old()
        self._held_before = self._held()
        self._tries: Counter[Order] = Counter()
        self._shortfall = Shortfall()
        self._moved = False

    def until_done(self, wait: timedelta | None, hurried: bool) -> Shortfall:
        began = spoke = clock.now()
        pause = POLL_SECONDS[0]
        while True:
            self._moved = False
            self._ledger.refresh()
            self._collect()
            self._submit()
            if self._shortfall.refusals and not hurried:
                raise faults.Refused(" ".join(self._shortfall.refusals))
            if not self._open:
                return self._shortfall
            queued = [job.submitted_at for _, _, job in self._queued()]
            since = min(began, max(queued)) if hurried and queued else began
            if wait and clock.now() >= since + wait:
                self._shortfall.queued = [
                    f"The {order.name} has not come from {contact.provider.title} yet."
                    for order, contact in self._open.items()
                ]
                return self._shortfall
            if self._moved:
                pause, spoke = POLL_SECONDS[0], clock.now()
            elif clock.now() - spoke >= SILENCE:
                log.info("Waiting for %d job(s); %d order(s) to go", len(queued), len(self._open))
                spoke = clock.now()
            clock.sleep(pause)
            pause = min(1.5 * pause, POLL_SECONDS[1])

    def _queued(self) -> list[tuple[Order, Order, Job]]:
        return [
            (order, piece, job)
            for order in self._open
            for piece in self._ledger.pieces(order)
            if (job := self._ledger.job(piece)) and job.id and not self._ledger.has_arrived(piece)
        ]

    def _collect(self) -> None:
        for order, piece, job in self._queued():
            if order in self._open and not self._open[order].is_resting:
                with self._handling(order, piece, job.id):
                    self._ask_for(order, piece, job)
        for order in list(self._open):
            if order in self._open and all(
                map(self._ledger.has_arrived, self._ledger.pieces(order))
            ):
                self._admit(order)

    def _ask_for(self, order: Order, piece: Order, job: Job) -> None:
        provider, hours = self._open[order].provider, self._settings.providers.job_hours
        if provider.collect(str(job.id), self._reply):
            require_as_ordered(self._reply, piece)
            self._store.upload(arriving_key(piece.name), self._reply)
            self._ledger.refresh()
            self._moved = True
        elif clock.now() - job.submitted_at > timedelta(hours=hours):
            self._lose(order, f"its job was still queued after {hours:g} hours, and was cancelled")

    def _admit(self, order: Order) -> None:
        try:
            admit(self._settings, self._store, self._ledger, order)
        except (InputError, FileNotFoundError) as fault:
            self._drop_what_others_fetched()
            if order in self._open:
                self._ledger.forget([piece.name for piece in self._ledger.pieces(order)])
                self._lose(order, str(fault).rstrip("."))
        else:
            self._open.pop(order).lost_orders = 0
            self._fetched += 1
            log.info("Fetched the %s (%d of %d)", order.name, self._fetched, self._total)

    def _submit(self) -> None:
        limit = self._settings.providers.jobs
        queued = [self._open[order] for order, _, _ in self._queued()]
        if len(queued) < limit:
            self._drop_what_others_fetched()
        for order, contact in list(self._open.items()):
            for piece in self._ledger.pieces(order):
                job = self._ledger.job(piece)
                has_room = len(queued) < limit and queued.count(contact) < contact.room
                if (job and job.id) or self._ledger.has_arrived(piece) or not has_room:
                    continue
                if order in self._open and not contact.is_resting:
                    with self._handling(order, piece, None):
                        # The note outlives a kill or a lost reply, and leads back to the job.
                        found = contact.provider.find(piece) if job else None
                        self._ledger.note_job(piece, None)
                        self._ledger.note_job(piece, found or contact.provider.submit(piece))
                        queued.append(contact)
                        self._moved = True

    def _held(self) -> set[tuple[str, str]]:
        return {(d.name, d.sha256) for d in read_catalogue(self._store).deliveries}

    def _drop_what_others_fetched(self) -> None:
        """A bootstrap and a bulletin may be after the same order."""
        names = {name for name, _ in self._held() - self._held_before}
        self._open = {order: c for order, c in self._open.items() if order.name not in names}

    @contextmanager
    def _handling(self, order: Order, piece: Order, job: str | None) -> Iterator[None]:
        contact = self._open[order]
        title = contact.provider.title
        try:
            yield
        except faults.Outage as outage:
            if not contact.bears(outage):
                self._leave(contact)
                self._shortfall.faults.append(
                    f"{title} is not answering ({outage}). Queued jobs keep their place; try later."
                )
            return
        except faults.Refused as refusal:
            self._leave(contact)
            self._shortfall.refusals.append(Refusal(refusal))
            if job is None:
                self._ledger.forget([piece.name])
        except faults.Absent as absent:
            if job:
                self._cancel_jobs(order)
            self._ledger.forget([piece.name])
            self._shortfall.absent[order] = f"The {order.name} is missing: {absent}."
            self._open.pop(order)
            if not order.is_young:
                self._ledger.put_off(order)
                self._count_loss(contact)
        except faults.TooLarge as fault:
            self._ledger.forget([piece.name])
            if piece.halves():
                log.info("%s finds the %s too large, so it is split", title, piece.name)
                self._ledger.note_too_large(piece)
                self._moved = True
            else:
                self._lose(order, str(fault))
        except faults.Spoiled as fault:
            self._try_again(order, piece, job, fault)
        contact.answered()

    def _try_again(self, order: Order, piece: Order, job: str | None, fault: Exception) -> None:
        contact = self._open[order]
        crowded = isinstance(fault, faults.Crowded)
        if crowded:
            contact.rest(CROWDED_SECONDS)
        if crowded and contact.room > 1:
            contact.room -= 1
        else:
            self._tries[piece] += 1
        is_last = self._tries[piece] >= TRIES
        if is_last or not isinstance(fault, faults.CutShort):
            if job:
                contact.provider.cancel(job)
            self._ledger.forget([piece.name])
        if is_last:
            self._lose(order, str(fault))
        else:
            log.info("Asking again for the %s: %s", piece.name, fault)

    def _cancel_jobs(self, order: Order) -> None:
        """Left behind, they would hold places in the queue and hand the next run an old fault."""
        for own, piece, job in self._queued():
            if own == order:
                self._open[order].provider.cancel(str(job.id))
                self._ledger.forget([piece.name])

    def _lose(self, order: Order, cause: str) -> None:
        self._cancel_jobs(order)
        # One bad set must not keep the archive incomplete, and the service from training.
        if order.kind == "reforecast" and not order.is_young:
            self._ledger.put_off(order)
        contact = self._open.pop(order)
        self._shortfall.faults.append(
            f"The {order.name} was not had from {contact.provider.title}: {cause}."
        )
        self._count_loss(contact)

    def _count_loss(self, contact: Contact) -> None:
        contact.lost_orders += 1
        if contact.lost_orders == LOST_IN_A_ROW:
            self._leave(contact)
            self._shortfall.faults.append(
                f"{contact.provider.title} failed {LOST_IN_A_ROW} orders in a row, so no more were "
                "placed. Run `regimecast doctor`."
            )

    def _leave(self, contact: Contact) -> None:
        self._shortfall.abandoned |= contact in self._open.values()
        self._open = {order: own for order, own in self._open.items() if own is not contact}

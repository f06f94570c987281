"""What is under way with the providers. It is in the store, so any worker can carry on."""

import hashlib
import os
import socket
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from uuid import uuid4

from pydantic import BaseModel

from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.kinds import ARRIVING, JOBS
from tasks.base.store.objects import Objects
from tasks.sources.ecmwf.orders import Order, Request, group_requests

KEY = JOBS.key()
RETRY_AFTER = timedelta(7)
FORGOTTEN_AFTER = timedelta(45)
LEASE = timedelta(minutes=10)


class Lease(BaseModel):
    """Keeps other runs off a job that only one can handle: a submission, or any MARS job."""

    run: str
    host: str
    process: int
    until: datetime

    @property
    def has_lapsed(self) -> bool:
        if clock.now() > self.until:
            return True
        return self.host == socket.gethostname() and not _is_running(self.process)


class QueuedJob(BaseModel):
    """A job in a provider's queue, or one that is being submitted."""

    # None from just before the submission until the provider has acknowledged it.
    id: str | None
    submitted_at: datetime
    # The dates of all the reforecast sets in it, if it has several.
    sets: list[date] = []
    lease: Lease | None = None


class Entries(Record):
    """Each table is keyed by the name of an order or of a piece of one."""

    jobs: dict[str, QueuedJob] = {}
    too_large: dict[str, datetime] = {}
    # Orders whose control and perturbed members must be asked for separately.
    members_apart: dict[str, datetime] = {}
    # Orders that were absent or still preliminary when they were last asked for.
    deferred: dict[str, datetime] = {}


class OrderBook:
    """One run's view of the jobs, as of its last `refresh` or change."""

    def __init__(self, settings: Settings, store: Objects) -> None:
        self._store, self._run = store, uuid4().hex
        self._uses_mars = settings.ensemble_from("mars") is not None
        self.refresh()

    def refresh(self) -> None:
        self._entries = read_record(self._store, KEY, Entries)
        self._arrived = set(self._store.keys(ARRIVING.folder()))

    def pieces(self, order: Order) -> list[Order]:
        """The parts in which an order is asked for, given what the provider has refused."""
        apart = self._uses_mars or order.name in self._entries.members_apart
        if apart and len(parts := order.member_parts()) > 1:
            return [piece for part in parts for piece in self.pieces(part)]
        if order.name in self._entries.too_large:
            return [piece for half in order.halves() for piece in self.pieces(half)]
        return [order]

    def awaited(self, order: Order) -> list[Order]:
        """The pieces of an order that have not arrived."""
        return [p for p in self.pieces(order) if arriving_key(p.name) not in self._arrived]

    def requests(
        self, orders: Iterable[Order], most_sets: int, alone: Container[Order] = ()
    ) -> list[tuple[Request, dict[Order, Order], QueuedJob | None]]:
        """The requests that would complete these orders, those with a job first.

        Returns:
            Each request, the order of each of its pieces that is awaited, and its job if any.
        """
        awaited = {piece: order for order in orders for piece in self.awaited(order)}
        jobs = {piece: job for piece in awaited if (job := self.job(piece))}
        begun = {piece.with_sets(job.sets): job for piece, job in jobs.items()}
        rest = {piece: order for piece, order in awaited.items() if piece not in jobs}
        return [
            (request, {p: awaited[p] for p in request if p in awaited and jobs.get(p) == job}, job)
            for request, job in [
                *begun.items(),
                *((request, None) for request in group_requests(rest, most_sets, alone)),
            ]
        ]

    def job(self, piece: Order) -> QueuedJob | None:
        return self._entries.jobs.get(piece.name)

    def has_begun(self, order: Order) -> bool:
        return any(self.job(piece) for piece in self.pieces(order))

    def is_deferred(self, order: Order) -> bool:
        asked_at = self._entries.deferred.get(order.name)
        return asked_at is not None and clock.now() < asked_at + RETRY_AFTER

    def is_leased_to_another(self, job: QueuedJob) -> bool:
        return job.lease is not None and job.lease.run != self._run and not job.lease.has_lapsed

    def claim(self, request: Request) -> bool:
        """Take on a request's submission. Of runs that race for it, exactly one is told True."""
        last_seen = [self.job(piece) for piece in request]
        if any(self.is_leased_to_another(job) for job in last_seen if job):
            return False
        claim = self._new_job(request, None, leased=True)

        def edit(entries: Entries) -> None:
            if [entries.jobs.get(piece.name) for piece in request] == last_seen:
                entries.jobs.update({piece.name: claim for piece in request})

        self._edit(edit)
        return self.job(request[0]) == claim

    def note_job(self, request: Request, identifier: str, *, leased: bool) -> None:
        job = self._new_job(request, identifier, leased=leased)
        self._edit(lambda entries: entries.jobs.update({piece.name: job for piece in request}))

    def drop_job(self, request: Request, identifier: str | None) -> None:
        """Strike out a job, unless another run has replaced it. What has arrived is kept."""

        def edit(entries: Entries) -> None:
            for name in (piece.name for piece in request):
                job = entries.jobs.get(name)
                same = job and job.id == identifier and not self.is_leased_to_another(job)
                if same and arriving_key(name) not in self._arrived:
                    del entries.jobs[name]

        self._edit(edit)

    def renew_leases(self) -> None:
        """Show other runs that this one is alive."""
        if any(lease.until < clock.now() + LEASE / 2 for lease in self._leases(self._entries)):
            self._set_leases(clock.now() + LEASE)

    def end_leases(self) -> None:
        """Let the next run take over at once."""
        if self._leases(self._entries):
            self._set_leases(clock.now() - LEASE)

    def note_too_large(self, piece: Order) -> None:
        self._edit(lambda entries: entries.too_large.update({piece.name: clock.now()}))

    def note_members_apart(self, piece: Order) -> None:
        self._edit(lambda entries: entries.members_apart.update({piece.name: clock.now()}))

    def defer_retry(self, order: Order) -> None:
        self._edit(lambda entries: entries.deferred.update({order.name: clock.now()}))

    @contextmanager
    def without_deferring(self) -> Iterator[None]:
        """Whatever is deferred within the block is due again when it ends."""
        before = self._entries.deferred
        try:
            yield
        finally:
            self.refresh()
            if self._entries.deferred != before:
                self._edit(lambda entries: setattr(entries, "deferred", before))

    def forget(self, names: Iterable[str]) -> None:
        """Drop these pieces' jobs, and what has arrived of them."""
        names = list(names)
        for name in names:
            self._store.delete(arriving_key(name))
        if names:
            self._edit(lambda entries: [entries.jobs.pop(name, None) for name in names])

    def forget_old(self) -> None:
        """Drop old entries that no run has dealt with, such as the jobs of a skipped start."""
        limit = clock.now() - FORGOTTEN_AFTER
        self.forget(name for name, job in self._entries.jobs.items() if job.submitted_at < limit)

        def edit(entries: Entries) -> None:
            for table in (entries.too_large, entries.members_apart, entries.deferred):
                for name in [name for name, noted_at in table.items() if noted_at < limit]:
                    del table[name]

        if self._entries != Entries():
            self._edit(edit)

    def _new_job(self, request: Request, identifier: str | None, *, leased: bool) -> QueuedJob:
        now = clock.now()
        lease = Lease(
            run=self._run, host=socket.gethostname(), process=os.getpid(), until=now + LEASE
        )
        sets = [piece.set_date for piece in request if piece.set_date and len(request) > 1]
        return QueuedJob(
            id=identifier, submitted_at=now, sets=sets, lease=lease if leased else None
        )

    def _leases(self, entries: Entries) -> list[Lease]:
        leases = (job.lease for job in entries.jobs.values())
        return [lease for lease in leases if lease and lease.run == self._run]

    def _set_leases(self, until: datetime) -> None:
        def edit(entries: Entries) -> None:
            for lease in self._leases(entries):
                lease.until = until

        self._edit(edit)

    def _edit(self, edit: Callable[[Entries], object]) -> None:
        edit_record(self._store, KEY, Entries, edit)
        self.refresh()


def arriving_key(name: str) -> str:
    """Where a checked piece waits for the rest of its order."""
    return ARRIVING.key(part=hashlib.sha256(name.encode()).hexdigest()[:32])


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)  # Signal 0 only asks whether the process exists.
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True

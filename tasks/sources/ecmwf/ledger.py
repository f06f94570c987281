"""What is under way with the providers. It is in the store, so any worker can carry on."""

import hashlib
from datetime import datetime, timedelta

from pydantic import BaseModel

from tasks.base import clock
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.objects import Objects
from tasks.sources.ecmwf.orders import Order

KEY = "archive/jobs.json"
ARRIVING = "archive/arriving/"
PUT_OFF_FOR = timedelta(7)
FORGOTTEN_AFTER = timedelta(45)


class Job(BaseModel):
    # None from just before the submission until the provider has acknowledged it.
    id: str | None
    submitted_at: datetime


class Entries(Record):
    """Each by the name of its order."""

    jobs: dict[str, Job] = {}
    too_large: dict[str, datetime] = {}
    # Not there, or still preliminary, when last asked for.
    put_off: dict[str, datetime] = {}


class Ledger:
    def __init__(self, store: Objects) -> None:
        self._store = store
        self.refresh()

    def refresh(self) -> None:
        self._entries = read_record(self._store, KEY, Entries)
        self._arrived = set(self._store.keys(ARRIVING))

    def pieces(self, order: Order) -> list[Order]:
        """The requests that an order takes, given what has been found too large."""

        def split(piece: Order) -> list[Order]:
            if piece.name not in self._entries.too_large:
                return [piece]
            return [part for half in piece.halves() for part in split(half)]

        return [piece for request in order.requests() for piece in split(request)]

    def job(self, piece: Order) -> Job | None:
        return self._entries.jobs.get(piece.name)

    def has_arrived(self, piece: Order) -> bool:
        return arriving_key(piece.name) in self._arrived

    def has_begun(self, order: Order) -> bool:
        return any(self.job(piece) for piece in self.pieces(order))

    def is_put_off(self, order: Order) -> bool:
        asked_at = self._entries.put_off.get(order.name)
        return asked_at is not None and clock.now() < asked_at + PUT_OFF_FOR

    def note_job(self, piece: Order, identifier: str | None) -> None:
        self._set("jobs", piece.name, Job(id=identifier, submitted_at=clock.now()))

    def note_too_large(self, piece: Order) -> None:
        self._set("too_large", piece.name, clock.now())

    def put_off(self, order: Order) -> None:
        self._set("put_off", order.name, clock.now())

    def forget(self, names: list[str]) -> None:
        """Drop these pieces' jobs, and what has arrived of them."""
        for name in names:
            self._store.delete(arriving_key(name))
            self._set("jobs", name, None)

    def forget_old(self) -> None:
        """Jobs that nothing came back for, such as those of a start that was given up."""
        limit = clock.now() - FORGOTTEN_AFTER
        self.forget([name for name, job in self._entries.jobs.items() if job.submitted_at < limit])
        for table in ("too_large", "put_off"):
            for name in [n for n, at in getattr(self._entries, table).items() if at < limit]:
                self._set(table, name, None)

    def _set(self, table: str, name: str, value: object) -> None:
        def edit(entries: Entries) -> None:
            getattr(entries, table).pop(name, None)
            if value is not None:
                getattr(entries, table)[name] = value

        edit_record(self._store, KEY, Entries, edit)
        self.refresh()


def arriving_key(name: str) -> str:
    return ARRIVING + hashlib.sha256(name.encode()).hexdigest()[:32]

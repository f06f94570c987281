"""Fetch one GEFS field by index and byte range, and prove that it is the one asked for."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import eccodes
import numpy as np

from postproc.errors import InputError
from tasks.base.settings.providers import ProviderSettings
from tasks.readers.fields import on_kept_grid
from tasks.readers.grib import MessageReader
from tasks.readers.variables import GEFS_VARIABLES
from tasks.sources.buckets.client import Client, NotInBucket, Unreachable, WrongReply
from tasks.sources.gefs.inventory import (
    Inventory,
    InventoryEntry,
    parse_index,
    step_words,
    walk_messages,
)
from tasks.sources.gefs.layout import FieldId

# Inventories kept in memory: more than the files that are being read at any one time.
REMEMBERED_FILES = 256
# A field on the 0.25-degree grid takes about 1 MB.
MAX_FIELD_BYTES = 10**7
# ecCodes lets other threads run, so each core decodes a field. Its wheels are safe in threads, but
# a system's own build need not be.
_IS_THREAD_SAFE = "ECCODES_THREADS" in eccodes.codes_get_features(eccodes.CODES_FEATURES_ENABLED)
_decoding = threading.Semaphore((os.cpu_count() or 1) if _IS_THREAD_SAFE else 1)


@dataclass(frozen=True)
class FetchedField:
    values: np.ndarray  # on the variable's kept grid, in its unit
    process: int  # GRIB's generating process, which changes with the model's version


@dataclass(frozen=True)
class Missing:
    reason: str


class _NotListed(Exception):
    """The file is sound, and does not hold the field."""


class _SharedInventory:
    """The threads that want one file's inventory wait for a single request."""

    def __init__(self, read: Callable[[], Inventory]) -> None:
        self._read, self._lock = read, threading.Lock()
        self._outcome: Inventory | NotInBucket | WrongReply | None = None

    def get(self) -> Inventory:
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = self._read()
                except (NotInBucket, WrongReply) as fault:
                    self._outcome = fault
        if isinstance(self._outcome, Exception):
            raise type(self._outcome)(*self._outcome.args)
        return self._outcome


class FieldFetcher:
    def __init__(self, client: Client, providers: ProviderSettings, *, walk: bool = True) -> None:
        """`walk` allows reading a file's messages one by one, which can take minutes."""
        self.client, self._providers, self._walk = client, providers, walk
        self._readers = {name: MessageReader(variable) for name, variable in GEFS_VARIABLES.items()}
        self._lock = threading.Lock()
        self._shared = lru_cache(REMEMBERED_FILES)(
            lambda read, *arguments: _SharedInventory(partial(read, client, *arguments))
        )

    def fetch(self, wanted: FieldId) -> FetchedField | Missing:
        """Try each mirror by its index, and then each whose index misled by walking its file.

        Raises:
            Unreachable: If no mirror has the field and the first, which keeps all, is down.
        """
        urls = wanted.urls(self._providers)
        attempts = [(_read_index, url) for url in urls]
        reasons, outage = [], None
        for read, url in attempts:
            try:
                return self._field(wanted, url, self._entry(wanted, read, url))
            except Unreachable as fault:
                outage = fault if url == urls[0] else outage
            except _NotListed as fault:
                reasons.append(str(fault))
            except (NotInBucket, WrongReply) as fault:
                reasons.append(str(fault))
                may_hold_it = url == urls[0] or type(fault) is WrongReply
                if self._walk and read is _read_index and may_hold_it:
                    attempts.append((walk_messages, url))
        if outage:
            raise outage
        return Missing(reasons[0])

    def is_listed(self, wanted: FieldId) -> bool:
        """Whether any mirror's index has the field yet. It raises as `fetch` does."""
        urls, outage = wanted.urls(self._providers), None
        for url in urls:
            try:
                return bool(self._entry(wanted, _read_index, url))
            except Unreachable as fault:
                outage = fault if url == urls[0] else outage
            except (NotInBucket, WrongReply, _NotListed):
                continue
        if outage:
            raise outage
        return False

    def _entry(self, wanted: FieldId, read: Callable[..., Inventory], url: str) -> InventoryEntry:
        quantity, step = GEFS_VARIABLES[wanted.variable].gefs_words, step_words(24 * wanted.lead)
        with self._lock:
            shared = self._shared(read, url, *quantity)
        if (entry := shared.get().get(step)) is None:
            raise _NotListed(f"its file lacks {':'.join(quantity)}:{step}")
        if entry.start != f"{wanted.start:%Y%m%d}00":
            raise _NotListed(f"its file is misfiled: it holds the run of {entry.start}")
        return entry

    def _field(self, wanted: FieldId, url: str, entry: InventoryEntry) -> FetchedField:
        limit = entry.first + MAX_FIELD_BYTES
        content = self.client.get_range(url, entry.first, min(entry.stop or limit, limit)).content
        try:
            with _decoding:
                return self._decoded(wanted, content)
        except InputError as fault:
            # The remedy is for the owner of a file, and does not apply to a download.
            raise WrongReply(fault.cause) from None

    def _decoded(self, wanted: FieldId, content: bytes) -> FetchedField:
        slab = self._readers[wanted.variable].read(content)
        label = slab.labels[0]
        found = label["start"], label["member"], label["lead_hours"]
        if found != (np.datetime64(wanted.start), wanted.member, 24 * wanted.lead):
            start = np.datetime_as_string(found[0], unit="h")
            raise WrongReply(f"its message is of {start}, member {found[1]}, +{found[2]} h")
        if np.isnan(slab.values).any():
            raise WrongReply("it has missing values")
        values, _ = on_kept_grid(GEFS_VARIABLES[wanted.variable], slab)
        return FetchedField(values[0], int(label["process"]))


def _read_index(client: Client, url: str, name: str, level: str) -> Inventory:
    return parse_index(client.get(f"{url}.idx"), name, level)

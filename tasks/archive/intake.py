"""The way into the archive. Files are examined whole, and only then is anything written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import InputError
from tasks.archive.analyses import ExaminedAnalysis
from tasks.archive.catalogue import (
    DELIVERIES,
    KEY,
    Catalogue,
    Delivery,
    list_deliveries,
    read_catalogue,
)
from tasks.archive.drivers import ExaminedDriver
from tasks.archive.ensembles import ExaminedEnsemble
from tasks.archive.local_paths import as_one_file, file_digest, file_signature
from tasks.base.store.formats import edit_record
from tasks.base.store.objects import Objects

Examined = ExaminedAnalysis | ExaminedEnsemble | ExaminedDriver


class Intake:
    """Files that have been examined, and wait to enter the archive together."""

    def __init__(self, store: Objects, scratch: Path) -> None:
        self.scratch = scratch
        self.catalogue = read_catalogue(store)
        self._store = store
        self._newest = self.catalogue.newest()
        self._waiting: list[tuple[Path, Delivery, Examined]] = []
        self._amendments: list[Callable[[Catalogue], bool]] = []

    def amend(self, edit: Callable[[Catalogue], bool]) -> None:
        """Change entries that the catalogue has already. `edit` returns whether it changed any."""
        if edit(self.catalogue):
            self._newest = self.catalogue.newest()
            self._amendments.append(edit)

    def examine(self, path: Path, delivery: Delivery, *, again: bool = False) -> Examined | None:
        """Read a file to its end and queue it. None means that the archive has it already.

        The file must stay where it is until the intake ends.
        """
        known = self._newest.get(delivery.slot)
        if known and (again or not known.labelled_as(delivery)):
            known = None
        try:
            delivery.signature = file_signature(path)
            if known and delivery.source == "files" and known.signature == delivery.signature:
                return None
            delivery.sha256 = file_digest(path)
        except OSError as error:
            raise InputError(
                f"{path} cannot be read: {error.strerror}", "Check the path."
            ) from None
        if known and known.sha256 == delivery.sha256 and not self._is_lost(known):
            if not delivery.driver or known.name == delivery.name:
                return None
            # A driver's file has moved, unchanged. List it under its new path, so that it is
            # recognised if it goes missing from there.
            delivery.fetched_at = known.fetched_at
        examined: Examined
        if delivery.kind == "analysis":
            examined = ExaminedAnalysis(path, delivery, self.scratch)
        elif delivery.kind == "driver":
            examined = ExaminedDriver(path, delivery, known)
        else:
            examined = ExaminedEnsemble(path, delivery)
        self._waiting.append((path, delivery, examined))
        return examined

    def _is_lost(self, delivery: Delivery) -> bool:
        return delivery.is_kept and delivery.key not in self._kept_keys

    @cached_property
    def _kept_keys(self) -> set[str]:
        return set(self._store.keys(DELIVERIES))

    def commit(self) -> None:
        """Write all that was examined. The catalogue comes last."""
        for path, delivery, _ in self._waiting:
            if not path.exists() or file_signature(path) != delivery.signature:
                raise InputError(
                    f"{path} changed while it was read", "Try again when it has been written."
                )
        for edit in self._amendments:
            edit_record(self._store, KEY, Catalogue, edit)
        for path, delivery, examined in self._waiting:
            if delivery.is_kept:
                with as_one_file(path) as file:
                    self._store.upload(delivery.key, file)
            examined.admit(self._store)
        if self._waiting:
            list_deliveries(self._store, [delivery for _, delivery, _ in self._waiting])


@contextmanager
def intake(store: Objects) -> Iterator[Intake]:
    """Admit all that is examined within the block, or nothing if the block raises."""
    with TemporaryDirectory(prefix="regimecast-") as scratch:
        arrivals = Intake(store, Path(scratch))
        yield arrivals
        arrivals.commit()

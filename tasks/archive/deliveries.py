"""The bytes of each delivery, which the archive keeps under their hash."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tasks.archive.catalogue import DELIVERIES, Catalogue, Delivery, read_catalogue
from tasks.archive.local_paths import file_digest
from tasks.base.store.objects import Damaged, Objects


@contextmanager
def delivery_file(store: Objects, delivery: Delivery) -> Iterator[Path]:
    """A delivery as a local file, exactly as it came.

    Raises:
        Damaged: If it is lost or has changed, and the user's file is no longer the same either.
    """
    with store.as_file(delivery.key) as path:
        if file_digest(path) == delivery.sha256:
            yield path
        elif copy := local_copy(delivery):
            yield copy
        else:
            raise Damaged.at(delivery.key)


def local_copy(delivery: Delivery) -> Path | None:
    """The user's file that a delivery was read from, if it is still there and unchanged."""
    with suppress(OSError):
        if delivery.source == "files" and file_digest(Path(delivery.name)) == delivery.sha256:
            return Path(delivery.name)
    return None


def lost_deliveries(store: Objects, catalogue: Catalogue) -> list[Delivery]:
    """The deliveries whose bytes should be in the store, and are not."""
    present = set(store.keys(DELIVERIES))
    return [d for d in catalogue.deliveries if d.is_kept and d.key not in present]


def held_deliveries(store: Objects) -> list[Delivery]:
    """The deliveries that need not be fetched again: all in the catalogue but the lost ones."""
    catalogue = read_catalogue(store)
    lost = {delivery.key for delivery in lost_deliveries(store, catalogue)}
    return [delivery for delivery in catalogue.deliveries if delivery.key not in lost]

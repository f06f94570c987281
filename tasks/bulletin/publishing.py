"""Publish a bulletin. Creating `bulletin.json` decides it; the pointers can be redone later."""

from datetime import date

from postproc.arrays import Arrays
from postproc.errors import ServiceError
from tasks.bulletin.published import LATEST, ROOT, bulletin_key, edit_index, members_key
from tasks.bulletin.schema import Bulletin, BulletinIndex, Listing
from tasks.store.formats import encode_arrays
from tasks.store.objects import Objects


def publish(store: Objects, bulletin: Bulletin, members: Arrays | None) -> bool:
    """False means that the start had a bulletin already, which stands."""
    content = bulletin.encode()
    if members is not None:
        store.write(members_key(bulletin.start, content), encode_arrays(members, compress=True))
    created = store.create(bulletin_key(bulletin.start), content)
    point_to(store, bulletin.start)
    return created


def point_to(store: Objects, start: date) -> Bulletin:
    """List a published bulletin, and make it the latest unless a newer start is."""
    key = bulletin_key(start)
    if (content := store.read(key)) is None:
        raise ServiceError(f"{store.location(key)} is missing. Issue that start again.")
    bulletin = Bulletin.decode(content, key)

    def add(index: BulletinIndex) -> None:
        if all(listing.start != start for listing in index.bulletins):
            index.bulletins.append(
                Listing(
                    start=start,
                    issued_at=bulletin.issued_at,
                    kind=bulletin.kind,
                    degraded=bool(bulletin.degraded),
                    release=bulletin.provenance.release,
                    index_definition=bulletin.provenance.index_definition,
                    bulletin=key.removeprefix(f"{ROOT}/"),
                )
            )

    def newer(latest: bytes | None) -> bytes | None:
        return content if latest is None or Bulletin.decode(latest, LATEST).start < start else None

    edit_index(store, add)
    store.update(LATEST, newer)
    return bulletin

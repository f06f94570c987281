"""Publish a bulletin. Creating `bulletin.json` decides it; the pointers can be redone later."""

import json
from datetime import date

from postproc.arrays import Arrays
from postproc.errors import ServiceError
from tasks.base.store.formats import encode_arrays
from tasks.base.store.objects import Objects
from tasks.bulletin.published import (
    LATEST,
    ROOT,
    bulletin_key,
    edit_index,
    members_key,
    read_withdrawal,
)
from tasks.bulletin.schema import Bulletin, BulletinIndex, Listing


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
    notice = read_withdrawal(store, start)
    copy = _marked_withdrawn(content, notice.reason) if notice else content

    def add(index: BulletinIndex) -> None:
        listing = next((listing for listing in index.bulletins if listing.start == start), None)
        if listing is None:
            index.bulletins.append(listing := _listing(bulletin))
        if notice:
            listing.withdrawn = notice.reason

    def newer(latest: bytes | None) -> bytes | None:
        shown = date.min if latest is None else Bulletin.decode(latest, LATEST).start
        # A run that read no notice must not undo a withdrawal made since.
        return copy if shown < start or (shown == start and notice) else None

    edit_index(store, add)
    store.update(LATEST, newer)
    return bulletin


def _listing(bulletin: Bulletin) -> Listing:
    return Listing(
        start=bulletin.start,
        issued_at=bulletin.issued_at,
        kind=bulletin.kind,
        degraded=bool(bulletin.degraded),
        release=bulletin.provenance.release,
        index_definition=bulletin.provenance.index_definition,
        bulletin=bulletin_key(bulletin.start).removeprefix(f"{ROOT}/"),
    )


def _marked_withdrawn(content: bytes, reason: str) -> bytes:
    """The reason goes into `degraded` too, for programs that look at nothing else."""
    values = json.loads(content)
    marks = {"withdrawn": reason, "degraded": [f"Withdrawn: {reason}", *values["degraded"]]}
    return json.dumps(values | marks, ensure_ascii=False, separators=(",", ":")).encode()

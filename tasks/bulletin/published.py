"""Where published things are, and reading them back."""

import hashlib
from collections.abc import Callable
from datetime import date, datetime

from postproc.arrays import Arrays
from tasks.base.store.formats import read_arrays
from tasks.base.store.objects import Objects
from tasks.bulletin.parts import Document
from tasks.bulletin.schema import Bulletin, BulletinIndex, Verification

ROOT = "public/v1"
INDEX = f"{ROOT}/index.json"
LATEST = f"{ROOT}/latest.json"
FRONT_PAGE = "public/index.html"


class Withdrawal(Document):
    """`withdrawal.json`, beside a bulletin that should not be used."""

    start: date
    withdrawn_at: datetime
    reason: str
    corrected_at: datetime | None = None
    """When the reason was last corrected."""


def bulletin_key(start: date, name: str = "bulletin.json") -> str:
    return f"{ROOT}/bulletins/{start}/{name}"


def members_key(start: date, bulletin: bytes) -> str:
    """Named for the bulletin's bytes, so a worker that loses a race cannot supply its members."""
    return f"members/{start}-{hashlib.sha256(bulletin).hexdigest()[:16]}.npz"


def read_bulletin(store: Objects, start: date) -> Bulletin | None:
    content = store.read(key := bulletin_key(start))
    return None if content is None else Bulletin.decode(content, key)


def read_members(store: Objects, start: date) -> Arrays | None:
    """The `method` whose members they are, and their `index` by member, lead from 0 and regime."""
    content = store.read(bulletin_key(start))
    return None if content is None else read_arrays(store, members_key(start, content))


def read_verification(store: Objects, start: date) -> Verification | None:
    content = store.read(key := bulletin_key(start, "verification.json"))
    return None if content is None else Verification.decode(content, key)


def read_withdrawal(store: Objects, start: date) -> Withdrawal | None:
    content = store.read(key := bulletin_key(start, "withdrawal.json"))
    return None if content is None else Withdrawal.decode(content, key)


def read_index(store: Objects) -> BulletinIndex:
    return _index(store.read(INDEX))


def edit_index(store: Objects, edit: Callable[[BulletinIndex], object]) -> None:
    def change(content: bytes | None) -> bytes:
        index = _index(content)
        edit(index)
        index.bulletins.sort(key=lambda listing: listing.start, reverse=True)
        return index.encode()

    store.update(INDEX, change)


def _index(content: bytes | None) -> BulletinIndex:
    return BulletinIndex() if content is None else BulletinIndex.decode(content, INDEX)

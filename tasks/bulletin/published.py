"""Where published things are, and reading them back."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime

import xarray as xr

from postproc.arrays import Arrays
from tasks.base.store import kinds
from tasks.base.store.formats import read_arrays, undamaged
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.parts import Document
from tasks.bulletin.schema import Bulletin, BulletinIndex, Listing, Verification
from tasks.bulletin.views import VIEWS

INDEX, LATEST = kinds.INDEX.key(), kinds.LATEST.key()
ROOT = kinds.INDEX.folder().removesuffix("/")
FRONT_PAGE = kinds.SITE_FILE.key(path="index.html")


class Withdrawal(Document):
    """`withdrawal.json`, beside a bulletin that should not be used."""

    start: date
    withdrawn_at: datetime
    reason: str
    corrected_at: datetime | None = None
    """When the reason was last corrected."""


def bulletin_key(start: date, name: str = kinds.BULLETIN.file_name) -> str:
    """The key of a bulletin, or of a file beside it."""
    return kinds.BULLETIN.folder(start=start) + name


def members_key(start: date, bulletin: bytes, kind: kinds.Kind = kinds.MEMBERS) -> str:
    """Named for the bulletin's bytes, so a worker that loses a race cannot supply its members."""
    return kind.key(start=start, bulletin=hashlib.sha256(bulletin).hexdigest()[:16])


def read_bulletin(store: Objects, start: date) -> Bulletin | None:
    content = store.read(key := bulletin_key(start))
    return None if content is None else Bulletin.decode(content, key)


def require_bulletin(store: Objects, start: date) -> Bulletin:
    """A bulletin that is known to have been published."""
    if (bulletin := read_bulletin(store, start)) is None:
        raise store.missing(bulletin_key(start))
    return bulletin


def published_starts(store: Objects) -> set[date]:
    """The starts that have a `bulletin.json`, whether or not the index lists them."""
    found = map(kinds.BULLETIN.fields, store.keys(kinds.BULLETIN.folder()))
    return {date.fromisoformat(fields["start"]) for fields in found if fields}


def read_members(store: Objects, start: date) -> Arrays | None:
    """The `method` whose members they are, and their `index` by member, lead from 0 and regime."""
    content = store.read(bulletin_key(start))
    return None if content is None else read_arrays(store, members_key(start, content))


def read_trajectories(store: Objects, start: date) -> xr.Dataset | None:
    """`index` by member, lead and regime, and its mean in today's `climatology`."""
    content = store.read(key := kinds.TRAJECTORIES.key(start=start))
    with undamaged(key):
        return None if content is None else xr.load_dataset(content, engine="scipy")


def read_series_paths(store: Objects, start: date) -> xr.DataArray | None:
    """The impact series by member, lead and series, with each one's `unit`."""
    content = store.read(key := kinds.SERIES_PATHS.key(start=start))
    with undamaged(key):
        return None if content is None else xr.load_dataset(content, engine="scipy")["value"]


def read_verification(store: Objects, start: date) -> Verification | None:
    content = store.read(key := kinds.VERIFICATION.key(start=start))
    return None if content is None else Verification.decode(content, key)


def read_withdrawal(store: Objects, start: date) -> Withdrawal | None:
    content = store.read(key := kinds.WITHDRAWAL.key(start=start))
    return None if content is None else Withdrawal.decode(content, key)


def read_index(store: Objects) -> BulletinIndex:
    """The list of bulletins. If it is lost or damaged, it is worked out from the bulletins."""
    return _index(store, store.read(INDEX))


def edit_index(store: Objects, edit: Callable[[BulletinIndex], object]) -> None:
    def change(content: bytes | None) -> bytes:
        index = _index(store, content)
        edit(index)
        index.bulletins.sort(key=lambda listing: listing.start, reverse=True)
        return index.encode()

    store.update(INDEX, change)


def listing_of(store: Objects, bulletin: Bulletin) -> Listing:
    """A bulletin's entry in the index, with any verification and withdrawal beside it."""
    listing = Listing(
        start=bulletin.start,
        issued_at=bulletin.issued_at,
        kind=bulletin.kind,
        degraded=bool(bulletin.degraded),
        release=bulletin.provenance.release,
        index_definition=bulletin.provenance.index_definition,
        bulletin=bulletin_key(bulletin.start).removeprefix(f"{ROOT}/"),
        has_trajectories=bulletin.trajectories is not None,
    )
    with suppress(Damaged):
        if verification := read_verification(store, bulletin.start):
            note_verification(listing, verification)
    try:
        notice = read_withdrawal(store, bulletin.start)
        listing.withdrawn = notice.reason if notice else None
    except Damaged:
        listing.withdrawn = "The reason has been lost."
    return listing


def note_verification(listing: Listing, verification: Verification) -> None:
    """Make a listing agree with its start's verification."""
    weeks, impacts = verification.weeks, verification.impacts
    listing.verified_weeks = [week.week for week in weeks]
    listing.final_weeks = [week.week for week in weeks if not week.preliminary]
    final_days = (day.day for day in verification.observed if not day.preliminary)
    listing.final_through = max(final_days, default=None)
    listing.verified_impacts = sorted({outcome.name for outcome in impacts})
    listing.verified_impact_periods = len(verification.impact_periods)
    listing.verified_events = len(verification.events)
    outcomes = (outcome for view in VIEWS for outcome in view.entries(verification).values())
    revisions = [listing.revised_at, *(outcome.revised_at for outcome in outcomes)]
    listing.revised_at = max(filter(None, revisions), default=None)


def _index(store: Objects, content: bytes | None) -> BulletinIndex:
    with suppress(Damaged):
        if content is not None:
            return BulletinIndex.decode(content, INDEX)
    index = BulletinIndex()
    for start in sorted(published_starts(store), reverse=True):
        # `doctor` names a damaged bulletin. It must not cost readers the others.
        with suppress(Damaged):
            index.bulletins.append(listing_of(store, require_bulletin(store, start)))
    return index

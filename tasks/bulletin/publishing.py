"""Publish a bulletin. Creating `bulletin.json` decides it; the pointers can be redone later."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import xarray as xr

from postproc.arrays import Arrays
from postproc.trajectories.paths import Trajectories
from tasks.base.store import kinds
from tasks.base.store.formats import encode_arrays
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.published import (
    LATEST,
    bulletin_key,
    edit_index,
    listing_of,
    members_key,
    read_index,
    read_withdrawal,
    require_bulletin,
)
from tasks.bulletin.schema import Bulletin, BulletinIndex
from tasks.bulletin.trajectory_file import (
    discard_staged,
    encode_series,
    encode_trajectories,
    publish_staged,
    staging_key,
)


@dataclass(frozen=True, eq=False)
class Members:
    """The paths that are stored beside a bulletin."""

    raw: Arrays | None  # as `read_members` gives them
    calibrated: Trajectories | None
    series: xr.DataArray | None = None  # as `label_series` gives them


def publish(store: Objects, bulletin: Bulletin, members: Members | None) -> bool:
    """False means that the start had a bulletin already, which stands."""
    if any(listing.start == bulletin.start for listing in read_index(store).bulletins):
        # Readers have seen that one. Even if it is lost, another must not take its place.
        point_to(store, bulletin.start)
        return False
    content = bulletin.encode()
    files = {}
    if members and members.raw:
        store.write(members_key(bulletin.start, content), encode_arrays(members.raw, compress=True))
    if members and members.calibrated:
        files[kinds.TRAJECTORIES] = encode_trajectories(bulletin, members.calibrated)
    if members and members.series is not None:
        files[kinds.SERIES_PATHS] = encode_series(bulletin, members.series)
    for kind, file in files.items():
        store.write(staging_key(bulletin.start, content, kind), file)
    created = store.create(bulletin_key(bulletin.start), content)
    point_to(store, bulletin.start)
    if not created:
        for kind in files:
            discard_staged(store, staging_key(bulletin.start, content, kind))
    return created


def point_to(store: Objects, start: date) -> Bulletin:
    """List a published bulletin and return it. It becomes the latest unless a newer start is."""
    bulletin, notice = require_bulletin(store, start), read_withdrawal(store, start)
    listed = {start}

    def add(index: BulletinIndex) -> None:
        listed.update(listing.start for listing in index.bulletins)
        listing = next((listing for listing in index.bulletins if listing.start == start), None)
        if listing is None:
            index.bulletins.append(listing := listing_of(store, bulletin))
        if notice:
            listing.withdrawn = notice.reason

    def newest(latest: bytes | None) -> bytes | None:
        with suppress(Damaged):
            if latest is not None:
                shown = Bulletin.decode(latest, LATEST).start
                # A run that read no notice must not undo a withdrawal made since.
                outdated = shown < start or (shown == start and notice)
                return _latest_copy(store, start) if outdated else None
        return _latest_copy(store, max(listed))

    publish_staged(store, start)
    edit_index(store, add)
    store.update(LATEST, newest)
    return bulletin


def _latest_copy(store: Objects, start: date) -> bytes:
    if (content := store.read(key := bulletin_key(start))) is None:
        raise store.missing(key)
    Bulletin.decode(content, key)
    notice = read_withdrawal(store, start)
    return _marked_withdrawn(content, notice.reason) if notice else content


def _marked_withdrawn(content: bytes, reason: str) -> bytes:
    """The reason goes into `degraded` too, for programs that look at nothing else."""
    values = json.loads(content)
    marks = {"withdrawn": reason, "degraded": [f"Withdrawn: {reason}", *values["degraded"]]}
    return json.dumps(values | marks, ensure_ascii=False, separators=(",", ":")).encode()

"""Rebuild the published objects that repeat what others hold."""

import logging
from contextlib import suppress
from datetime import date

from tasks.base import clock
from tasks.base.store.kinds import WITHDRAWAL
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.published import (
    LATEST,
    Withdrawal,
    bulletin_key,
    published_starts,
    read_bulletin,
    read_index,
    read_withdrawal,
)
from tasks.bulletin.publishing import point_to
from tasks.bulletin.schema import Bulletin, Listing

log = logging.getLogger(__name__)


def repair_published(store: Objects) -> list[str]:
    """Rebuild the index, `latest.json`, withdrawal notices and the newest bulletin, where needed.

    Returns:
        A message for each bulletin that is lost, with its remedy.
    """
    listings = read_index(store).bulletins
    if listings and not listings[0].withdrawn:
        _restore_from_latest(store, listings[0].start)
    for listing in listings:
        _restore_notice(store, listing)

    listed, present = {listing.start for listing in listings}, published_starts(store)
    faults = [str(store.missing(bulletin_key(start))) for start in sorted(listed - present)]
    for start in sorted({*(present - listed), *sorted(present)[-1:]}):
        try:
            point_to(store, start)
        except Damaged as fault:
            faults.append(str(fault))
    return faults


def _restore_from_latest(store: Objects, start: date) -> None:
    """Unless it is withdrawn, the newest bulletin has a byte-for-byte copy in `latest.json`."""
    with suppress(Damaged):
        if read_bulletin(store, start):
            return
    with suppress(Damaged):
        if (copy := store.read(LATEST)) and Bulletin.decode(copy, LATEST).start == start:
            log.warning("Restoring %s from %s", bulletin_key(start), LATEST)
            store.write(bulletin_key(start), copy)


def _restore_notice(store: Objects, listing: Listing) -> None:
    """The index keeps a withdrawal's reason but not its time, so the notice is dated now."""
    with suppress(Damaged):
        if not listing.withdrawn or read_withdrawal(store, listing.start):
            return
    key, now = WITHDRAWAL.key(start=listing.start), clock.now().replace(microsecond=0)
    log.warning("Restoring %s from the index", key)
    notice = Withdrawal(start=listing.start, withdrawn_at=now, reason=str(listing.withdrawn))
    store.write(key, notice.encode())

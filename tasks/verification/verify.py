"""Back-fill what happened, under each bulletin's own index definition."""

import logging
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from postproc.names import WEEKS
from postproc.trajectories.paths import LAST_LEAD
from tasks.base.settings import Settings
from tasks.base.store import kinds
from tasks.base.store.formats import Record, read_record
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.published import (
    edit_index,
    note_verification,
    read_index,
    read_verification,
    require_bulletin,
)
from tasks.bulletin.schema import BulletinIndex, Listing, Verification
from tasks.verification.observations import Observations
from tasks.verification.observed import publish_observed
from tasks.verification.revision import revised

# ERA5 appears five days after the fact. Local files are held to the same.
ANALYSIS_LAG = timedelta(5)
LEDGER = kinds.VERIFIED.key()

log = logging.getLogger(__name__)


class Ledger(Record):
    """It saves reading the bulletins whose observations are as they were."""

    digests: dict[date, str] = {}  # by start, of what it was last verified with
    last_day: date = date.min  # of the data that they were made from


class Verified(NamedTuple):
    starts: list[date]  # those whose verification is new or revised
    warnings: list[str]


def verify(settings: Settings, store: Objects, last_day: date, *, recheck: bool = True) -> Verified:
    """Verify all that the data up to `last_day` allow, and correct what they now contradict.

    It also brings `observed.csv` up to date.

    Args:
        recheck: Also look for lost verifications, which takes a read each, and under index
            definitions whose outcomes are all final, which takes a pass over the analyses each.

    Raises:
        Damaged: If a bulletin or an index definition is lost, once all the others are verified.
    """
    observations = Observations(settings, store, last_day)
    ledger, listings = read_record(store, LEDGER, Ledger), read_index(store).bulletins
    in_use = {b.index_definition for b in listings if recheck or not _is_final(b)}
    digests, changed = dict(ledger.digests), {}
    faults: list[str] = []
    for listing in (b for b in listings if b.start < last_day and b.index_definition in in_use):
        is_lost = recheck and bool(listing.verified_weeks) and not _is_as_listed(store, listing)
        try:
            is_due = is_lost or digests.get(listing.start) != observations.digest(listing)
            if is_due and (listing.verified_weeks or observations.has_a_week(listing)):
                if verification := _update(store, listing, observations):
                    changed[listing.start] = verification
                    note_verification(listing, verification)
                digests[listing.start] = observations.digest(listing)
        except Damaged as fault:
            # Outcomes that are final stand without their bulletin.
            is_needed = is_lost or not _is_final(listing)
            (faults if is_needed else observations.warnings).append(str(fault))

    def mark(index: BulletinIndex) -> None:
        for listing in (listing for listing in index.bulletins if listing.start in changed):
            note_verification(listing, changed[listing.start])

    if changed:
        edit_index(store, mark)
    # A look back, as of an earlier day, that finds nothing new leaves the store as it is.
    if digests != ledger.digests and (changed or last_day >= ledger.last_day):
        store.write(LEDGER, Ledger(digests=digests, last_day=last_day).encode())
    try:
        if listings:
            analysis_until = partial(observations.analysis, listings[0].index_definition)
            publish_observed(store, analysis_until, last_day)
    except Damaged as fault:
        faults.append(str(fault))
    if faults:
        raise Damaged(" ".join(dict.fromkeys(faults)))
    return Verified(sorted(changed), list(dict.fromkeys(observations.warnings)))


def _is_final(listing: Listing) -> bool:
    last_day = listing.start + timedelta(LAST_LEAD) if listing.has_trajectories else None
    return len(listing.final_weeks) == len(WEEKS) and listing.final_through == last_day


def _is_as_listed(store: Objects, listing: Listing) -> bool:
    with suppress(Damaged):
        if verification := read_verification(store, listing.start):
            return _listed(listing, verification) == listing
    return False


def _listed(listing: Listing, verification: Verification) -> Listing:
    note_verification(copy := listing.model_copy(), verification)
    return copy


def _update(store: Objects, listing: Listing, observations: Observations) -> Verification | None:
    """The start's verification, or None if both it and its listing were right already."""
    bulletin = require_bulletin(store, listing.start)
    observed = observations.after(bulletin)
    key = kinds.VERIFICATION.key(start=listing.start)
    news = None

    def change(content: bytes | None) -> bytes | None:
        nonlocal news
        before = None
        with suppress(Damaged):
            before = Verification.decode(content, key) if content else None
        after = revised(before, bulletin, observed)
        is_same = before is not None and before.model_dump() == after.model_dump()
        is_news = bool(after.weeks) and not (is_same and _listed(listing, after) == listing)
        news = after if is_news else None
        return after.encode() if is_news and not is_same else None

    store.update(key, change)
    if news and _listed(listing, news).revised_at != listing.revised_at:
        log.warning("Outcomes of %s are revised: their data changed.", listing.start)
    return news

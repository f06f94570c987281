"""All that is published about one start, and what the site remembers of it."""

import hashlib
from dataclasses import dataclass
from datetime import date, datetime

from pydantic import BaseModel

from postproc.arrays import Arrays
from postproc.names import MAIN_WEEK
from tasks.base.store.formats import Record
from tasks.base.store.objects import Objects
from tasks.bulletin import published
from tasks.bulletin.parts import Regime
from tasks.bulletin.schema import (
    Bulletin,
    ImpactOutcome,
    Listing,
    Outlook,
    Verification,
    VerifiedWeek,
)


class Entry(BaseModel):
    """Enough for the archive and the feed, so that they need not read every bulletin."""

    # Of the listing that its files and page show; None while any of them has failed.
    digest: str | None
    has_page: bool
    first_day: date
    last_day: date
    outlook: Outlook
    active_days: dict[Regime, int] | None
    updated_at: datetime


class Ledger(Record):
    entries: dict[date, Entry] = {}
    guides: dict[str, str] = {}  # by index definition: the title and version that drew it


@dataclass(frozen=True)
class Issue:
    listing: Listing
    bulletin: Bulletin
    verification: Verification | None
    members: Arrays | None
    withdrawal: published.Withdrawal | None

    @classmethod
    def read(cls, store: Objects, listing: Listing) -> "Issue":
        start = listing.start
        if (bulletin := published.read_bulletin(store, start)) is None:
            raise store.missing(published.bulletin_key(start))
        return cls(
            listing,
            bulletin,
            published.read_verification(store, start),
            published.read_members(store, start),
            published.read_withdrawal(store, start) if listing.withdrawn else None,
        )

    @property
    def verified(self) -> dict[int, VerifiedWeek]:
        return {week.week: week for week in self.verification.weeks} if self.verification else {}

    @property
    def outcomes(self) -> dict[str, ImpactOutcome]:
        return {o.name: o for o in self.verification.impacts} if self.verification else {}

    def active_days(self, week: int = MAIN_WEEK) -> dict[Regime, int] | None:
        """The regimes that were active, the longest first; None until the week is verified."""
        if week not in self.verified:
            return None
        shares = self.verified[week].observed.share_active
        ranked = sorted(shares, key=lambda regime: -shares[regime])
        return {regime: round(7 * shares[regime]) for regime in ranked if shares[regime] > 0}

    def entry(self, *, complete: bool, has_page: bool) -> Entry:
        week = self.bulletin.week()
        return Entry(
            digest=digest(self.listing) if complete else None,
            has_page=has_page,
            first_day=week.first_day,
            last_day=week.last_day,
            outlook=self.bulletin.outlook,
            active_days=self.active_days(),
            updated_at=self.withdrawal.withdrawn_at if self.withdrawal else self.bulletin.issued_at,
        )


def digest(listing: Listing) -> str:
    return hashlib.sha256(listing.model_dump_json().encode()).hexdigest()[:16]

"""What the site remembers of its drawing, so that a cycle need not read every bulletin."""

import hashlib
from datetime import date, datetime
from importlib.metadata import version

from pydantic import BaseModel

from tasks.base.store import kinds
from tasks.base.store.derived import digest
from tasks.base.store.formats import Record
from tasks.bulletin.parts import Regime
from tasks.bulletin.schema import Listing, Outlook
from tasks.site.editions import Edition, Neighbours
from tasks.verification.leans import LeanOutcome
from tasks.verification.start_scores import StartScores

RECORD = kinds.DRAWN.key()
VERSION = version("regimecast")


class Entry(BaseModel):
    """What the archive, the feed and the scorecard need of one bulletin."""

    # Of the listings that its files and page were drawn from; None while any of them has failed.
    digest: str | None = None
    has_page: bool = False
    first_day: date
    last_day: date
    outlook: Outlook
    active_days: dict[Regime, int] | None
    lean: LeanOutcome | None
    scores: StartScores = StartScores()
    updated_at: datetime

    @classmethod
    def of(cls, edition: Edition) -> "Entry":
        week, notice = edition.bulletin.week(), edition.withdrawal
        withdrawn_at = notice and (notice.corrected_at or notice.withdrawn_at)
        return cls(
            first_day=week.first_day,
            last_day=week.last_day,
            outlook=edition.bulletin.outlook,
            active_days=edition.active_days(),
            lean=edition.lean,
            scores=StartScores.of(edition.bulletin, edition.verification),
            updated_at=withdrawn_at or edition.bulletin.issued_at,
        )


class SiteRecord(Record):
    entries: dict[date, Entry] = {}
    guides: dict[str, str] = {}  # by index definition: the title and version that drew it
    files: dict[str, str] = {}  # by key: the checksum of what was drawn there

    def has_page(self, start: date) -> bool:
        return start in self.entries and self.entries[start].has_page

    def matches(self, key: str, content: bytes | None) -> bool:
        """Whether this is the content that was last drawn at the key."""
        return content is not None and self.files.get(key) == checksum(content)

    def forget_lost_files(self, present: set[str]) -> None:
        """Mark each bulletin and guide that has lost a file as yet to be drawn."""
        for key in set(self.files) - present:
            del self.files[key]
            self.guides = {name: look for name, look in self.guides.items() if name not in key}
            for start, entry in self.entries.items():
                if str(start) in key:
                    entry.digest = None


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def page_digest(listing: Listing, neighbours: Neighbours) -> str:
    """It changes whenever the bulletin's page must be drawn again."""
    others = [(str(other.start), other.withdrawn is None) for other in neighbours.all()]
    return digest(VERSION, listing.model_dump_json(), str(others))

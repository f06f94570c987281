"""The list of releases, and which of them serves a start."""

from datetime import date, datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from postproc.cases.delays import ANALYSIS_DELAY
from postproc.errors import InputError
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.kinds import RELEASES
from tasks.base.store.objects import Objects

KEY = RELEASES.key()


class ReleaseEntry(BaseModel):
    """One release in the list, and whether it is in use."""

    id: str
    cut_off: date
    definition: str
    # What the definition was made from, and the last day that it saw.
    patterns: str
    definition_last_day: date
    analysis_delay: int  # in days
    trained_at: datetime
    status: Literal["promoted", "rejected", "rolled back"]
    reason: str = ""

    @property
    def first_start(self) -> date:
        """The earliest start that it may serve: one whose case knows all that it was trained on."""
        return self.cut_off + timedelta(self.analysis_delay)


class ReleaseIndex(Record):
    """Every release that was trained, in use or not."""

    releases: list[ReleaseEntry] = []  # in the order of training

    def promoted(self, last_day: date = date.max) -> list[ReleaseEntry]:
        """Those in use that saw nothing after a day; the one to use comes last."""
        usable = (r for r in self.releases if r.status == "promoted" and r.cut_off <= last_day)
        return sorted(usable, key=lambda release: release.cut_off)

    def current(self) -> ReleaseEntry:
        if not (promoted := self.promoted()):
            raise InputError("The store has no release yet", "Run `regimecast train`.")
        return promoted[-1]

    def able_to_serve(self, start: date) -> list[ReleaseEntry]:
        """Those in use that saw nothing unknown at a start's issue time; the one to use is last."""
        return [release for release in self.promoted() if release.first_start <= start]

    def serving(self, start: date) -> ReleaseEntry:
        if not (promoted := self.able_to_serve(start)):
            delay = self.releases[-1].analysis_delay if self.releases else ANALYSIS_DELAY
            last_day = start - timedelta(delay)
            raise InputError(
                f"The start {start} needs a release trained on nothing after {last_day}, and the "
                "store has none",
                f"Run `regimecast train --until {last_day}`.",
            )
        return promoted[-1]

    def periods(self) -> list[tuple[ReleaseEntry, date, date | None]]:
        """Each release that serves any start, with its first and last; None is open-ended."""
        periods: list[tuple[ReleaseEntry, date, date | None]] = []
        for release in reversed(self.promoted()):
            last = periods[0][1] - timedelta(1) if periods else None
            if last is None or release.first_start <= last:
                periods.insert(0, (release, release.first_start, last))
        return periods


def read_releases(store: Objects) -> ReleaseIndex:
    """The list of releases. It is empty before the first training."""
    return read_record(store, KEY, ReleaseIndex)


def list_release(store: Objects, entry: ReleaseEntry) -> None:
    """Add a release to the list, which is what puts a promoted one in use."""

    def edit(index: ReleaseIndex) -> None:
        # Training the release in use again changes nothing.
        if [r.id for r in index.promoted(entry.cut_off)[-1:]] != [entry.id]:
            index.releases = [r for r in index.releases if r.id != entry.id] + [entry]

    edit_record(store, KEY, ReleaseIndex, edit)


def roll_back(store: Objects, to: str | None = None) -> list[ReleaseEntry]:
    """Undo the last training that was promoted, or make the release `to` the current one.

    Returns:
        The releases that were retired. For `to`, those are all with a later cut-off.
    """
    retired: list[ReleaseEntry] = []

    def edit(index: ReleaseIndex) -> None:
        if to is None:
            in_use = [release for release in index.releases if release.status == "promoted"]
            if len(in_use) < 2:
                raise InputError("There is no earlier release to go back to", "Train another.")
            retired[:] = in_use[-1:]
        elif found := [r for r in index.releases if r.id == to and r.status != "rejected"]:
            found[0].status, found[0].reason = "promoted", ""
            promoted = index.promoted()
            retired[:] = promoted[promoted.index(found[0]) + 1 :]
        else:
            raise InputError(
                f"No release {to!r} was ever promoted", "`regimecast releases list` shows the ids."
            )
        for release in retired:
            release.status, release.reason = "rolled back", f"in favour of {to}" if to else ""

    read_releases(store).current()
    edit_record(store, KEY, ReleaseIndex, edit)
    return retired

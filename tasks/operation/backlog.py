"""What an unattended service still owes. It is read from the store, so no restart loses it."""

from collections.abc import Collection
from datetime import date, timedelta

from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.published import LATEST, read_index
from tasks.bulletin.schema import Bulletin
from tasks.operation.retraining import stored_triggers, training_owed
from tasks.releases.index import read_releases
from tasks.sources.progress import backfill_complete


def work_owed(
    settings: Settings, store: Objects, jobs: Collection[str] = ("issue", "train", "bootstrap")
) -> dict[str, str]:
    """Which of these jobs should run before their next turn, each with the reason."""
    owed = {}
    if "issue" in jobs and issue_owed(settings, store):
        owed["issue"] = "a bulletin is missing"
    if "train" in jobs and (reason := training_owed(settings, store)):
        owed["train"] = reason
    if "bootstrap" in jobs:
        # The triggers know it already, but finding them for this alone would load the analysis.
        if "train" in jobs:
            is_complete = stored_triggers(settings, store).backfill_complete
        else:
            is_complete = backfill_complete(settings, store)
        if not is_complete:
            owed["bootstrap"] = "the archive is incomplete"
    return owed


def needs_quick_archive(settings: Settings, store: Objects) -> bool:
    """Whether the service still lacks what its first release is trained on."""
    return not read_releases(store).releases and not backfill_complete(settings, store, quick=True)


def gaps(settings: Settings, store: Objects, scheduled: date | None = None) -> list[date]:
    """The scheduled starts before the newest that have no bulletin, and should have.

    They are counted from the first bulletin, or from `scheduled` if that is earlier, and go back
    no further than `operation.catch_up_days`.
    """
    schedule, now = settings.schedule, clock.now()
    listed = {listing.start for listing in read_index(store).bulletins}
    newest = schedule.newest_start(now)
    first = max(
        min([scheduled or newest, *listed]),
        now.date() - timedelta(settings.operation.catch_up_days),
    )
    releases = read_releases(store)
    return [
        start
        for start in schedule.starts(first, newest - timedelta(1))
        if start not in listed and releases.able_to_serve(start)
    ]


def issue_owed(settings: Settings, store: Objects) -> bool:
    """Whether the newest start, or one that downtime left out, has no bulletin."""
    newest = settings.schedule.newest_start(clock.now())
    if not read_releases(store).promoted():
        return False
    try:
        latest = store.read(LATEST)
        shown = Bulletin.decode(latest, LATEST).start if latest else date.min
    except Damaged:
        return True
    return shown < newest or bool(gaps(settings, store))

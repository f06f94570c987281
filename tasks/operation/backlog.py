"""What an unattended service still owes. It is read from the store, so no restart loses it."""

from datetime import date, timedelta

from postproc.cases.delays import ANALYSIS_DELAY
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.published import LATEST, read_index
from tasks.bulletin.schema import Bulletin
from tasks.releases.index import read_releases


def gaps(settings: Settings, store: Objects, scheduled: date | None = None) -> list[date]:
    """Unlisted starts since the first bulletin or a run's own start, but for the newest."""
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
        if start not in listed and releases.promoted(start - timedelta(ANALYSIS_DELAY))
    ]


def issue_owed(settings: Settings, store: Objects) -> bool:
    newest = settings.schedule.newest_start(clock.now())
    if not read_releases(store).promoted():
        return False
    try:
        latest = store.read(LATEST)
        shown = Bulletin.decode(latest, LATEST).start if latest else date.min
    except Damaged:
        return True
    return shown < newest or bool(gaps(settings, store))

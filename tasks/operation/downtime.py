"""Tell a service that is just back from downtime from one that is running and behind."""

from datetime import datetime, timedelta

from cronsim import CronSim

from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.formats import Record, read_record
from tasks.base.store.kinds import WATCH
from tasks.base.store.objects import Objects

KEY = WATCH.key()
# A round that is later than this was missed.
LATENESS = timedelta(minutes=30)
# Under an hour, so that the next hourly round counts. Prefect runs several missed ones at once.
TIME_TO_CATCH_UP = timedelta(minutes=45)


class Rounds(Record):
    """When `watch` last ran, and since when it has missed no round."""

    last: datetime | None = None
    unbroken_since: datetime | None = None


def note_round(settings: Settings, store: Objects) -> bool:
    """Record a round of `watch`. Returns whether the service has only just come back."""
    rounds, now = read_record(store, KEY, Rounds), clock.now()
    since = rounds.unbroken_since or now
    if rounds.last and next(CronSim(settings.operation.watch_cron, rounds.last)) + LATENESS < now:
        since = now
    store.write(KEY, Rounds(last=now, unbroken_since=since).encode())
    return now - since < TIME_TO_CATCH_UP

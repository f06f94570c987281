"""How a provider has been answering, and so how much to ask of it."""

from datetime import datetime, timedelta

from tasks.base import clock
from tasks.base.settings import Settings
from tasks.sources.ecmwf.datastore import DataStore
from tasks.sources.ecmwf.faults import Outage
from tasks.sources.ecmwf.mars import Mars
from tasks.sources.ecmwf.orders import SETS_IN_A_REQUEST
from tasks.sources.ecmwf.provider import Provider

# A service that has not answered once is more likely out of reach than briefly down.
TRIES_FOR_SILENT_HOST = 4
LONGEST_PAUSE_SECONDS = 300
FULL_QUEUE_PAUSES = (timedelta(minutes=1), timedelta(minutes=15))


def open_provider(settings: Settings, source: str) -> Provider:
    """The provider of "era5", "ecds" or "mars". It finds its token, and contacts nothing yet."""
    providers = settings.providers
    if source == "mars":
        return Mars(providers.job_hours * 3600)
    if source == "ecds":
        return DataStore("ECDS", providers.ecds_url)
    return DataStore("CDS", providers.cds_url)


class ProviderQueue:
    """A provider's queue, with the pauses and limits that its answers in this run call for."""

    def __init__(self, settings: Settings, source: str) -> None:
        self.provider = open_provider(settings, source)
        self.sets_in_a_request = SETS_IN_A_REQUEST
        self.failed_in_a_row = 0  # orders
        self._limits = settings.providers
        self._room = self._limits.jobs
        self._has_answered = False
        self._failures: list[datetime] = []
        self._full_since: datetime | None = None
        self._resume_at = self._submit_at = clock.now()

    @property
    def is_resting(self) -> bool:
        return clock.now() < self._resume_at

    def has_room(self, queued: int) -> bool:
        """Whether to submit another job now, with so many queued already."""
        return queued < self._room and clock.now() >= max(self._resume_at, self._submit_at)

    def note_answer(self) -> None:
        self._has_answered, self._failures = True, []

    def note_finished_job(self) -> None:
        """Allow one more job again: the queue may have been full only of other programs' jobs."""
        self._room = min(self._room + 1, self._limits.jobs)
        self._full_since, self._submit_at = None, clock.now()

    def wait_for_room(self, queued: int) -> bool:
        """Hold back after a full queue. False means that it has been full for too long."""
        now, (shortest, longest) = clock.now(), FULL_QUEUE_PAUSES
        self._full_since = self._full_since or now
        self._room = max(queued, 1)
        self._submit_at = now + min(max(now - self._full_since, shortest), longest)
        return now - self._full_since < timedelta(hours=self._limits.job_hours)

    def wait_out(self, outage: Outage) -> bool:
        """Rest after a failure. False means that the outage has gone on for too long."""
        self._failures.append(now := clock.now())
        pause = max(outage.pause_seconds, min(2 ** len(self._failures), LONGEST_PAUSE_SECONDS))
        left = self._failures[0] + timedelta(minutes=self._limits.outage_minutes) - now
        if pause > left.total_seconds():
            return False
        self._resume_at = now + timedelta(seconds=pause)
        return self._has_answered or len(self._failures) < TRIES_FOR_SILENT_HOST

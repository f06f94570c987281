"""How a provider has been answering, and so whether to go on asking it."""

from datetime import datetime, timedelta

from tasks.base import clock
from tasks.base.settings import Settings
from tasks.sources.ecmwf.datastore import DataStore
from tasks.sources.ecmwf.faults import Outage
from tasks.sources.ecmwf.mars import Mars
from tasks.sources.ecmwf.provider import Provider

# A service that has not answered once is more likely out of reach than briefly down.
FIRST_CONTACT_TRIES = 4
LONGEST_PAUSE_SECONDS = 300


def open_provider(settings: Settings, source: str) -> Provider:
    """It finds its token, and reaches nothing yet."""
    providers = settings.providers
    if source == "mars":
        return Mars(providers.job_hours * 3600)
    if source == "ecds":
        return DataStore("ECDS", providers.ecds_url)
    return DataStore("CDS", providers.cds_url)


class Contact:
    def __init__(self, settings: Settings, source: str) -> None:
        self.provider = open_provider(settings, source)
        self.room = settings.providers.jobs
        self.lost_orders = 0  # in a row
        self._longest_outage = timedelta(minutes=settings.providers.outage_minutes)
        self._has_answered = False
        self._failures: list[datetime] = []
        self._resume_at = clock.now()

    @property
    def is_resting(self) -> bool:
        return clock.now() < self._resume_at

    def answered(self) -> None:
        self._has_answered, self._failures = True, []

    def rest(self, seconds: float) -> None:
        self._resume_at = clock.now() + timedelta(seconds=seconds)

    def bears(self, outage: Outage) -> bool:
        """Note a failure and rest. False means that it has gone on too long."""
        self._failures.append(clock.now())
        pause = max(outage.pause_seconds, min(2 ** len(self._failures), LONGEST_PAUSE_SECONDS))
        left = self._failures[0] + self._longest_outage - clock.now()
        if pause > left.total_seconds():
            return False
        self.rest(pause)
        return self._has_answered or len(self._failures) < FIRST_CONTACT_TRIES

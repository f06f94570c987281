"""From nothing to a real bulletin, with the sources that need no account."""

import logging
from datetime import date, timedelta

from flows.bootstrap import bootstrap_flow
from flows.issue import issue_flow
from flows.servers import any_server
from flows.service import Service
from flows.train import train_flow
from postproc.calendar import as_date
from postproc.errors import ServiceError
from tasks.archive.delays import source_delays
from tasks.archive.reach import newest_start
from tasks.base import clock
from tasks.base.settings.schedule import ScheduleSettings
from tasks.bulletin.schema import Bulletin
from tasks.releases.index import read_releases
from tasks.sources.progress import backfill_complete

log = logging.getLogger(__name__)


def run_live(service: Service, config: str) -> Bulletin | None:
    """`bootstrap --quick`, `train` and `issue`. It resumes, and waits for no late data."""
    with any_server():
        try:
            bootstrap_flow(config, quick=True)
        except ServiceError as fault:
            # A bulletin can do without a driver or an ensemble, but not without the record.
            if not backfill_complete(service.settings, service.store, quick=True):
                raise
            log.warning("%s", fault)
        if not read_releases(service.store).promoted():
            train_flow(config, _last_day_to_train_on(service))
        return issue_flow(config, wait=False)


def describe_next(schedule: ScheduleSettings, bulletin: Bulletin) -> str:
    """When a newer bulletin than this can be had."""
    start = schedule.next_start(bulletin.start)
    due, deadline = (
        f"{time:%A %Y-%m-%d %H:%M} UTC"
        for time in (schedule.issue_time(start), schedule.deadline(start))
    )
    if clock.now() < schedule.issue_time(start):
        return f"The next bulletin, from {start}, is due on {due}."
    return (
        f"The next bulletin, from {start}, was due on {due}, but its data are not complete. Run "
        f"this again later: from {deadline} it is made from whatever has come."
    )


def _last_day_to_train_on(service: Service) -> date:
    """The release must also serve the start before the newest, in case the newest is late."""
    settings = service.settings
    earlier = settings.schedule.start_by(newest_start(settings, service.store) - timedelta(1))
    return as_date(source_delays(settings).last_analysis_day(earlier))

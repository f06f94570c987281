"""The flows that schedules start. Each finds what there is to do by reading the store."""

import logging
from datetime import date, timedelta

from prefect import flow
from prefect.runtime import flow_run

from flows.bootstrap import bootstrap_flow
from flows.issue import issue_starts
from flows.jobs import on_duty, report_crash
from flows.runs import name_run, show_bulletin
from flows.service import Service
from flows.steps import step
from flows.train import train_and_promote
from flows.verify import top_up_and_verify, verify_and_draw
from flows.watch import start_if_owed
from tasks.base import clock
from tasks.bulletin.verifying import ANALYSIS_LAG
from tasks.operation import alerts
from tasks.operation.backlog import gaps
from tasks.releases.index import read_releases
from tasks.sources.progress import backfill_complete

# How far this machine's clock may be behind the Prefect server's.
CLOCK_SKEW = timedelta(minutes=5)

log = logging.getLogger(__name__)


@flow(name="issue", on_crashed=[report_crash])
def scheduled_issue(config: str | None = None) -> None:
    """Publish the newest start, waiting for late data; then fill the gaps that downtime left."""
    with on_duty("issue", config) as service:
        own = _own_start(service)
        name_run(f"issue {own}")
        if not _has_release(service):
            return
        newest = service.settings.schedule.newest_start(clock.now())
        show_bulletin(service, issue_starts(service, [newest]))
        verify_and_draw(service, clock.now().date() - ANALYSIS_LAG)
        for missed in step("find the gaps", gaps)(service.settings, service.store, own):
            # The next live bulletin needs this job's only slot.
            if service.settings.schedule.newest_start(clock.now()) != newest:
                break
            issue_starts(service, [missed])
            verify_and_draw(service, clock.now().date() - ANALYSIS_LAG)


@flow(name="verify", on_crashed=[report_crash])
def scheduled_verify(config: str | None = None) -> None:
    """Top up the archive, and back-fill every verification that has become possible."""
    with on_duty("verify", config) as service:
        if _has_release(service):
            top_up_and_verify(service, clock.now().date())


@flow(name="train", on_crashed=[report_crash])
def scheduled_train(config: str | None = None) -> None:
    """Train a release on the archive, and promote it if it passes."""
    with on_duty("train", config) as service:
        if backfill_complete(service.settings, service.store) or _has_release(service):
            train_and_promote(service, None)
            start_if_owed(service, "issue")


@flow(name="bootstrap", on_crashed=[report_crash])
def scheduled_bootstrap(config: str | None = None) -> None:
    """Fill the archive from the sources. It resumes where it stopped."""
    with on_duty("bootstrap", config) as service:
        name_run(f"bootstrap from {clock.now():%Y-%m-%d %H:%M}")
        bootstrap_flow.fn(config)
        start_if_owed(service, "train")


def _own_start(service: Service) -> date:
    """The start that this run was scheduled for, however late it has begun."""
    schedule = service.settings.schedule
    start = schedule.newest_start(min(flow_run.scheduled_start_time, clock.now() + CLOCK_SKEW))
    alerts.working_on(start)
    clock.sleep(max(0, (schedule.issue_time(start) - clock.now()).total_seconds()))
    return start


def _has_release(service: Service) -> bool:
    if not (promoted := read_releases(service.store).promoted()):
        log.info("There is nothing to do until the archive is filled and a release is trained.")
    return bool(promoted)

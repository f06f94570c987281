"""The hourly round: start what is owed, and check that readers get a fresh bulletin."""

import logging

from prefect import flow
from prefect.artifacts import create_table_artifact

from flows.jobs import on_duty, report_crash
from flows.orchestration import start_unless_running
from flows.runs import name_run
from flows.service import Service
from flows.steps import step
from postproc.errors import ServiceError
from tasks.base import clock
from tasks.bulletin.published import read_index
from tasks.operation import alerts
from tasks.operation.backlog import issue_owed
from tasks.operation.freshness import problems
from tasks.operation.retraining import training_owed
from tasks.operation.status import overview
from tasks.sources.progress import backfill_complete

log = logging.getLogger(__name__)


@flow(name="watch", on_crashed=[report_crash])
def watch_flow(config: str | None = None) -> None:
    """Start the work that is owed, and fail if readers do not get what is due."""
    with on_duty("watch", config) as service:
        name = service.settings.operation.name
        name_run(f"watch {clock.now():%Y-%m-%d %H:%M}")
        alerts.working_on(service.settings.schedule.newest_start(clock.now()))
        # Before the first bulletin, the jobs that lead up to it report their own failures.
        begun = bool(read_index(service.store).bulletins)
        start_if_owed(service, "issue", "bootstrap", "train")
        create_table_artifact(
            [overview(service.settings, service.store)], f"{name}-status", "The service at a glance"
        )
        if begun and (
            found := step("read as a consumer", problems)(service.settings, service.store)
        ):
            alerts.about(*found)
            raise ServiceError(" ".join(found.values()))


def start_if_owed(service: Service, *jobs: str) -> None:
    for job, reason in step("find what is owed", _owed)(service).items():
        if job in jobs and start_unless_running(job, service.settings.operation.name):
            log.info("Started %s, because %s.", job, reason)


def _owed(service: Service) -> dict[str, str]:
    reasons = {
        "issue": issue_owed(service.settings, service.store) and "a bulletin is missing",
        "bootstrap": not backfill_complete(service.settings, service.store)
        and "the archive is incomplete",
        "train": training_owed(service.settings, service.store),
    }
    return {job: reason for job, reason in reasons.items() if reason}

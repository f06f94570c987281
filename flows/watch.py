"""The hourly round: start what is owed, and check that readers get a fresh bulletin."""

import logging

from prefect import flow

from flows import orchestration
from flows.jobs import report_crash, running_job, start_if_owed
from flows.publication import tell_readers
from flows.runs import show_table
from flows.service import Service
from flows.steps import step
from postproc.errors import ServiceError
from tasks.base import clock
from tasks.bulletin.published import read_index
from tasks.operation import alerts
from tasks.operation.downtime import note_round
from tasks.operation.freshness import problems
from tasks.operation.status import overview

log = logging.getLogger(__name__)


@flow(name="watch", on_crashed=[report_crash])
def watch_flow(config: str | None = None) -> None:
    """Start the work that is owed, and fail if readers do not get what is due.

    Args:
        config: The settings file.
    """
    with running_job("watch", config) as service:
        settings, store = service.settings, service.store
        alerts.working_on(settings.schedule.newest_start(clock.now()))
        # Before the first bulletin, the jobs that lead up to it report their own failures.
        has_published = bool(read_index(store).bulletins)
        just_back = step("note this round", note_round)(settings, store)
        under_way = start_if_owed(service, "issue", "bootstrap", "train")
        tell_readers(service)
        paused = orchestration.paused_jobs(settings.operation.name)
        status = overview(settings, store) | {"Paused": ", ".join(paused) or "none"}
        rows = [{"item": item, "now": words} for item, words in status.items()]
        show_table(service, "status", "The service at a glance", rows)
        if has_published:
            _check_freshness(service, paused, catching_up=just_back and "issue" in under_way)


def _check_freshness(service: Service, paused: list[str], *, catching_up: bool) -> None:
    found = step("read as a consumer", problems)(service.settings, service.store)
    if catching_up and "unreadable" not in found:
        log.info("The service is catching up after downtime. The next round checks the result.")
    elif found:
        alerts.about(*found)
        hint = f" Paused in Prefect: {', '.join(paused)}." if paused else ""
        raise ServiceError(" ".join(found.values()) + hint)

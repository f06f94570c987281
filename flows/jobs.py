"""The service's jobs: when each runs, how long it may take, and how it reports."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.utilities.timeout import timeout

from flows import orchestration
from flows.runs import is_deployed, name_run, tag_run
from flows.service import Service
from flows.steps import step
from tasks.base import clock
from tasks.base.network import prepare_network
from tasks.base.redaction import secrets_hidden
from tasks.base.settings import Settings
from tasks.base.settings.loading import load_settings
from tasks.operation import alerts
from tasks.operation.backlog import work_owed
from tasks.releases.index import read_releases

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    cron: str | None  # None for one that only `watch` or a person starts
    time_limit: timedelta


def jobs(settings: Settings) -> dict[str, Job]:
    operation, schedule = settings.operation, settings.schedule
    return {
        "issue": Job(schedule.cron(), timedelta(hours=schedule.wait_hours + 12)),
        "verify": Job(operation.verify_cron, timedelta(hours=12)),
        "train": Job(operation.train_cron, timedelta(days=1)),
        "bootstrap": Job(None, timedelta(days=60)),
        "watch": Job(operation.watch_cron, timedelta(minutes=20)),
        "withdraw": Job(None, timedelta(hours=1)),
        "rollback": Job(None, timedelta(hours=1)),
        "forget": Job(None, timedelta(hours=1)),
    }


@contextmanager
def running_job(name: str, config: str | None) -> Iterator[Service]:
    """Open a job's service. Whatever ends the job reaches Sentry once, and shows no secret.

    A deployment's run also has a time limit, and checks in with its Sentry monitor if it has one.
    """
    with alerts.reporting(name), secrets_hidden(), ExitStack() as stack:
        prepare_network()
        # A flow may find a better name, but must not fail under Prefect's random one.
        name_run(f"{name} {clock.now():%Y-%m-%d %H:%M}")
        settings = load_settings(config)
        if not is_deployed():
            tag_run(orchestration.by_hand_tag(settings.operation.name))
        else:
            job = jobs(settings)[name]
            if job.cron and name in settings.operation.monitors:
                monitor = f"{settings.operation.name}-{name}"
                stack.enter_context(alerts.checking_in(monitor, job.cron, job.time_limit))
            stack.enter_context(timeout(job.time_limit.total_seconds()))
        service = Service(settings)
        for release in read_releases(service.store).promoted()[-1:]:
            alerts.working_on(release=release.id)
        yield service


def has_release(service: Service) -> bool:
    """Until there is one, a scheduled run has nothing to do, which is no failure."""
    if not (promoted := read_releases(service.store).promoted()):
        log.info("There is nothing to do until the archive is filled and a release is trained.")
    return bool(promoted)


def start_if_owed(service: Service, *candidates: str) -> list[str]:
    """Start those of these jobs that are owed and not paused. Returns those now under way."""
    if not is_deployed():
        return []
    name, under_way = service.settings.operation.name, []
    owed = step("find what is owed", work_owed)(service.settings, service.store, candidates)
    for job, reason in owed.items():
        if job in orchestration.paused_jobs(name):
            log.warning("`%s` is paused, so it is not started, although %s.", job, reason)
            continue
        if orchestration.start_unless_running(job, name):
            log.info("Started `%s`, because %s.", job, reason)
        under_way.append(job)
    return under_way


def report_crash(flow: Flow, flow_run: FlowRun, state: State) -> None:
    """Alert when a deployment's run dies. A person who interrupts a command knows already."""
    if flow_run.deployment_id is None:
        return
    # The runner knows the run only by the random name that it had before it began.
    message = (
        f"The run of `{flow.name}` that was due at {flow_run.expected_start_time:%Y-%m-%d %H:%M} "
        f"UTC crashed. {state.message}"
    )
    alerts.alert_crash(flow.name, flow_run.id, message)

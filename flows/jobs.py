"""The service's jobs: when each runs, how long it may take, and how it reports."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State
from prefect.utilities.timeout import timeout

from flows.runs import open_service
from flows.service import Service
from tasks.base.redaction import secrets_hidden
from tasks.base.settings import Settings
from tasks.base.settings.loading import load_settings
from tasks.operation import alerts


@dataclass(frozen=True)
class Job:
    cron: str | None  # None for one that only `watch` starts
    longest: timedelta


def jobs(settings: Settings) -> dict[str, Job]:
    operation, schedule = settings.operation, settings.schedule
    return {
        "issue": Job(schedule.cron(), timedelta(hours=schedule.wait_hours + 12)),
        "verify": Job(operation.verify_cron, timedelta(hours=12)),
        "train": Job(operation.train_cron, timedelta(days=1)),
        "bootstrap": Job(None, timedelta(days=60)),
        "watch": Job(operation.watch_cron, timedelta(minutes=20)),
    }


@contextmanager
def on_duty(name: str, config: str | None) -> Iterator[Service]:
    """A job's service. The run checks in with Sentry, and fails if it hangs."""
    with alerts.reporting(name), secrets_hidden(), ExitStack() as stack:
        settings = load_settings(config)
        job = jobs(settings)[name]
        if job.cron:
            monitor = f"{settings.operation.name}-{name}"
            stack.enter_context(alerts.checking_in(monitor, job.cron, job.longest))
        stack.enter_context(timeout(job.longest.total_seconds()))
        yield open_service(config)


def report_crash(flow: Flow, flow_run: FlowRun, state: State) -> None:
    # The runner knows the run only by the random name that it had before it began.
    message = (
        f"The run of `{flow.name}` that was due at {flow_run.expected_start_time:%Y-%m-%d %H:%M} "
        f"UTC crashed. {state.message}"
    )
    alerts.alert_crash(flow.name, flow_run.id, message)

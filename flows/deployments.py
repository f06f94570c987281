"""The deployments, defined once for `regimecast serve` and for a work pool."""

import logging
from datetime import timedelta
from importlib.metadata import version
from typing import Any

from prefect import Flow, get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.events.schemas.automations import AutomationCore
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from flows import PREFECT_DEFAULTS
from flows.bootstrap import bootstrap_flow
from flows.corrections import forget_flow, rollback_flow, withdraw_flow
from flows.issue import issue_flow
from flows.jobs import jobs
from flows.orchestration import existing_deployments, paused_jobs, start_unless_running
from flows.servers import server_explained
from flows.train import train_flow
from flows.verify import verify_flow
from flows.watch import watch_flow
from postproc.errors import InputError
from tasks.base.settings import Settings

FLOWS: tuple[Flow[..., Any], ...] = (
    issue_flow,
    verify_flow,
    train_flow,
    bootstrap_flow,
    watch_flow,
    withdraw_flow,
    forget_flow,
    rollback_flow,
)
# Each of their runs has work of its own. Of the other jobs, one run does for all.
QUEUED = ("issue", "withdraw", "forget")
# Three of Prefect's heartbeats.
SILENCE = timedelta(seconds=540)
# A host can die between taking a run and that run's first heartbeat.
SIGNS_OF_LIFE = ("Pending", "Submitting", "InfrastructurePending", "Running", "heartbeat")

log = logging.getLogger(__name__)


def deployments(
    settings: Settings, config: str | None, pool: str | None = None
) -> list[RunnerDeployment]:
    """One for each flow. What an operator has switched off stays off."""
    name = settings.operation.name
    existing = existing_deployments(name)
    on_pool: dict[str, Any] = {"work_pool_name": pool, "job_variables": {"env": PREFECT_DEFAULTS}}
    return [
        RunnerDeployment.from_flow(
            flow,
            name,
            schedules=[Cron(cron, timezone="UTC", slug="regular")] if cron else [],
            paused=flow.name in existing and existing[flow.name].paused,
            concurrency_limit=ConcurrencyLimitConfig(
                limit=1,
                collision_strategy=ConcurrencyLimitStrategy(
                    "ENQUEUE" if flow.name in QUEUED else "CANCEL_NEW"
                ),
            ),
            parameters={"config": config},
            tags=[name],
            version=version("regimecast"),
            entrypoint_type=EntrypointType.MODULE_PATH,
            **(on_pool if pool else {}),
        )
        for flow in FLOWS
        for cron in [jobs(settings)[flow.name].cron]
    ]


def deploy_to_pool(settings: Settings, config: str | None, pool: str) -> None:
    with server_explained(), get_client(sync_client=True) as client:
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            raise InputError(
                f"--pool: there is no work pool {pool!r}",
                "Make it with `prefect work-pool create`.",
            ) from None
        for deployment in deployments(settings, config, pool):
            deployment.apply()
        begin(settings.operation.name)


def begin(name: str) -> None:
    """Once the deployments exist: look after dead runs, and do what is owed without waiting."""
    mark_silent_runs_crashed(name)
    if paused := paused_jobs(name):
        log.warning("Paused until switched on in the Prefect UI: %s.", ", ".join(paused))
    if "watch" not in paused:
        start_unless_running("watch", name)


def mark_silent_runs_crashed(name: str, silence: timedelta = SILENCE) -> None:
    """A run whose host died would stay unfinished, and keep `watch` from starting another."""
    automation = AutomationCore.model_validate(
        {
            "name": f"{name}: mark silent runs as crashed",
            "trigger": {
                "type": "event",
                "posture": "Proactive",
                "match": {"prefect.resource.id": "prefect.flow-run.*"},
                "match_related": {
                    "prefect.resource.id": f"prefect.tag.{name}",
                    "prefect.resource.role": "tag",
                },
                "after": [f"prefect.flow-run.{sign}" for sign in SIGNS_OF_LIFE],
                "expect": ["prefect.flow-run.*"],
                "for_each": ["prefect.resource.id"],
                "threshold": 1,
                "within": silence,
            },
            "actions": [
                {
                    "type": "change-flow-run-state",
                    "state": "CRASHED",
                    "message": f"It sent no heartbeat for {silence.total_seconds():.0f} s.",
                }
            ],
        }
    )
    with get_client(sync_client=True) as client:
        if existing := client.read_automations_by_name(automation.name):
            client.update_automation(existing[0].id, automation)
        else:
            client.create_automation(automation)

"""Questions and orders to the Prefect server. `name` is the service's, `operation.name`."""

from datetime import UTC, datetime

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort

from flows.servers import server_explained

UNFINISHED = ["SCHEDULED", "PENDING", "RUNNING"]


def start_unless_running(job: str, name: str) -> bool:
    """Ask for a run of a job's deployment. False means that one is under way already."""
    with server_explained(), get_client(sync_client=True) as client:
        if _due_runs(client, job, [name], UNFINISHED):
            return False
        client.create_flow_run_from_deployment(client.read_deployment_by_name(f"{job}/{name}").id)
    return True


def existing_deployments(name: str) -> dict[str, DeploymentResponse]:
    """Those of this service that the server has, by job."""
    named = DeploymentFilter.model_validate({"name": {"any_": [name]}})
    with server_explained(), get_client(sync_client=True) as client:
        jobs = {flow.id: flow.name for flow in client.read_flows(deployment_filter=named)}
        return {jobs[d.flow_id]: d for d in client.read_deployments(deployment_filter=named)}


def paused_jobs(name: str) -> list[str]:
    """The jobs whose deployment, or whose every schedule, an operator has switched off."""
    return sorted(
        job
        for job, deployment in existing_deployments(name).items()
        if deployment.paused
        or (deployment.schedules and not any(entry.active for entry in deployment.schedules))
    )


def by_hand_tag(name: str) -> str:
    """Marks the runs that a command started. A deployment's runs are tagged with the name alone."""
    return f"{name}-by-hand"


def last_run(job: str, name: str) -> FlowRun | None:
    """The run that was last heard of, be it scheduled, retried or started by a command."""
    states = [*UNFINISHED, "COMPLETED", "FAILED", "CRASHED"]
    with server_explained(), get_client(sync_client=True) as client:
        runs = _due_runs(client, job, [name, by_hand_tag(name)], states)
    # A retry keeps its run's scheduled time, so that time does not tell which came last.
    return max(runs, key=_last_heard_of, default=None)


def _last_heard_of(run: FlowRun) -> datetime:
    """A scheduled run got its state in advance, so it counts from when it came due."""
    moments = [run.expected_start_time, run.state.timestamp if run.state else None]
    return max(moment for moment in moments if moment)


def _due_runs(
    client: SyncPrefectClient, job: str, tags: list[str], states: list[str]
) -> list[FlowRun]:
    # The server keeps the real time, whatever `tasks.base.clock` is made to say.
    wanted = {
        "expected_start_time": {"before_": datetime.now(UTC)},
        "state": {"type": {"any_": states}},
        "tags": {"any_": tags},
    }
    return client.read_flow_runs(
        flow_filter=FlowFilter.model_validate({"name": {"any_": [job]}}),
        flow_run_filter=FlowRunFilter.model_validate(wanted),
        sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        limit=50,
    )

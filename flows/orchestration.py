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
        if _newest_run(client, job, name, UNFINISHED):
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


def last_run(job: str, name: str) -> FlowRun | None:
    """The newest that has come due and was not cancelled."""
    with server_explained(), get_client(sync_client=True) as client:
        return _newest_run(client, job, name, [*UNFINISHED, "COMPLETED", "FAILED", "CRASHED"])


def _newest_run(
    client: SyncPrefectClient, job: str, name: str, states: list[str]
) -> FlowRun | None:
    # The server keeps the real time, whatever `tasks.base.clock` is made to say.
    due = {"expected_start_time": {"before_": datetime.now(UTC)}}
    runs = client.read_flow_runs(
        flow_filter=FlowFilter.model_validate({"name": {"any_": [job]}}),
        deployment_filter=DeploymentFilter.model_validate({"name": {"any_": [name]}}),
        flow_run_filter=FlowRunFilter.model_validate(due | {"state": {"type": {"any_": states}}}),
        sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        limit=1,
    )
    return runs[0] if runs else None

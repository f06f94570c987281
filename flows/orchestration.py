"""Questions and orders to the Prefect server."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.settings import get_current_settings

from postproc.errors import InputError, ServiceError

UNFINISHED = ["SCHEDULED", "PENDING", "RUNNING"]


@contextmanager
def server_explained() -> Iterator[None]:
    url = get_current_settings().api.url
    try:
        yield
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        raise (InputError if status < 500 else ServiceError)(
            f"The Prefect server at {url} answered {status}. Check PREFECT_API_URL, which ends "
            "in /api, and PREFECT_API_AUTH_STRING."
        ) from None
    except httpx.TransportError as error:
        raise ServiceError(
            f"The Prefect server at {url} cannot be reached: {error}. Start it, or correct "
            "PREFECT_API_URL."
        ) from None


def start_unless_running(job: str, name: str) -> bool:
    with get_client(sync_client=True) as client:
        if _newest_run(client, job, name, UNFINISHED):
            return False
        client.create_flow_run_from_deployment(client.read_deployment_by_name(f"{job}/{name}").id)
    return True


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

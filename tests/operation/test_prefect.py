"""Deployments, dead runs and retries, on a real Prefect server."""

import os
from datetime import timedelta
from unittest.mock import patch

import pytest
from prefect import flow, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.events import emit_event
from prefect.runner import Runner
from prefect.states import Completed, Pending, Running

from flows.deployments import deployments, mark_silent_runs_crashed
from flows.steps import step
from postproc.errors import InputError, ServiceError
from tasks.base.settings import Settings
from tasks.base.store.objects import StoreUnavailable
from tests.commands import wait_until
from tests.operation.world import SETTINGS

JOBS = ("issue", "verify", "train", "bootstrap", "watch", "withdraw", "forget", "rollback")


@pytest.fixture
def client(prefect_server):
    with get_client(sync_client=True) as client:
        yield client


def described(client, name):
    found = {job: client.read_deployment_by_name(f"{job}/{name}") for job in JOBS}
    return {
        job: (
            deployment.entrypoint,
            deployment.parameters,
            deployment.paused,
            deployment.global_concurrency_limit.limit,
            [(entry.schedule.cron, entry.active) for entry in deployment.schedules],
        )
        for job, deployment in found.items()
    }


def test_a_pool_gets_what_serve_runs_and_a_restart_leaves_the_schedules_on(
    cli, client, tmp_path, monkeypatch
):
    (tmp_path / "regimecast.toml").write_text(SETTINGS)
    monkeypatch.setenv("REGIMECAST_OPERATION__NAME", "served")
    start = Runner.start
    monkeypatch.setattr(Runner, "start", lambda runner: start(runner, run_once=True))
    with patch("flows.deployments.start_unless_running"):
        cli("serve").succeeded()
        first = described(client, "served")
        assert first["issue"][2:] == (False, 1, [("0 6 * * 3,6", True)])
        assert "SENTRY_DSN is not set" in cli("serve").succeeded().err
    assert described(client, "served") == first
    assert len(client.read_automations_by_name("served: mark silent runs as crashed")) == 1

    monkeypatch.setenv("REGIMECAST_OPERATION__NAME", "pooled")
    cli("deploy", "--pool", "pool").refused("work-pool create")
    client.create_work_pool(WorkPoolCreate(name="pool", type="process"))
    cli("deploy", "--pool", "pool").succeeded()
    assert described(client, "pooled") == first
    pooled = client.read_deployment_by_name("issue/pooled")
    assert pooled.work_pool_name == "pool"
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in pooled.model_dump_json()


@pytest.mark.slow
def test_a_silent_run_is_marked_crashed_and_frees_its_slot(client):
    ours = deployments(Settings(operation={"name": "silent"}), None)
    issue, verify, train = (deployment.apply() for deployment in ours[:3])
    mark_silent_runs_crashed("silent", timedelta(seconds=10))

    def run_through(deployment, *states):
        run = client.create_flow_run_from_deployment(deployment).id
        for state in states:
            client.set_flow_run_state(run, state)
        return run

    finished = run_through(train, Pending(), Running(), Completed())
    never_begun, dead = run_through(verify, Pending()), run_through(issue, Pending(), Running())
    waiting = run_through(issue, Pending())
    assert client.read_flow_run(waiting).state.name == "AwaitingConcurrencySlot"
    # Its last heartbeat, as Prefect's engine sends them.
    tag = {"prefect.resource.id": "prefect.tag.silent", "prefect.resource.role": "tag"}
    resource = {"prefect.resource.id": f"prefect.flow-run.{dead}"}
    emit_event("prefect.flow-run.heartbeat", resource, related=[tag])

    wait_until(lambda: all(client.read_flow_run(r).state.is_crashed() for r in (never_begun, dead)))
    assert client.set_flow_run_state(waiting, Pending()).state.is_pending()
    assert client.read_flow_run(finished).state.is_completed()


@pytest.mark.parametrize(
    ("error", "attempts"),
    [(StoreUnavailable, 3), (ServiceError, 1), (InputError, 1), (KeyError, 1)],
)
def test_only_a_store_outage_is_retried(prefect_server, monkeypatch, error, attempts):
    monkeypatch.setattr("flows.steps.RETRY_SECONDS", [0.01, 0.01])
    made = []

    def fail():
        made.append(1)
        raise error("It failed.")

    with pytest.raises(error):
        flow(lambda: step("fail", fail)(), name="failing")()
    assert len(made) == attempts

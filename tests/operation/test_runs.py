"""What a deployment's run shows its operator, on a real Prefect server."""

import json
import logging
import uuid
from contextlib import ExitStack, suppress
from unittest.mock import patch

import httpx
import pytest
from prefect import flow, get_client
from prefect.flow_engine import run_flow
from prefect.logging.handlers import APILogWorker
from prefect.logging.loggers import flow_run_logger
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.states import Pending

from flows.deployments import FLOWS, begin, deployments
from flows.issue import issue_flow
from flows.orchestration import last_run
from flows.runs import current_run, show_result, show_table
from flows.service import Service
from tasks.bulletin.withdrawal import withdraw
from tasks.operation.retraining import TrainingTriggers, note_training
from tasks.releases.index import read_releases
from tasks.releases.stored import load_manifest
from tasks.releases.training import Candidate
from tasks.site import update_site
from tasks.sources import read_local_sources, top_up
from tests.commands import drain_prefect_queues, free_port, prefect_server_at, wait_until
from tests.operation.world import HOUR, STARTS, issue_time


class Operator:
    """Deploys a service under a name of its own, and plays the runner in this process."""

    def __init__(self, monkeypatch):
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        monkeypatch.setenv("REGIMECAST_OPERATION__NAME", self.name)
        self.deploy()

    def deploy(self):
        ours = deployments(Service.open(None).settings, None)
        self.deployments = {deployment.flow_name: deployment.apply() for deployment in ours}

    def run(self, job, **parameters):
        """The finished run, as the API gives it."""
        with get_client(sync_client=True) as client:
            run = client.create_flow_run_from_deployment(self.deployments[job]).id
            client.set_flow_run_state(run, Pending())
            (job_flow,) = (each for each in FLOWS if each.name == job)
            flow_run = client.read_flow_run(run)
            with suppress(Exception):
                run_flow(job_flow, flow_run, parameters, error_logger=flow_run_logger(flow_run))
        (finished,) = self.ask("flow_runs/filter", flow_runs={"id": {"any_": [str(run)]}})
        return finished

    def ask(self, path, **question):
        reply = httpx.post(f"{get_current_settings().api.url}/{path}", json=question, timeout=60)
        return reply.raise_for_status().json()

    def log(self, run, level=logging.INFO):
        APILogWorker.drain_all(timeout=60)
        ours = {"flow_run_id": {"any_": [run["id"]]}, "level": {"ge_": level}}
        return [line["message"] for line in self.ask("logs/filter", logs=ours)]

    def artifacts(self, run):
        found = self.ask("artifacts/filter", flow_runs={"id": {"any_": [run["id"]]}})
        return {a["key"].removeprefix(f"{self.name}-"): a["data"] for a in found if a["key"]}

    def asked_for(self, job):
        """The runs that something other than a schedule has asked for, and none has begun."""
        ours = {"id": {"any_": [str(self.deployments[job])]}}
        runs = self.ask("flow_runs/filter", deployments=ours)
        return [run for run in runs if not run["auto_scheduled"] and not run["start_time"]]


@pytest.fixture
def operator(world, prefect_server, monkeypatch):
    return Operator(monkeypatch)


def test_each_start_that_is_caught_up_has_its_run_and_its_headline(world, time, operator):
    issue_flow.fn(None, STARTS[0])
    time.moment = issue_time(STARTS[4])
    topped_up = []

    def note_top_up(settings, store, starts):
        topped_up.append(starts)
        return top_up(settings, store, starts)

    with (
        patch("flows.verify.top_up", note_top_up),
        patch("flows.verify.update_site", side_effect=update_site) as drawn,
    ):
        run = operator.run("issue")
    assert (run["name"], run["state_name"]) == (f"issue {STARTS[4]}", "Completed")
    assert f"from {STARTS[4]}" in operator.artifacts(run)["headline"]
    children = operator.ask(
        "flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run["id"]]}}
    )
    assert sorted(child["name"] for child in children) == [f"issue {s}" for s in STARTS[1:4]]
    for child in children:
        assert f"from {child['name'].split()[1]}" in operator.artifacts(child)["past-headline"]
    # Once for the live bulletin, which waits for nothing else, and once for all the gaps.
    assert topped_up == [STARTS[4:5], STARTS[1:4]]
    assert drawn.call_count == 2
    assert all(world.store.read(f"public/bulletins/{start}.html") for start in STARTS[:5])


def test_the_headline_of_a_withdrawn_bulletin_says_so(world, operator):
    issue_flow.fn(None, STARTS[0])
    withdraw(world.store, STARTS[0], "The <b>date</b> was wrong.")
    notice, reason, *_ = operator.artifacts(operator.run("issue"))["headline"].split("\n\n")
    assert "is withdrawn" in notice and reason == r"Reason: The \<b\>date\</b\> was wrong."


def test_users_words_are_no_markup_in_artifacts(operator):
    world, words = Service.open(None), "[a](b) *x* `y` www.example.org"

    @flow
    def show():
        show_result(world, "note", "A note", f"- {words}")
        show_table(world, "table", "A table", [{words: words}])
        return {"id": str(current_run().id)}

    shown, as_text = operator.artifacts(show()), r"\[a\](b) \*x\* \`y\` www\.example.org"
    assert shown["note"] == f"- {as_text}"
    assert json.loads(shown["table"]) == [{words: as_text}]


def test_a_training_names_its_release_its_verdict_and_its_skill(world, time, operator):
    time.moment = issue_time(STARTS[1])
    read_local_sources(world.settings, world.store)
    candidate = Candidate(world.settings, world.store, None)
    with patch("flows.train.Candidate", return_value=candidate):
        with patch("tasks.releases.training.skill_fault", return_value="it is worse"):
            runs = {"is rejected: it is worse": operator.run("train")}
        with patch("tasks.releases.training.skill_fault", return_value=None):
            runs["is promoted"] = operator.run("train")
    manifest = load_manifest(world.store, read_releases(world.store).current().id)
    skill = next(score.skill for score in manifest.skill if score.week == 3)
    for verdict, run in runs.items():
        shown = operator.artifacts(run)["release"].replace("\\", "")
        assert f"{manifest.id} {verdict}" in shown and f"{skill:+.1%}" in shown
        assert shown in operator.log(run)
    assert [run["state_name"] for run in runs.values()] == ["Failed", "Completed"]


def test_a_degraded_bulletin_is_a_warning_in_the_log(time, operator):
    time.moment = issue_time(STARTS[1]) + 13 * HOUR
    with patch("flows.verify.top_up", return_value=[]):
        run = operator.run("issue")
    (warning,) = operator.log(run, logging.WARNING)
    assert f"The bulletin of {STARTS[1]} goes out degraded" in warning


def test_a_missing_file_is_one_message_and_a_bug_keeps_its_traceback(operator, monkeypatch):
    with patch("flows.verify.top_up", side_effect=ZeroDivisionError):
        (bug,) = operator.log(operator.run("verify"), logging.ERROR)
    assert "Traceback" in bug
    monkeypatch.setenv("REGIMECAST_DRIVERS__NAO", "never-there.txt")
    run = operator.run("train")
    (message,) = (line for line in operator.log(run) if "cannot be read" in line)
    assert "never-there.txt" in message and "Traceback" not in message
    assert operator.log(run, logging.ERROR) == [message]
    assert run["state_name"] == "Failed"


def test_status_shows_the_success_that_follows_an_early_failure(world, operator, offline_cli):
    failed = operator.run("verify", config="mistyped.toml")
    assert failed["state_name"] == "Failed" and failed["name"].startswith("verify 2024-")
    assert last_run("verify", operator.name).state_name == "Failed"
    with patch("flows.verify.top_up", return_value=[]):
        offline_cli("verify").succeeded()
    assert last_run("verify", operator.name).state_name == "Completed"


def test_the_status_artifact_has_a_row_for_each_item(operator):
    rows = json.loads(operator.artifacts(operator.run("watch"))["status"])
    assert [row["item"] for row in rows][-2:] == ["Next", "Paused"] and rows[-1]["now"] == "none"


@pytest.mark.parametrize("switch", ["deployment", "schedule"])
def test_a_paused_job_is_not_started_is_listed_and_stays_paused(
    world, operator, offline_cli, caplog, switch
):
    note_training(world.store, TrainingTriggers(backfill_complete=False))
    with get_client(sync_client=True) as client:
        train = client.read_deployment(operator.deployments["train"])
        if switch == "deployment":
            client.pause_deployment(train.id)
        else:
            client.update_deployment_schedule(train.id, train.schedules[0].id, active=False)
    run = operator.run("watch")
    assert (len(operator.asked_for("issue")), operator.asked_for("train")) == (1, [])
    assert any("`train` is paused" in line for line in operator.log(run, logging.WARNING))
    operator.deploy()
    begin(operator.name)
    paused = "Paused until switched on in the Prefect UI: train."
    assert paused in caplog.messages and paused in offline_cli("status").out


@pytest.mark.slow
def test_a_run_outlives_a_restart_of_a_server_that_keeps_leases_on_disk(
    world, tmp_path, monkeypatch
):
    # Prefect renews a lease every 225 seconds.
    monkeypatch.setattr("prefect.concurrency._leases._RENEWAL_FRACTION", 0.003)
    on_disk = "prefect.server.concurrency.lease_storage.filesystem"
    monkeypatch.setenv("PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE", on_disk)
    port, home = free_port(), tmp_path / "prefect"
    with (
        ExitStack() as server,
        temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{port}/api"}),
    ):

        def restart(*arguments):
            server.close()
            server.enter_context(prefect_server_at(port, home))
            (lease,) = home.glob("concurrency_leases/*-*.json")
            before = lease.stat().st_mtime
            wait_until(lambda: lease.stat().st_mtime > before)
            return []

        server.enter_context(prefect_server_at(port, home))
        operator = Operator(monkeypatch)
        with patch("flows.verify.top_up", restart):
            assert operator.run("verify")["state_name"] == "Completed"
        # Its slot is free again.
        assert operator.run("verify")["state_name"] == "Completed"
        drain_prefect_queues()

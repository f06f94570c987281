"""`regimecast serve` as an operator runs it: a Prefect server, a bucket, Sentry and a browser."""

import re
import signal
import uuid
from datetime import timedelta
from unittest.mock import patch

import psutil
import pytest
from playwright.sync_api import expect

from flows.issue import issue_flow
from tasks.archive.catalogue import read_catalogue
from tasks.bulletin.published import read_bulletin, read_withdrawal
from tasks.releases.index import read_releases
from tasks.releases.training import Candidate
from tests.commands import answers, run_program, wait_until
from tests.operation.reader import Reader
from tests.operation.served import Served
from tests.operation.servers import BUCKET, sentry_collector, told
from tests.operation.world import STARTS, clock_at, in_bucket, issue_time


@pytest.fixture(scope="module")
def served(world_folder, s3, tmp_path_factory):
    """Starting it is slow, so the tests share it."""
    served = Served(tmp_path_factory.mktemp("served"))
    served.service = in_bucket(world_folder, served.folder, s3, f"s3://{BUCKET}/{uuid.uuid4()}")
    served.set_clock(issue_time(STARTS[0]))
    with sentry_collector() as served.sentry:
        served.environment["SENTRY_DSN"] = served.sentry.dsn
        with served.serving() as served.process:
            yield served
    assert served.process.returncode == 0
    assert not answers(f"{served.url}/health")


@pytest.mark.slow
def test_it_publishes_verifies_and_survives_a_crash_with_no_help(served):
    reader, sentry = Reader(served.service.store), served.sentry

    # The first round finds a bulletin missing, and starts a run. That one is killed.
    def issuing():
        named = {"name": {"any_": [f"issue {STARTS[0]}"]}}
        return [
            child
            for child in psutil.Process(served.process.pid).children(recursive=True)
            for run in served.ask("flow_runs/filter", flow_runs=named)
            if child.environ().get("PREFECT__FLOW_RUN_ID") == run["id"]
        ]

    wait_until(issuing)[0].send_signal(signal.SIGKILL)
    assert served.ended(f"issue {STARTS[0]}")["state_name"] == "Crashed"
    (crash,) = wait_until(lambda: sentry.events)
    assert "SIGKILL" in told(crash) and crash["tags"]["flow"] == "issue"

    served.set_clock(issue_time(STARTS[1]))
    served.schedule_soon("issue")
    issued = served.ended(f"issue {STARTS[1]}")
    assert (issued["state_name"], issued["auto_scheduled"]) == ("Completed", True), served.log()
    assert reader.look()[0] == str(STARTS[1])

    served.set_clock(later := issue_time(STARTS[1]) + timedelta(36))
    served.schedule_soon("verify")
    verified = served.ended(f"verify as of {later.date()}")
    assert (verified["state_name"], verified["auto_scheduled"]) == ("Completed", True)
    assert reader.verified(STARTS[1]) == {2, 3}

    tasks = served.ask("task_runs/filter", flow_runs={"id": {"any_": [issued["id"]]}})
    steps = ("update the regime state", "forecast", "publish")
    assert {f"{step} {STARTS[1]}" for step in steps} <= {t["name"] for t in tasks}
    artifacts = {artifact["key"] for artifact in served.ask("artifacts/filter")}
    assert artifacts == {f"regimecast-{k}" for k in ("headline", "inputs", "scores", "status")}
    # It finds the server with no PREFECT_API_URL.
    status = run_program("status", cwd=served.folder, env=served.environment)
    assert any(f"issue {STARTS[1]}" in s and "Completed" in s for s in status.out.splitlines())

    check_ins = [(c["monitor_slug"], c["status"]) for c in sentry.received("check_in")]
    assert set(check_ins) == {("regimecast-watch", "in_progress"), ("regimecast-watch", "ok")}
    assert len(sentry.events) == 1


@pytest.mark.slow
def test_an_operator_does_it_all_in_the_browser(served, page):
    settings, store = served.service.settings, served.service.store
    start, first_release = STARTS[0], read_releases(store).current()
    with (
        clock_at(issue_time(start)),
        patch("tasks.releases.training.skill_fault", return_value=None),
    ):
        issue_flow.fn(str(served.folder / "regimecast.toml"), start)
        Candidate(settings, store, first_release.cut_off - timedelta(7)).promote()
    page.set_default_timeout(60_000)

    def open_deployment(job):
        page.goto(served.url.removesuffix("/api"))
        page.get_by_role("link", name="Deployments").first.click()
        row = page.get_by_role("row").filter(has=page.get_by_role("link", name=job, exact=True))
        row.get_by_role("link", name="regimecast", exact=True).click()

    def custom_run(job):
        open_deployment(job)
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("menuitem", name="Custom run").click()
        form = page.get_by_role("tabpanel", name="Form")
        form.wait_for()
        return form

    def pick_start(form):
        form.get_by_text("Pick a date").first.click()
        page.get_by_placeholder("yyyy-MM-dd").fill(str(start))
        page.keyboard.press("Escape")

    def is_accepted():
        with page.expect_response(lambda reply: reply.url.endswith("/create_flow_run")) as created:
            page.get_by_role("button", name="Submit").click()
        # On a busy machine SQLite is sometimes locked, and the operator clicks again.
        assert created.value.ok or created.value.status == 503, created.value.text()
        return created.value.ok

    def is_switched_off():
        with page.expect_response(lambda reply: reply.request.method == "PATCH") as changed:
            page.get_by_role("switch").first.click()
        return changed.value.ok

    form = custom_run("issue")
    expect(form).to_contain_text("through")
    form.get_by_role("tab", name="date").first.click()
    pick_start(form)
    form.get_by_role("switch", name="preview").click()
    wait_until(is_accepted)

    form = custom_run("withdraw")
    pick_start(form)
    form.get_by_role("textbox", name="reason").fill("The *ensemble* was <b>wrong</b>.")
    wait_until(is_accepted)

    pick_start(custom_run("forget"))
    wait_until(is_accepted)

    custom_run("rollback")
    wait_until(is_accepted)

    open_deployment("train")
    wait_until(is_switched_off)

    names = [f"{job} {start}" for job in ("preview", "withdraw", "forget")]
    runs = map(served.ended, [*names, f"rollback to {first_release.id}"])
    assert {run["state_name"] for run in runs} == {"Completed"}, served.log()
    assert read_withdrawal(store, start) and read_bulletin(store, start)
    assert any(start in delivery.forgotten for delivery in read_catalogue(store).deliveries)
    assert [release.status for release in read_releases(store).releases] == [
        "promoted",
        "rolled back",
    ]
    assert not served.deployment("train")["schedules"][0]["active"]

    page.get_by_role("link", name="Runs", exact=True).first.click()
    page.get_by_role("link", name=f"withdraw {start}").first.click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text(re.compile("regimecast-(past-)?headline")).first.click()
    page.get_by_text("The *ensemble* was <b>wrong</b>.").first.wait_for()

"""`regimecast serve` as an operator runs it, with its own Prefect server, a bucket and Sentry."""

import os
import signal
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil

from tests.commands import BIN, answers, free_port, run_program, running, wait_until
from tests.operation.reader import Reader
from tests.operation.servers import told
from tests.operation.world import STARTS, in_bucket, issue_time

PATIENCE = 180


class Served:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parent / "shifted"),
            "CLOCK_FILE": str(folder / "clock"),
            "PREFECT_HOME": str(folder / "prefect"),
            "PREFECT_RUNNER_POLL_FREQUENCY": "1",
            "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "1",
            "REGIMECAST_OPERATION__CATCH_UP_DAYS": "0",
            # So that the real time of day starts nothing.
            **{
                f"REGIMECAST_OPERATION__{job}_CRON": "0 0 29 2 *"
                for job in ("WATCH", "VERIFY", "TRAIN")
            },
        }

    @contextmanager
    def serving(self):
        command = [BIN / "regimecast", "serve", "--port", self.port]
        with (
            (self.folder / "serve.log").open("w") as log,
            running(command, cwd=self.folder, env=self.environment, stderr=log, stdout=log) as own,
        ):
            wait_until(lambda: own.poll() is not None or "Serving" in self.log(), PATIENCE)
            assert own.poll() is None, self.log()
            yield own

    def log(self):
        return (self.folder / "serve.log").read_text()

    def set_clock(self, moment):
        (self.folder / "new clock").write_text(moment.isoformat())
        (self.folder / "new clock").replace(self.folder / "clock")

    def ask(self, path, **question):
        reply = httpx.post(f"{self.url}/{path}", json=question, timeout=60)
        return reply.raise_for_status().json()

    def deployment(self, job):
        return httpx.get(f"{self.url}/deployments/name/{job}/regimecast", timeout=60).json()

    def schedule_soon(self, job):
        """Move a deployment's schedule to now, and leave the rest to Prefect's scheduler."""
        identifier = self.deployment(job)["id"]

        def taken_up():
            soon = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=5)
            rule = {"rrule": f"DTSTART:{soon:%Y%m%dT%H%M%S}Z\nRRULE:FREQ=YEARLY", "timezone": "UTC"}
            change = {"schedules": [{"slug": "soon", "schedule": rule, "active": True}]}
            path = f"{self.url}/deployments/{identifier}"
            httpx.patch(path, json=change, timeout=60).raise_for_status()
            time.sleep(6)
            runs = self.ask("flow_runs/filter", deployments={"id": {"any_": [identifier]}})
            return any(datetime.fromisoformat(run["expected_start_time"]) == soon for run in runs)

        # A busy scheduler can miss so short a notice.
        wait_until(taken_up, PATIENCE)

    def ended(self, name):
        def find():
            runs = self.ask("flow_runs/filter", flow_runs={"name": {"any_": [name]}})
            return next((run for run in runs if run["end_time"]), None)

        return wait_until(find, PATIENCE)


def test_it_publishes_verifies_and_survives_a_crash_with_no_help(
    world_folder, s3, address, sentry, tmp_path
):
    reader = Reader(in_bucket(world_folder, tmp_path, s3, address).store)
    served = Served(tmp_path)
    served.set_clock(issue_time(STARTS[0]))
    with served.serving() as process:
        # The first round finds a bulletin missing, and starts a run. That one is killed.
        def issuing():
            return [
                child
                for child in psutil.Process(process.pid).children(recursive=True)
                for run in served.ask("flow_runs/filter", flow_runs={"name": {"like_": "issue 2"}})
                if child.environ().get("PREFECT__FLOW_RUN_ID") == run["id"]
            ]

        wait_until(issuing, PATIENCE)[0].send_signal(signal.SIGKILL)
        assert served.ended(f"issue {STARTS[0]}")["state_name"] == "Crashed"
        (crash,) = wait_until(lambda: sentry.events, PATIENCE)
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
        assert {f"forecast {STARTS[1]}", f"publish {STARTS[1]}"} <= {t["name"] for t in tasks}
        artifacts = {artifact["key"] for artifact in served.ask("artifacts/filter")}
        assert artifacts == {f"regimecast-{k}" for k in ("headline", "inputs", "scores", "status")}
        environment = served.environment | {"PREFECT_API_URL": served.url}
        status = run_program("status", cwd=tmp_path, env=environment)
        assert any(f"issue {STARTS[1]}" in s and "Completed" in s for s in status.out.splitlines())

        check_ins = [(c["monitor_slug"], c["status"]) for c in sentry.received("check_in")]
        assert set(check_ins) == {("regimecast-watch", "in_progress"), ("regimecast-watch", "ok")}
        assert len(sentry.events) == 1
    assert process.returncode == 0
    assert not answers(f"{served.url}/health")

"""A `regimecast serve` with its own Prefect server, whose clock the test sets."""

import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from tests.commands import BIN, free_port, running, wait_until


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
            wait_until(lambda: own.poll() is not None or "Serving" in self.log())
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
        wait_until(taken_up)

    def ended(self, name):
        def find():
            runs = self.ask("flow_runs/filter", flow_runs={"name": {"any_": [name]}})
            return next((run for run in runs if run["end_time"]), None)

        return wait_until(find)

"""Running commands as a user does, against a real Prefect server."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

BIN = Path(sys.executable).parent


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def succeeded(self):
        assert self.status == 0, self.err
        assert "Traceback" not in self.err
        return self

    def refused(self, *words):
        """Exit status 2 and one message, which has these words."""
        assert self.status == 2, self.err
        assert "Traceback" not in self.err
        (message,) = [line for line in self.err.splitlines() if line.startswith("Error")]
        assert all(word in message for word in words), message
        return self


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The wait timed out"
        time.sleep(0.2)
    return result


def answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


@contextmanager
def running(command, **options):
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def run_program(*arguments, program=BIN / "regimecast", **options):
    """The command in a process of its own."""
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """The API's address. Flows in this process use it; others need PREFECT_API_URL."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    port, home = free_port(), tmp_path_factory.mktemp("prefect")
    url = f"http://127.0.0.1:{port}/api"
    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", port]
    environment = os.environ | {"PREFECT_HOME": str(home)}
    with (
        (home / "server.log").open("w") as log,
        running(command, env=environment, stdout=log, stderr=log),
    ):
        wait_until(lambda: answers(f"{url}/health"))
        with temporary_settings({PREFECT_API_URL: url}):
            yield url
            from prefect.events.worker import EventsWorker
            from prefect.logging.handlers import APILogWorker

            for worker in (APILogWorker, EventsWorker):
                worker.drain_all(timeout=10)


@pytest.fixture
def offline_cli(capsys, tmp_path, monkeypatch):
    """Run a command that starts no flow, in this process and in `tmp_path`."""
    from flows.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def cli(prefect_server, offline_cli):
    """Run any command in this process and in `tmp_path`."""
    return offline_cli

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
# Seconds. On a busy machine, a Prefect server takes minutes to start. Only a failure waits so long.
PATIENCE = 600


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


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The wait timed out"
        time.sleep(0.2)
    return result


def answers(url):
    try:
        return httpx.get(url, verify=False).is_success  # certificates are slow to load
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


@contextmanager
def prefect_server_at(port, home):
    """`prefect server start`, with its records in `home`. Yields the API's address."""
    url = f"http://127.0.0.1:{port}/api"
    command = [BIN / "prefect", "server", "start", "--no-ui", "--host", "127.0.0.1", "--port", port]
    environment = os.environ | {"PREFECT_HOME": str(home)}
    home.mkdir(exist_ok=True)
    with (
        (home / "server.log").open("a") as log,
        running(command, env=environment, stdout=log, stderr=log) as server,
    ):
        wait_until(lambda: server.poll() is not None or answers(f"{url}/health"))
        assert server.poll() is None, (home / "server.log").read_text()
        yield url


def drain_prefect_queues():
    """Logs and task runs are sent in the background. Call this before their server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=30)
    EventsWorker.drain_all(timeout=30)


@pytest.fixture(scope="session")
def prefect_address(tmp_path_factory):
    with prefect_server_at(free_port(), tmp_path_factory.mktemp("prefect")) as url:
        yield url
        drain_prefect_queues()


@pytest.fixture
def prefect_server(prefect_address):
    """The API's address. Flows in this test use it; other processes need PREFECT_API_URL."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: prefect_address}):
        yield prefect_address


@pytest.fixture
def offline_cli(capsys, tmp_path, monkeypatch):
    """Run a command that needs no Prefect server, in this process and in `tmp_path`."""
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

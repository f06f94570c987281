"""Run the schedules in this process, with a Prefect server of its own if none is named."""

import asyncio
import logging
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import httpx
from prefect import get_client
from prefect.runner import Runner
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from flows.deployments import FLOWS, begin, deployments
from flows.orchestration import server_explained
from postproc.errors import InputError, ServiceError
from tasks.base.settings import Settings

LOOPBACK = "127.0.0.1"
STARTUP_SECONDS = 300

log = logging.getLogger(__name__)


def serve(settings: Settings, config: str | None, port: int) -> None:
    name = settings.operation.name
    with (
        nullcontext() if get_current_settings().api.url else local_server(port),
        server_explained(),
    ):
        # Prefect would pause the schedules whenever this process stops.
        runner = Runner(name, limit=len(FLOWS) + 1, pause_on_shutdown=False)
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
        for deployment in deployments(settings, config):
            runner.add_deployment(deployment)
        begin(name)
        log.info("Serving. The Prefect UI is at %s. Ctrl-C stops.", get_current_settings().ui_url)
        with suppress(KeyboardInterrupt):
            asyncio.run(runner.start())


@contextmanager
def local_server(port: int) -> Iterator[None]:
    """Prefect's temporary server has no scheduler, so this starts a real one."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(
            f"--port {port} cannot be used: {error.strerror}. Choose another, or set "
            "PREFECT_API_URL if a Prefect server runs there."
        ) from None
    url = f"http://{LOOPBACK}:{port}/api"
    log.info("Starting a Prefect server, with its records in %s", get_current_settings().home)
    command = ["-m", "prefect", "server", "start", "--host", LOOPBACK, "--port", str(port)]
    with subprocess.Popen(
        [sys.executable, *command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as server:
        try:
            _wait_for(server, url)
            with temporary_settings({PREFECT_API_URL: url}):
                yield
        finally:
            server.terminate()


def _wait_for(server: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return
        time.sleep(0.5)
    raise ServiceError("The Prefect server did not start. Run `prefect server start` to see why.")

"""Find or start the Prefect server that a command reports to."""

import atexit
import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, ParamSpec, TypeVar

import httpx
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from postproc.errors import InputError, ServiceError
from tasks.base.network_faults import connection_fault

if TYPE_CHECKING:
    from prefect import Flow

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
LOOPBACK = "127.0.0.1"
# It has no UI and no scheduler, which makes it quicker to start than `prefect server start`.
TEMPORARY_SERVER = """
import gc, sys, uvicorn
gc.set_threshold(50_000)  # imports are quicker with fewer collections
from prefect.server.api.server import create_app
app = create_app(ephemeral=True, final=True)
uvicorn.run(app, host=sys.argv[1], port=int(sys.argv[2]), log_level="error", lifespan="on")
"""

log = logging.getLogger(__name__)


def run_flow(
    flow: "Flow[Arguments, Result]", *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> Result:
    """Run a flow that needs no server. If one is at hand, the run is recorded there."""
    run: Callable[Arguments, Result] = flow.fn
    with ExitStack() as stack:
        try:
            if stack.enter_context(existing_server()):
                run = flow
        except (InputError, ServiceError) as fault:
            log.warning("%s Meanwhile this run is not recorded in Prefect.", fault)
        return run(*arguments, **keywords)


@contextmanager
def any_server(first: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Within this, flows report to the server at hand, or else to a temporary one.

    Args:
        first: Work that needs no server, and is done while a temporary one starts.
    """
    with existing_server() as url:
        if url:
            first()
        with temporary_settings({PREFECT_API_URL: url or _start_temporary_server(first)}):
            yield


@contextmanager
def existing_server() -> Iterator[str | None]:
    """Use the server at PREFECT_API_URL, or else that of a running `serve`. Yields its address."""
    if url := get_current_settings().api.url:
        require_server()
        yield url
    elif _address_file().exists() and _is_healthy(served := _address_file().read_text()):
        with temporary_settings({PREFECT_API_URL: served}):
            yield served
    else:
        yield None


def require_server() -> None:
    """Raise unless the server at PREFECT_API_URL answers, and accepts our credentials."""
    from prefect import get_client

    with server_explained(), get_client(sync_client=True) as client:
        client.read_flows(limit=1)


@contextmanager
def server_explained() -> Iterator[None]:
    url = get_current_settings().api.url
    try:
        yield
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        raise (InputError if status < 500 else ServiceError)(
            f"The Prefect server at {url} answered {status}",
            "Check PREFECT_API_URL, which ends in /api, and PREFECT_API_AUTH_STRING.",
        ) from None
    except httpx.TransportError as error:
        fault = connection_fault(str(url), error)
        raise ServiceError(
            f"The Prefect server at {url} cannot be reached ({fault.cause})",
            fault.remedy or "Start it, or correct PREFECT_API_URL.",
        ) from None


@contextmanager
def full_server(port: int) -> Iterator[None]:
    """A server with a scheduler and a UI, which other commands on this machine find too."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(
            f"--port {port} cannot be used: {error.strerror}",
            "Choose another, or set PREFECT_API_URL if a Prefect server runs there.",
        ) from None
    log.info("Starting a Prefect server, with its records in %s", get_current_settings().home)
    defaults = {
        # The page asks the address that it came from, whichever port or tunnel that is.
        "PREFECT_SERVER_UI_API_URL": "/api",
        # Prefect ends a run whose lease on its slot is lost, so leases must outlive a restart.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
            "prefect.server.concurrency.lease_storage.filesystem"
        ),
    }
    command = ["-m", "prefect", "server", "start", "--host", LOOPBACK, "--port", str(port)]
    url = _start(command, port, defaults)
    with temporary_settings({PREFECT_API_URL: url}):
        _address_file().write_text(url)
        try:
            yield
        finally:
            _address_file().unlink(missing_ok=True)


def _start_temporary_server(meanwhile: Callable[[], object]) -> str:
    if not get_current_settings().server.ephemeral.enabled:
        raise InputError(
            "This command needs a Prefect server, and PREFECT_SERVER_EPHEMERAL_ENABLED forbids a "
            "temporary one",
            "Set PREFECT_API_URL, or unset that variable.",
        )
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    command = ["-c", TEMPORARY_SERVER, LOOPBACK, str(port)]
    return _start(command, port, {"PREFECT_SERVER_UI_ENABLED": "false"}, meanwhile)


def _start(
    arguments: list[str],
    port: int,
    defaults: dict[str, str],
    meanwhile: Callable[[], object] = lambda: None,
) -> str:
    """Run a server in another Python until this one ends. Returns its address once it answers."""
    url, settings = f"http://{LOOPBACK}:{port}/api", get_current_settings()
    seconds = settings.server.ephemeral.startup_timeout_seconds
    with TemporaryFile("a+", errors="replace") as output:
        server = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=output,
            env=defaults | dict(os.environ),
        )
        # Prefect sends its last logs and task runs as Python ends, before `atexit` has its turn.
        atexit.register(_stop, server)
        meanwhile()
        deadline = time.monotonic() + seconds
        # This takes seconds, which would otherwise be spent waiting.
        import_module("prefect.flow_engine")
        while not _is_healthy(url):
            if server.poll() is not None:
                output.seek(0)
                raise ServiceError(
                    f"The Prefect server did not start: {_last_error(output.read())} Check its "
                    f"records in {settings.home} (PREFECT_HOME), or set PREFECT_API_URL to a "
                    "server that runs."
                )
            if time.monotonic() > deadline:
                _stop(server)
                raise ServiceError(
                    f"The Prefect server did not start within {seconds} seconds",
                    "Try again when this machine is less busy, set PREFECT_API_URL to a server "
                    "that runs, or raise PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS.",
                )
            time.sleep(0.1)
    return url


def _stop(server: "subprocess.Popen[bytes]") -> None:
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(20)
    server.kill()


def _is_healthy(url: str) -> bool:
    try:
        # Plain HTTP on loopback needs no certificates, which are slow to load.
        return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


def _last_error(output: str) -> str:
    errors = [line.strip() for line in output.splitlines() if "Error" in line.partition(":")[0]]
    return f"{errors[-1].rstrip('.')}." if errors else "it ended with no message."


def _address_file() -> Path:
    return get_current_settings().home / "regimecast-server-address"

"""Run the schedules in this process, with a Prefect server of its own if none is named."""

import asyncio
import logging
import signal
import sys
from contextlib import nullcontext, suppress

from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.utilities.services import ServiceErrorThresholdExceeded

from flows.deployments import FLOWS, begin, deployments
from flows.servers import full_server, require_server, server_explained
from postproc.errors import ServiceError
from tasks.base.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings, config: str | None, port: int) -> None:
    name = settings.operation.name
    # Until the runner takes over this signal, it would leave our server running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with nullcontext() if get_current_settings().api.url else full_server(port), server_explained():
        require_server()
        # Prefect would pause the schedules whenever this process stops.
        runner = Runner(name, limit=len(FLOWS) + 1, pause_on_shutdown=False)
        for deployment in deployments(settings, config):
            runner.add_deployment(deployment)
        begin(name)
        ui = get_current_settings().ui_url
        log.info("Serving. The Prefect UI is at %s. Ctrl-C stops.", ui)
        log.info("The headline, the status and the scores are at %s/artifacts", ui)
        try:
            with suppress(KeyboardInterrupt):
                asyncio.run(runner.start())
        except* ServiceErrorThresholdExceeded:
            raise ServiceError(
                f"The Prefect server at {get_current_settings().api.url} has stopped answering",
                "Start it, and `regimecast serve`, again.",
            ) from None

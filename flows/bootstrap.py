"""Fill the archive."""

from prefect import flow

from flows.steps import step
from postproc.errors import ServiceError
from tasks.service import Service
from tasks.sources import top_up


@flow(name="bootstrap")
def bootstrap_flow(config: str | None = None) -> None:
    if faults := step("fill the archive", top_up)(Service.open(config)):
        raise ServiceError(" ".join(faults))

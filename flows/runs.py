"""What a flow run tells its operator: its name, its artifacts and its failure."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prefect import get_client
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.runtime import flow_run

from flows.service import Service
from tasks.base.redaction import secrets_hidden
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.summary import summary
from tasks.operation import alerts, status
from tasks.releases.index import read_releases

log = logging.getLogger(__name__)


@contextmanager
def reported(flow: str, config: str | None) -> Iterator[Service]:
    """A flow's service. Whatever ends the flow reaches Sentry once, and shows no secret."""
    with alerts.reporting(flow), secrets_hidden():
        yield open_service(config)


def open_service(config: str | None) -> Service:
    service = Service.open(config)
    for release in read_releases(service.store).promoted()[-1:]:
        alerts.working_on(release=release.id)
    return service


def name_run(name: str) -> None:
    with get_client(sync_client=True) as client:
        client.update_flow_run(flow_run.id, name=name)


def warn(about: str, faults: Sequence[str]) -> None:
    """Faults that do not fail the run, and need a person if they last."""
    for fault in faults:
        log.warning("%s", fault)
    if faults:
        alerts.warn(" ".join(faults), about)


def show_bulletin(service: Service, bulletin: Bulletin) -> None:
    name, about = service.settings.operation.name, f"the bulletin of {bulletin.start}"
    create_markdown_artifact(summary(bulletin), f"{name}-headline", f"Headline of {about}")
    create_table_artifact(status.input_freshness(bulletin), f"{name}-inputs", f"Inputs of {about}")


def show_scores(service: Service) -> None:
    if rows := status.recent_scores(service.store):
        name = service.settings.operation.name
        create_table_artifact(rows, f"{name}-scores", status.scores_title(service.settings))

"""What a flow run tells its operator. A flow that runs with no server has no one to tell."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import httpx
from prefect import flow, get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext

from flows.service import Service
from tasks.bulletin.published import read_index
from tasks.bulletin.schema import Bulletin
from tasks.operation import alerts, status

# Prefect reads artifacts as Markdown. Ours use only its lists and tables, so any mark of emphasis,
# code, HTML or a link belongs to a user's or a provider's words.
INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>~&#@]|:(?=//)|(?<=www)\.", re.IGNORECASE)

log = logging.getLogger(__name__)


def current_run() -> FlowRun | None:
    """None if the flow's function was called without Prefect."""
    context = FlowRunContext.get()
    return context.flow_run if context else None


def scheduled_time() -> datetime | None:
    """When a deployment's run was due, or None for a run that a command started."""
    run = current_run()
    return run.expected_start_time if run and run.deployment_id else None


def is_deployed() -> bool:
    """Whether a schedule, `watch` or the Prefect UI started this run."""
    return scheduled_time() is not None


def name_run(name: str) -> None:
    if run := current_run():
        with _despite_outage(), get_client(sync_client=True) as client:
            client.update_flow_run(run.id, name=name)


def tag_run(tag: str) -> None:
    if run := current_run():
        with _despite_outage(), get_client(sync_client=True) as client:
            client.update_flow_run(run.id, tags=[*run.tags, tag])


def child_run(flow_name: str, run_name: str, work: Callable[[], None]) -> None:
    """Do a piece of this run's work as a run with its own name, log and artifacts."""
    if current_run():
        flow(name=flow_name, flow_run_name=run_name)(lambda: work())()
    else:
        work()


def warn(about: str, faults: Sequence[str]) -> None:
    """Faults that do not fail the run, and need a person if they last."""
    for fault in faults:
        log.warning("%s", fault)
    if faults:
        alerts.warn(" ".join(faults), about)


def show_result(service: Service, key: str, title: str, text: str) -> None:
    """Put what a command would print in the run's log, and in an artifact."""
    if current_run():
        get_run_logger().info("%s", text)
        with _despite_outage():
            create_markdown_artifact(
                _as_text(text), f"{service.settings.operation.name}-{key}", title
            )


def show_table(service: Service, key: str, title: str, rows: status.Rows) -> None:
    if rows and current_run():
        cells = [{column: _as_text(cell) for column, cell in row.items()} for row in rows]
        with _despite_outage():
            create_table_artifact(cells, f"{service.settings.operation.name}-{key}", title)


def show_bulletin(service: Service, bulletin: Bulletin) -> None:
    """Older bulletins have keys of their own, so that `headline` stays the newest one's."""
    newest = read_index(service.store).bulletins[0].start
    past, about = "past-" * (bulletin.start < newest), f"the bulletin of {bulletin.start}"
    headline = status.headline(service.store, bulletin)
    show_result(service, f"{past}headline", f"Headline of {about}", headline)
    show_table(service, f"{past}inputs", f"Inputs of {about}", status.input_freshness(bulletin))


def _as_text(words: str) -> str:
    return INLINE_MARKUP.sub(r"\\\g<0>", words)


@contextmanager
def _despite_outage() -> Iterator[None]:
    """A run's name or artifact is not worth its bulletin."""
    try:
        yield
    except httpx.HTTPError as error:
        log.warning("The Prefect server could not be told of this run's progress: %s", error)

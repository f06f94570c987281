"""Fill the archive."""

from prefect import flow

from flows.jobs import report_crash, running_job, start_if_owed
from flows.mapping import map_step
from flows.runs import is_deployed, name_run
from flows.service import Service
from flows.steps import step
from postproc.errors import ServiceError
from postproc.regimes.index import Definition
from tasks.archive.catalogue import Delivery
from tasks.archive.ensembles import not_yet_reduced, reduced_fields
from tasks.archive.models import archived_ensembles
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store import open_store
from tasks.operation.backlog import needs_quick_archive
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tasks.sources.filling import fill_archive


@flow(name="bootstrap", on_crashed=[report_crash])
def bootstrap_flow(config: str | None = None, quick: bool = False) -> None:
    """Fill the archive from the sources. It resumes where it stopped.

    Args:
        config: The settings file.
        quick: Fetch only what a first bulletin needs. A new service begins with that anyway.
    """
    with running_job("bootstrap", config) as service:
        settings, store = service.settings, service.store
        name_run(f"bootstrap from {clock.now():%Y-%m-%d %H:%M}")
        quick = quick or (is_deployed() and needs_quick_archive(settings, store))
        faults = step("fill the archive", fill_archive)(settings, store, quick=quick)
        for release in read_releases(store).promoted()[-1:]:
            decode_ensembles(service, load_definition(store, release.definition))
        start_if_owed(service, "train")
        if faults:
            raise ServiceError(
                f"{' '.join(faults)} All else is archived, and `regimecast train` works with what "
                "has arrived",
                "Run `regimecast bootstrap` again for the rest.",
            )


def decode_ensembles(service: Service, definition: Definition) -> None:
    """Reduce the deliveries that this definition has not met, as one mapped task each."""
    deliveries = not_yet_reduced(
        service.store, archived_ensembles(service.settings, service.store), definition
    )
    items = [(delivery, definition) for delivery in deliveries]
    map_step("decode reforecasts", _decode, service.settings, items)


def _decode(settings: Settings, item: tuple[Delivery, Definition]) -> None:
    reduced_fields(open_store(settings), *item)

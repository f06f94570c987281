"""Fill the archive."""

from prefect import flow

from flows.mapping import map_step
from flows.runs import reported
from flows.service import Service
from flows.steps import step
from postproc.errors import ServiceError
from postproc.regimes.index import Definition
from tasks.archive.catalogue import Delivery
from tasks.archive.ensembles import not_yet_reduced, reduced_fields
from tasks.archive.models import archived_ensembles
from tasks.base.settings import Settings
from tasks.base.store import open_store
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tasks.sources.filling import fill_archive


@flow(name="bootstrap")
def bootstrap_flow(config: str | None = None, quick: bool = False) -> None:
    with reported("bootstrap", config) as service:
        faults = step("fill the archive", fill_archive)(
            service.settings, service.store, quick=quick
        )
        for release in read_releases(service.store).promoted()[-1:]:
            decode_ensembles(service, load_definition(service.store, release.definition))
        if faults:
            raise ServiceError(
                f"{' '.join(faults)} All else is archived, and `regimecast train` works with what "
                "has arrived. Run `regimecast bootstrap` again for the rest."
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

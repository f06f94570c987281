"""Which archived runs belong to which of the settings' ensembles."""

from tasks.archive.catalogue import Catalogue, Delivery, read_catalogue
from tasks.base.settings import Settings
from tasks.base.settings.sources import ANY_MODEL, EnsembleSettings, default_model
from tasks.base.store.objects import Objects


def archived_ensembles(settings: Settings, store: Objects) -> list[Delivery]:
    """The deliveries in use of every model that the settings list."""
    catalogue = read_catalogue(store)
    return [d for table in settings.ensembles for d in model_deliveries(catalogue, table)]


def model_deliveries(catalogue: Catalogue, ensemble: EnsembleSettings) -> list[Delivery]:
    """One model's deliveries in use, in order of arrival, each with the model's id."""
    source = default_model(ensemble.source)
    deliveries = [d for d in catalogue.deliveries if d.model and default_model(d.source) == source]
    if source in ANY_MODEL:
        return [d for d in deliveries if d.model == ensemble.id and not d.unlisted]
    # A provider has one model, whatever the settings call it.
    return [delivery.model_copy(update={"model": ensemble.id}) for delivery in deliveries]

"""How far the archive has got. Nothing here reaches a provider."""

from tasks.archive.analyses import last_archived_day
from tasks.archive.ensembles import cycles_seen
from tasks.archive.loading import archived_ensembles
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources import sources_in_use


def backfill_complete(
    settings: Settings, store: Objects, *, quick: bool = False, for_training: bool = False
) -> bool:
    """Whether a bootstrap has nothing left to fetch but recent data and the providers' gaps.

    With `quick`, whether there is enough to train a first release on.
    """
    return last_archived_day(store) is not None and all(
        source.is_filled(quick=quick)
        for source in sources_in_use(settings, store)
        if source.is_trained_on or not for_training
    )


def model_cycles(settings: Settings, store: Objects) -> list[str]:
    """The cycles of the ensemble's runs in the archive, sorted."""
    return cycles_seen(archived_ensembles(settings, store))

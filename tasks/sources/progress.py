"""How far the archive has got. Nothing here reaches a provider."""

from datetime import timedelta

from tasks.archive.analyses import last_archived_day
from tasks.archive.ensembles import cycles_seen
from tasks.archive.loading import archived_ensembles
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources.ecmwf.plans import Planner

# What is newer than this is the business of each cycle's own top-up.
RECENT = timedelta(14)


def backfill_complete(settings: Settings, store: Objects) -> bool:
    """Whether a bootstrap has nothing left to fetch but recent data and the provider's gaps."""
    planner = Planner(settings, store)
    settled = clock.now().date() - RECENT
    return last_archived_day(store) is not None and not any(
        (order.set_date or order.days[0]) < settled and not planner.ledger.is_put_off(order)
        for order in planner.analyses()[0] + planner.year_of_sets()
    )


def model_cycles(settings: Settings, store: Objects) -> list[str]:
    """The cycles of the ensemble's runs in the archive, sorted."""
    return cycles_seen(archived_ensembles(settings, store))

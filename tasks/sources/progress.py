"""How far the archive has got. Nothing here reaches a provider."""

from datetime import timedelta

from tasks import clock
from tasks.archive.analyses import last_archived_day
from tasks.archive.ensembles import cycles_seen
from tasks.archive.loading import archived_ensembles
from tasks.service import Service
from tasks.sources.live.plans import Planner

# What is newer than this is the business of each cycle's own top-up.
RECENT = timedelta(14)


def backfill_complete(service: Service) -> bool:
    """Whether a bootstrap has nothing left to fetch but recent data and the provider's gaps."""
    planner = Planner(service)
    settled = clock.now().date() - RECENT
    return last_archived_day(service.store) is not None and not any(
        (order.set_date or order.days[0]) < settled and not planner.ledger.is_put_off(order)
        for order in planner.analyses()[0] + planner.year_of_sets()
    )


def model_cycles(service: Service) -> list[str]:
    """The cycles of the ensemble's runs in the archive, sorted."""
    return cycles_seen(archived_ensembles(service))

"""Where the archive's contents come from."""

from collections.abc import Sequence
from datetime import date

from postproc.errors import InputError
from tasks.archive.intake import intake
from tasks.service import Service
from tasks.settings import Settings
from tasks.sources.files import examine_local_files
from tasks.sources.simulated.source import SIMULATED_DRIVERS, deliver_simulated


def driver_places(settings: Settings) -> dict[str, str | None]:
    """The drivers in use and where each comes from; None is the analysis's own vortex wind."""
    if settings.drivers is not None:
        return {name: place for name, place in settings.drivers if place}
    return dict.fromkeys(SIMULATED_DRIVERS, "simulated") if settings.simulated else {}


def read_local_sources(service: Service) -> None:
    """Bring the archive up to date with every source that needs no network."""
    with intake(service.store) as arrivals:
        examine_local_files(service.settings, arrivals)
    if service.settings.simulated:
        deliver_simulated(service)


def top_up(service: Service, starts: Sequence[date] = ()) -> list[str]:
    """Add what is new, and the runs of these starts. Returns what could not be had, in words.

    A provider's passing fault is returned and not raised, so that a bulletin can still go out.
    """
    settings = service.settings
    if settings.analysis.source == "era5" or settings.ensemble.source in ("ecds", "mars"):
        raise InputError('Set analysis.source and ensemble.source to "files" or "simulated".')
    read_local_sources(service)
    return []

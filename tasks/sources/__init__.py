"""Where the archive's contents come from: one module or folder for each provider.

    files.py      the user's own GRIB, netCDF and tables
    simulated/    the demo's world
    ecmwf/        ERA5 from CDS, and the ECMWF ensemble from ECDS or MARS
    open_era5/    ERA5 from WeatherBench 2 and ARCO, with no account
    gefs/         NOAA's ensemble, its step 0 for the days that ERA5 lacks, and its temperature
    buckets/      the byte-range client that those two share
    era5.py       the days that ecmwf/ or open_era5/ has yet to fetch
    drivers.py    driver indices from the web
    series.py     impact series from the web
    web.py        the download of one table
    patterns.py   the official regime patterns
    zenodo.py     their download, by DOI

To add a provider, subclass `source.Source` in a new module and list it in `SOURCES`. Bootstraps,
top-ups, `--plan` and `doctor` then use it. To let the settings name it, give it a record in
`tasks/base/settings/source_facts.py`.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date

from tasks.archive.repair import repair_archive
from tasks.base.network_faults import each_cause_once
from tasks.base.settings import Settings
from tasks.base.store.kinds import CATALOGUE
from tasks.base.store.objects import Objects
from tasks.base.store.overlay import temporary_overlay
from tasks.sources.drivers import DriverIndices
from tasks.sources.ecmwf.source import Ecmwf
from tasks.sources.gefs.fresh import FreshAnalysis
from tasks.sources.gefs.source import Gefs
from tasks.sources.gefs.temperature import GefsTemperature
from tasks.sources.local import LocalFiles
from tasks.sources.open_era5.source import OpenEra5
from tasks.sources.patterns import OfficialPatterns
from tasks.sources.series import WebSeries
from tasks.sources.simulated.source import Simulation
from tasks.sources.source import Source

__all__ = [
    "read_local_sources",
    "require_tokens",
    "reread_local_sources",
    "sources_in_use",
    "top_up",
    "topped_up_for_preview",
]

# In the order of a top-up. Nothing can be trained without the patterns, so a fault in them should
# show first. The fresh analysis needs ERA5, and the drivers follow the queues, which may be slow.
SOURCES: tuple[type[Source], ...] = (
    LocalFiles,
    Simulation,
    OfficialPatterns,
    OpenEra5,
    Gefs,
    Ecmwf,
    FreshAnalysis,
    GefsTemperature,
    DriverIndices,
    WebSeries,
)

log = logging.getLogger(__name__)


def sources_in_use(settings: Settings, store: Objects) -> list[Source]:
    """The sources that the settings ask for."""
    return [kind(settings, store) for kind in SOURCES if kind.is_used(settings)]


def require_tokens(settings: Settings) -> None:
    """Raise if a source in use needs a token that is missing."""
    for kind in SOURCES:
        if kind.is_used(settings):
            kind.require_tokens(settings)


def read_local_sources(settings: Settings, store: Objects) -> list[str]:
    """Mend the archive and add what the sources that need no network have. Returns the faults."""
    faults = repair_archive(store)
    local = (source for source in sources_in_use(settings, store) if source.is_local)
    return faults + [fault for source in local for fault in source.top_up(())]


def reread_local_sources(settings: Settings, store: Objects) -> None:
    """For work that follows a bootstrap, and must not use a file's outdated contents."""
    if store.keys(CATALOGUE.folder()):
        for fault in read_local_sources(settings, store):
            log.warning("%s", fault)


def top_up(settings: Settings, store: Objects, starts: Sequence[date] = ()) -> list[str]:
    """Mend the archive, and add what is new and the runs of these starts. Returns the faults.

    A provider's fault is returned and not raised, so that a bulletin can still go out. The
    exception is a replay, which can wait out a refusal, an outage or a queue.
    """
    require_tokens(settings)
    faults = repair_archive(store)
    for source in sources_in_use(settings, store):
        faults += source.top_up(starts)
    return each_cause_once(faults)


@contextmanager
def topped_up_for_preview(
    settings: Settings, store: Objects, starts: Sequence[date]
) -> Iterator[Objects]:
    """A temporary view of the store, topped up for these starts. Faults are logged.

    A later bulletin must not inherit a preview's gaps or trial files, so nothing is kept. The
    exception is a queue, where jobs that the store did not know would hold up the bulletin's own.
    """
    require_tokens(settings)
    faults = []
    for source in sources_in_use(settings, store):
        if source.has_queue:
            faults += repair_archive(store) + source.top_up_without_deferring(starts)
    with temporary_overlay(store) as view:
        faults += repair_archive(view)
        for source in sources_in_use(settings, view):
            if not source.has_queue:
                faults += source.top_up(starts)
        for fault in dict.fromkeys(faults):
            log.warning("%s", fault)
        yield view

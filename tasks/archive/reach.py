"""How far the clock and the archive let a forecast reach."""

from datetime import date, timedelta

from postproc.calendar import as_date
from tasks.archive.analyses import last_archived_day
from tasks.archive.delays import source_delays
from tasks.archive.models import archived_ensembles
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.settings.source_facts import ERA5_SOURCES
from tasks.base.settings.sources import ANY_MODEL
from tasks.base.store.objects import Objects

# A user's forecast files that stopped longer ago than this no longer hold the service back.
ABANDONED_AFTER = timedelta(31)


def newest_start(settings: Settings, store: Objects) -> date:
    """The newest whose issue time has come; with local files, the newest that they reach."""
    reach = (clock.now() - timedelta(hours=settings.schedule.delay_hours)).date()
    if settings.analysis.source not in ERA5_SOURCES and (last := last_archived_day(store)):
        reach = min(reach, as_date(last) + timedelta(settings.analysis_delay))
    if all(table.source in ANY_MODEL for table in settings.ensembles):
        offsets = source_delays(settings).run_offsets
        forecasts = (d for d in archived_ensembles(settings, store) if d.kind == "forecast")
        served = (run - timedelta(offsets[d.model]) for d in forecasts for run in d.starts_in_use)
        if recent := [start for start in served if reach - ABANDONED_AFTER <= start <= reach]:
            # Several models, or one with another delay, run on days that are not starts.
            if list(offsets.values()) == [0]:
                return max(recent)
            reach = min(reach, settings.schedule.next_start(max(recent) - timedelta(1)))
    return settings.schedule.start_by(reach)

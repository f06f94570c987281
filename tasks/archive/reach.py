"""How far the clock and the archive let a forecast reach."""

from datetime import date, timedelta

from postproc.calendar import as_date
from postproc.cases.delays import ANALYSIS_DELAY
from tasks.archive.analyses import last_archived_day
from tasks.archive.models import archived_ensembles
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects

# A user's forecast files that stopped longer ago than this no longer hold the service back.
ABANDONED_AFTER = timedelta(31)


def newest_start(settings: Settings, store: Objects) -> date:
    """The newest whose issue time has come; with local files, the newest that they reach."""
    reach = (clock.now() - timedelta(hours=settings.schedule.delay_hours)).date()
    if settings.analysis.source != "era5" and (last := last_archived_day(store)):
        reach = min(reach, as_date(last) + timedelta(ANALYSIS_DELAY))
    if settings.ensemble.source in ("files", "simulated"):
        forecasts = (d for d in archived_ensembles(settings, store) if d.kind == "forecast")
        runs = [s for d in forecasts for s in d.starts if reach - ABANDONED_AFTER <= s <= reach]
        if runs:
            return max(runs)
    return settings.schedule.start_by(reach)

"""Which starts a command is about."""

from datetime import date, timedelta

from postproc.calendar import as_date
from postproc.cases.delays import ANALYSIS_DELAY
from postproc.errors import InputError
from tasks import clock
from tasks.archive.analyses import last_archived_day
from tasks.archive.loading import archived_ensembles
from tasks.bulletin.published import read_bulletin
from tasks.releases.index import read_releases
from tasks.service import Service
from tasks.sources import read_local_sources

# A user's forecast files that stopped longer ago than this no longer hold the service back.
ABANDONED_AFTER = timedelta(31)


def newest_start(service: Service) -> date:
    """The newest whose issue time has come; with local files, the newest that they reach."""
    settings = service.settings
    reach = (clock.now() - timedelta(hours=settings.schedule.delay_hours)).date()
    if settings.analysis.source != "era5" and (last := last_archived_day(service.store)):
        reach = min(reach, as_date(last) + timedelta(ANALYSIS_DELAY))
    if settings.ensemble.source in ("files", "simulated"):
        forecasts = (d for d in archived_ensembles(service) if d.kind == "forecast")
        runs = [s for d in forecasts for s in d.starts if reach - ABANDONED_AFTER <= s <= reach]
        if runs:
            return max(runs)
    return settings.schedule.start_by(reach)


def require_due(service: Service, start: date) -> None:
    schedule, now = service.settings.schedule, clock.now()
    if schedule.issue_time(start) > now:
        raise InputError(
            f"The start {start} is in the future: it is not due until "
            f"{schedule.issue_time(start):%Y-%m-%d %H:%M} UTC. The newest is "
            f"{schedule.newest_start(now)}."
        )


def starts_between(service: Service, first: date, last: date) -> list[date]:
    if last < first:
        raise InputError(f"--through {last} is before {first}. Swap them.")
    if not (starts := service.settings.schedule.starts(first, last)):
        weekdays = ", ".join(service.settings.schedule.weekdays)
        raise InputError(f"No start ({weekdays}) lies from {first} to {last}. Widen the range.")
    require_due(service, starts[-1])
    return starts


def named_starts(service: Service, start: date | None, through: date | None) -> list[date]:
    """What `--start` and `--through` name, if anything. Each must be due, and have a release."""
    releases = read_releases(service.store)
    if start is None:
        if through:
            raise InputError("--through needs --start, the first day of the range. Add it.")
        releases.current()
        return []
    require_due(service, start)
    starts = starts_between(service, start, through) if through else [start]
    # A bulletin that is out needs no release, which may have been rolled back since.
    if first := next((s for s in starts if read_bulletin(service.store, s) is None), None):
        releases.serving(first)
    return starts


def requested_starts(service: Service, start: date | None, through: date | None) -> list[date]:
    """The named starts, or else the newest."""
    if starts := named_starts(service, start, through):
        return starts
    read_local_sources(service)
    return named_starts(service, newest_start(service), None)

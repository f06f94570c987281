"""Which starts a command is about."""

from collections.abc import Sequence
from datetime import date, timedelta

from postproc.calendar import as_date
from postproc.errors import InputError
from tasks.archive.analyses import last_archived_day
from tasks.archive.models import archived_ensembles
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.published import read_bulletin
from tasks.releases.index import read_releases

FARTHEST_START = timedelta(31)


def require_due(settings: Settings, start: date) -> None:
    schedule, now = settings.schedule, clock.now()
    if schedule.issue_time(start) > now:
        raise InputError(
            f"The start {start} is in the future: it is not due until "
            f"{schedule.issue_time(start):%Y-%m-%d %H:%M} UTC",
            f"The newest is {schedule.newest_start(now)}.",
        )


def starts_between(settings: Settings, first: date, last: date) -> list[date]:
    if last < first:
        raise InputError(f"--through {last} is before {first}", "Swap them.")
    if not (starts := settings.schedule.starts(first, last)):
        weekdays = ", ".join(settings.schedule.weekdays)
        raise InputError(f"No start ({weekdays}) lies from {first} to {last}", "Widen the range.")
    require_due(settings, starts[-1])
    return starts


def check_request(
    settings: Settings, store: Objects, start: date | None, through: date | None, *, preview: bool
) -> None:
    """Raise unless `issue` can be asked for this. It is quick, and fetches nothing."""
    if preview and through:
        raise InputError("--preview shows one start", "For a range, use `regimecast hindcast`.")
    named_starts(settings, store, start, through)


def named_starts(
    settings: Settings, store: Objects, start: date | None, through: date | None
) -> list[date]:
    """What `--start` and `--through` name, if anything. Each must be due, and have a release."""
    releases = read_releases(store)
    if start is None:
        if through:
            raise InputError("--through needs --start, the first day of the range", "Add it.")
        releases.current()
        return []
    require_due(settings, start)
    starts = starts_between(settings, start, through) if through else [start]
    # A bulletin that is out needs no release, which may have been rolled back since.
    if first := next((s for s in starts if read_bulletin(store, s) is None), None):
        releases.serving(first)
    return starts


def require_near_data(settings: Settings, store: Objects, starts: Sequence[date]) -> None:
    """Refuse a named start far past the archive's end, which `latest.json` would then stay on.

    Call it after the top-up. A scheduled start is not held to this: it goes out degraded.
    """
    ends = [start for d in archived_ensembles(settings, store) for start in d.starts_in_use]
    if (last_analysis := last_archived_day(store)) is not None:
        ends.append(as_date(last_analysis))
    if ends and (beyond := [start for start in starts if start > max(ends) + FARTHEST_START]):
        raise InputError(
            f"The start {beyond[0]} is over {FARTHEST_START.days} days past the data, which end "
            f"on {max(ends)}",
            "Check the day, or add newer data.",
        )

"""On which weekdays each model runs, and so which of its runs a bulletin waits for."""

from collections.abc import Iterable
from datetime import date, timedelta

from tasks.archive.catalogue import Delivery
from tasks.base.settings.schedule import WEEKDAYS, ScheduleSettings
from tasks.base.settings.sources import EnsembleSettings

# A model's calendar is read from its runs in this much time before the one in question.
RECENT = timedelta(35)
# Runs over a shorter time than this do not show that a weekday of the schedule has none.
LONG_ENOUGH = timedelta(14)


def due_run(
    ensemble: EnsembleSettings,
    schedule: ScheduleSettings,
    deliveries: Iterable[Delivery],
    newest_possible: date,
) -> date:
    """The start of the model's last run on or before a day, whether or not it has arrived.

    Args:
        deliveries: The model's archived files, which show its weekdays if the settings do not.
    """
    weekdays = {WEEKDAYS.index(day) for day in ensemble.weekdays or ()}
    if not weekdays and ensemble.source == "files":
        weekdays = _weekdays_seen(schedule, deliveries, newest_possible)
    age = min(((newest_possible.weekday() - day) % 7 for day in weekdays), default=0)
    return newest_possible - timedelta(age)


def _weekdays_seen(
    schedule: ScheduleSettings, deliveries: Iterable[Delivery], last: date
) -> set[int]:
    """The weekdays of the recent real-time runs, or none if they may just follow the schedule."""
    starts = (start for d in deliveries if d.kind == "forecast" for start in d.starts)
    recent = [start for start in starts if last - RECENT <= start <= last]
    if recent and (
        max(recent) - min(recent) >= LONG_ENOUGH or not all(map(schedule.is_start, recent))
    ):
        return {start.weekday() for start in recent}
    return set()

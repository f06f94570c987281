"""The chance of the operator's events. Each entry holds its condition, and is verified by that."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

import numpy as np

from regimecast.periods import leads_between, named_days
from regimecast.views import event
from tasks.base.settings import Settings
from tasks.bulletin.impact_schema import ImpactSeries
from tasks.bulletin.parts import DECIMALS
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.view_schema import EVENT_PERIODS, Event, VerifiedEvent
from tasks.bulletin.views.view import Fields, Paths, View, period_label
from tasks.bulletin.wording import condition_text


class Events(View):
    name = "events"
    forecast_type, outcome_type, target_fields = Event, VerifiedEvent, ("name", "period")

    def targets(self, settings: Settings, bulletin: Bulletin) -> Iterator[Fields]:
        return event_targets(settings, bulletin.start, bulletin.impact_series)

    def notes(self, settings: Settings, bulletin: Bulletin) -> list[str]:
        return event_notes(settings, bulletin.impact_series)

    def measure(self, paths: Paths, target: Event) -> float:
        if not set(self.series(target)) <= set(paths.series):
            return np.nan
        leads = self.leads(paths.start, target)
        happens = event(
            target.condition, paths.index, paths.series, paths.start, leads, target.weekdays
        )
        return round(float(happens.mean()), DECIMALS)

    def series(self, target: Event) -> list[str]:
        return target.condition.series

    def rests_on_analyses(self, target: Event) -> bool:
        return target.condition.series != target.condition.names

    def scorecard_label(self, start: date, target: Event) -> str:
        """An event whose condition has changed is another event."""
        return period_label(f"{target.name}: {condition_text(target.condition)}", target.period)


def event_targets(
    settings: Settings, start: date, series: Sequence[ImpactSeries]
) -> Iterator[Fields]:
    """Each event that can be forecast from these series, in each period that it fits in."""
    described = [each.model_dump() for each in series]
    for table in settings.events:
        # `event_notes` gives the cause.
        with suppress(ValueError):
            fields = table.model_dump() | {"weekdays": table.condition.weekdays_in(described)}
            for period in EVENT_PERIODS:
                first_day, last_day = named_days(period, start) or (start, start)
                if table.days <= len(leads_between(start, first_day, last_day)):
                    yield fields | {"period": period, "first_day": first_day, "last_day": last_day}


def event_notes(settings: Settings, series: Sequence[ImpactSeries]) -> list[str]:
    """Why each event that cannot be forecast from these series is left out."""
    described, notes = [each.model_dump() for each in series], []
    for table in settings.events:
        try:
            table.condition.weekdays_in(described)
        except ValueError as error:
            notes.append(f"The event {table.name} is left out: {error}.")
    return notes

"""The [[events]] tables."""

from collections.abc import Sequence
from typing import Self

from pydantic import StrictFloat, StrictInt, model_validator

from regimecast.conditions import Condition
from regimecast.periods import SPELL_LEADS
from tasks.base.settings.section import Label, Section
from tasks.base.settings.site import ImpactSettings

MAX_EVENTS = 100


class EventSettings(Section):
    """One [[events]] table. Thresholds are by the name of a series or a regime."""

    name: Label
    """What readers see."""
    below: dict[Label, StrictFloat] = {}
    """Thresholds by the name of a series, in its unit, or by a regime's code, in its index."""
    above: dict[Label, StrictFloat] = {}
    """The same. A value on its threshold does not count. Give a name in both for a range."""
    days: StrictInt = 1
    """All of it must hold on this many days running, up to 30."""

    @property
    def condition(self) -> Condition:
        return Condition(self.below, self.above, self.days)

    @model_validator(mode="after")
    def _fits_a_period(self) -> Self:
        if self.days > (most := len(SPELL_LEADS)):
            raise ValueError(f"days = {self.days} cannot fit in the longest period, of {most} days")
        return self


def require_sense(events: Sequence[EventSettings], impacts: Sequence[ImpactSettings]) -> None:
    """Raise ValueError for any fault that shows without reading the series."""
    names = [event.name for event in events]
    for event in events:
        if names.count(event.name) > 1:
            raise ValueError(f"two [[events]] tables have the name {event.name!r}; change one")
        try:
            condition = event.condition
            condition.require_names([impact.name for impact in impacts])
            for impact in impacts:
                condition.require_bounds(impact.name, impact.bounds or (None, None))
        except ValueError as error:
            raise ValueError(f"the event {event.name!r}: {error}") from None

"""What a view declares. The defaults are those of the chance that something happens."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from operator import attrgetter
from typing import Any

import numpy as np
import xarray as xr

from postproc.verification.scores import squared_error
from regimecast.periods import leads_between
from tasks.base.settings import Settings
from tasks.bulletin.parts import Outcome, Part
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.view_schema import Chance, VerifiedChance

Fields = dict[str, Any]
# One number, or one for each regime or tercile.
Value = float | Mapping[Any, float]


@dataclass(frozen=True, eq=False)
class Paths:
    """The weather from a start to lead 62. What was observed is one member, NaN where unknown."""

    start: date
    index: xr.DataArray = field(default_factory=xr.DataArray)  # by member, lead and regime
    classifier: xr.Dataset | None = None  # of the four classic regimes
    series: Mapping[str, np.ndarray] = field(default_factory=dict)  # each by member and lead
    # The newest day of each observed series. An unknown day before it is a gap.
    series_until: Mapping[str, date] = field(default_factory=dict)


def period_label(subject: str, period: str) -> str:
    """A scorecard label for a table of subjects by period. No name has a line break."""
    return f"{subject}\n{period}"


class View(ABC):
    """One kind of question that is asked of paths. A target is one such question."""

    name: str  # of its list in `bulletin.json`, and in `verification.json`
    forecast_type: type[Part] = Chance  # of an entry in the first: a target and its forecast
    outcome_type: type[Outcome] = VerifiedChance  # of an entry in the second
    target_fields: tuple[str, ...] = ("name",)  # they tell a bulletin's targets apart
    sorted_by: tuple[str, ...] = ()  # the outcomes' order, if it is not the forecasts'
    quantity, observed_as = "probability", "happened"  # the fields that are scored
    headline = "forecast"  # the method to act on
    score = staticmethod(squared_error)
    smallest_revision = 0.0  # any smaller change in an outcome is rounding

    def targets(self, settings: Settings, bulletin: Bulletin) -> Iterable[Fields]:
        """Each target's fields, or none if the forecasts are not read off the trajectories."""
        return ()

    def notes(self, settings: Settings, bulletin: Bulletin) -> list[str]:
        """Why any target that the settings ask for is left out."""
        return []

    @abstractmethod
    def measure(self, paths: Paths, target: Any) -> Any:
        """The mean over the members, with NaN in it if a day that it needs is unknown.

        On the trajectories this is the forecast, on climatological paths the reference, and on
        the observations the outcome.
        """

    def forecast(self, fields: Fields, forecast: Paths, climatology: Paths) -> Any:
        """The bulletin's entry for one of the `targets`."""
        target = self.forecast_type.model_construct(**fields)
        numbers = (self.measure(paths, target) for paths in (forecast, climatology))
        return self.forecast_type.model_validate(fields | self.forecast_fields(*numbers))

    def leads(self, start: date, target: Any) -> range:
        return leads_between(start, target.first_day, target.last_day)

    def series(self, target: Any) -> Iterable[str]:
        """The names of the impact series that a target rests on."""
        return ()

    def rests_on_analyses(self, target: Any) -> bool:
        """If so, its outcome is preliminary while they are."""
        return True

    def scorecard_label(self, start: date, target: Any) -> str | None:
        """The scorecard pools the targets of all starts that share a label. None is left off."""
        return ", ".join(str(getattr(target, name)) for name in self.target_fields)

    # The rest says where its numbers lie in the published JSON.

    def forecast_fields(self, forecast: Any, climatology: Any) -> Fields:
        return {self.quantity: forecast, "climatology": climatology}

    def outcome_fields(self, observed: Any) -> Fields:
        return {self.observed_as: observed}

    def score_fields(self, by_quantity: dict[str, float]) -> Any:
        return by_quantity[self.quantity]

    def forecasts(self, target: Any) -> dict[str, dict[str, Value]]:
        """By quantity and method, climatology among them."""
        forecast = getattr(target, self.quantity)
        return {self.quantity: {self.headline: forecast, "climatology": target.climatology}}

    def observed(self, outcome: Any, quantity: str) -> Value:
        return getattr(outcome, self.observed_as)

    def entries(self, document: Bulletin | Verification | None) -> dict[Any, Any]:
        """A bulletin's targets or a verification's outcomes, by their `target_fields`."""
        kind = self.forecast_type if isinstance(document, Bulletin) else self.outcome_type
        entries = getattr(document, self.name, ())
        key = attrgetter(*self.target_fields)
        return {key(entry): entry for entry in map(kind.model_validate, entries)}

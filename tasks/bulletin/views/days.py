"""Each day's active, leading and classic regimes."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache

from postproc.calendar import WINTER_MONTHS
from postproc.trajectories.periods import DAILY_LEADS
from postproc.trajectories.views import daily_probabilities
from regimecast.periods import leads_between
from tasks.base.settings import Settings
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.view_schema import Day, VerifiedDay
from tasks.bulletin.views.view import Fields, Paths, Value, View


class Days(View):
    name = "days"
    forecast_type, outcome_type, target_fields = Day, VerifiedDay, ("day",)
    quantity = observed_as = "active"

    def targets(self, settings: Settings, bulletin: Bulletin) -> Iterator[Fields]:
        return ({"day": bulletin.start + timedelta(lead)} for lead in DAILY_LEADS)

    def measure(self, paths: Paths, target: Day) -> Fields:
        return {
            name: by_lead[(target.day - paths.start).days]
            for name, by_lead in _all_days(paths).items()
            if name != "four" or target.day.month in WINTER_MONTHS
        }

    def leads(self, start: date, target: Day) -> range:
        return leads_between(start, target.day, target.day)

    def scorecard_label(self, start: date, target: Day) -> str:
        return str((target.day - start).days)

    def forecast_fields(self, forecast: Fields, climatology: Fields) -> Fields:
        return forecast | {"climatology": climatology}

    def outcome_fields(self, observed: Fields) -> Fields:
        return observed

    def forecasts(self, target: Day) -> dict[str, dict[str, Value]]:
        return {"active": {"forecast": target.active, "climatology": target.climatology.active}}


@lru_cache(2)
def _all_days(paths: Paths) -> dict[str, list[dict[str, float]]]:
    """By field, lead and regime. All days at once are much quicker than one at a time."""
    chances = daily_probabilities(paths.index.sel(lead=slice(DAILY_LEADS[-1])), paths.classifier)
    return {
        name: [dict(zip(regimes, day, strict=True)) for day in chance.values.tolist()]
        for name, chance in chances.items()
        for regimes in [chance["regime"].values.tolist()]
    }

"""The share of active days in calendar weeks and months."""

from collections.abc import Iterator
from datetime import date

from postproc.trajectories.periods import calendar_periods
from regimecast.views import share_active
from tasks.base.settings import Settings
from tasks.bulletin.parts import by_regime
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.view_schema import Period, VerifiedPeriod
from tasks.bulletin.views.view import Fields, Paths, Value, View


class Periods(View):
    name = "periods"
    forecast_type, outcome_type, target_fields = Period, VerifiedPeriod, ("period",)
    sorted_by = ("last_day", "period")
    quantity = observed_as = "share_active"

    def targets(self, settings: Settings, bulletin: Bulletin) -> Iterator[Fields]:
        horizon = bulletin.trajectories.skill_horizon if bulletin.trajectories else 0
        for period in calendar_periods(bulletin.start):
            leads = period.leads(bulletin.start)
            inside = sum(lead <= horizon for lead in leads)
            basis = "forecast" if 2 * inside > len(leads) else "climatology"
            yield vars(period) | {"period": period.name, "basis": basis}

    def measure(self, paths: Paths, target: Period) -> Value:
        shares = share_active(paths.index, self.leads(paths.start, target))
        return by_regime(shares.values.mean(axis=0))

    def scorecard_label(self, start: date, target: Period) -> None:
        """A period lies at another lead from each start."""

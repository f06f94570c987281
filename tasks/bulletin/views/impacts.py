"""The tercile of an impact series' mean. `tasks/bulletin/impacts` makes the forecasts."""

from datetime import date
from math import isnan
from typing import Any

import numpy as np

from postproc.calendar import as_date
from postproc.impacts.normal import weekday
from postproc.impacts.periods import period_means
from postproc.impacts.terciles import tercile
from postproc.trajectories.paths import LEADS
from postproc.verification.scores import ranked_probability_score
from tasks.bulletin.impact_schema import (
    Impact,
    ImpactOutcome,
    ImpactPeriod,
    ImpactPeriodOutcome,
    TercileForecast,
    TercileOutcome,
)
from tasks.bulletin.parts import DECIMALS, TERCILES
from tasks.bulletin.views.view import Fields, Paths, Value, View, period_label

THIRDS = dict.fromkeys(TERCILES, round(1 / 3, DECIMALS))


class Terciles(View):
    quantity = "tercile"
    score = staticmethod(ranked_probability_score)

    def measure(self, paths: Paths, target: Any) -> Fields:
        """Unknown until the series has passed the period. The mean has nine figures."""
        (name,), leads = self.series(target), self.leads(paths.start, target)
        days = np.datetime64(paths.start) + LEADS
        expected = np.isin(weekday(days) + 1, target.weekdays)
        last_day = as_date(days[leads][expected[leads]][-1])
        if name not in paths.series or paths.series_until.get(name, date.max) < last_day:
            return {"mean": np.nan}
        mean = period_means(paths.series[name], leads, expected, target.least_share).mean()
        if isnan(mean):
            return {"mean": np.nan}
        mean, limits = float(f"{mean:.9g}"), np.array([target.lower_limit, target.upper_limit])
        return {"mean": mean, "tercile": TERCILES[tercile(np.array(mean), limits)]}

    def series(self, target: Any) -> tuple[str]:
        return (getattr(target, self.target_fields[0]),)

    def rests_on_analyses(self, target: Any) -> bool:
        return False

    def outcome_fields(self, observed: Fields) -> Fields:
        return observed

    def forecasts(self, target: TercileForecast) -> dict[str, dict[str, Value]]:
        return {"tercile": {"forecast": target.probability, "climatology": THIRDS}}

    def observed(self, outcome: TercileOutcome, quantity: str) -> Value:
        return {name: float(name == outcome.tercile) for name in TERCILES}


class Impacts(Terciles):
    """Week 3 of each series."""

    name = "impacts"
    forecast_type, outcome_type = Impact, ImpactOutcome


class ImpactPeriods(Terciles):
    """Every period of each series."""

    name = "impact_periods"
    forecast_type, outcome_type = ImpactPeriod, ImpactPeriodOutcome
    target_fields = ("series", "period")

    def scorecard_label(self, start: date, target: ImpactPeriod) -> str | None:
        """A calendar period lies at another lead from each start."""
        is_by_lead = target.period.startswith("week")
        return period_label(target.series, target.period) if is_by_lead else None

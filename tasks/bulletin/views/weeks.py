"""Weeks 2 to 4. Each method forecasts them, and the trajectories are made to agree."""

from postproc.names import HEADLINE, QUANTITIES, REGIMES
from postproc.regimes.activity import week_activity
from tasks.bulletin.parts import INDEX_DECIMALS, INDEX_ROUNDING, by_regime
from tasks.bulletin.schema import VerifiedWeek, Week
from tasks.bulletin.views.view import Fields, Paths, Value, View


class Weeks(View):
    name = "weeks"
    forecast_type, outcome_type, target_fields = Week, VerifiedWeek, ("week",)
    quantity, headline = "share_active", HEADLINE
    smallest_revision = INDEX_ROUNDING

    def measure(self, paths: Paths, target: Week) -> Fields:
        index = paths.index.values[:, self.leads(paths.start, target)]
        activity = week_activity(index)
        daily = index.mean(axis=0, dtype=float).round(INDEX_DECIMALS)
        return {
            "observed": {name: by_regime(activity[name].mean(axis=0)) for name in QUANTITIES},
            "index": dict(zip(REGIMES, daily.T.tolist(), strict=True)),
        }

    def outcome_fields(self, observed: Fields) -> Fields:
        return observed

    def score_fields(self, by_quantity: dict[str, float]) -> dict[str, float]:
        return by_quantity

    def forecasts(self, target: Week) -> dict[str, dict[str, Value]]:
        return {q: {m: getattr(own, q) for m, own in target.methods.items()} for q in QUANTITIES}

    def observed(self, outcome: VerifiedWeek, quantity: str) -> Value:
        return getattr(outcome.observed, quantity)

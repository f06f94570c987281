"""How one start did. The site keeps this, so that a cycle need not read every bulletin."""

from typing import Self

from pydantic import BaseModel

from tasks.bulletin.model_forecasts import model_forecasts
from tasks.bulletin.parts import Regime
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views import VIEWS
from tasks.bulletin.views.weeks import Weeks
from tasks.bulletin.wording import named_regimes
from tasks.verification.table import outcome_rows


class StartScores(BaseModel):
    """A model's method is known by the model's id, whatever its name and place were at the time."""

    # By view, method and the target's label: the method's score, and climatology's.
    scores: dict[str, dict[str, dict[str, tuple[float, float]]]] = {}
    titles: dict[str, str] = {}  # of the models' methods
    first_model: str | None = None  # the method that was published as `ensemble`

    @classmethod
    def of(cls, bulletin: Bulletin, verification: Verification | None) -> Self:
        models = model_forecasts(bulletin)
        keys = {model.method: model.key for model in models}
        start = cls(titles={m.key: m.title for m in models}, first_model=keys.get("ensemble"))
        for view in VIEWS:
            methods = keys | {view.headline: view.headline}
            for row in outcome_rows(view, bulletin, verification):
                counts = row.outcome and row.quantity == view.quantity and row.method in methods
                if counts and (label := view.scorecard_label(row.start, row.target)):
                    own = start.scores.setdefault(view.name, {}).setdefault(methods[row.method], {})
                    own[label] = row.score(row.forecast), row.score(row.reference)
        return start


def lean_came_true(bulletin: Bulletin, verification: Verification | None) -> dict[Regime, bool]:
    """Whether each named regime fell on the forecast side of usual; empty until verified."""
    week, outlook = bulletin.week(), bulletin.outlook
    if (outcome := Weeks().entries(verification).get(week.week)) is None:
        return {}
    observed, usual = outcome.observed.share_active, week.methods["climatology"].share_active
    return {
        regime: (observed[regime] > usual[regime]) == (regime in outlook.more)
        for regime in named_regimes(week, outlook.more, outlook.less)
    }

"""How one start did. The site keeps this, so that a cycle need not read every bulletin."""

from typing import Self

from pydantic import BaseModel

from tasks.bulletin.model_forecasts import model_forecasts
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views import VIEWS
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

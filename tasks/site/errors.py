"""One bulletin's errors by lead day and by model, which the history table does not hold."""

import numpy as np
from pydantic import BaseModel

from postproc.names import HEADLINE
from tasks.bulletin.parts import Probabilities
from tasks.site.issues import Issue
from tasks.site.models import model_forecasts

DECIMALS = 6


class Errors(BaseModel):
    """Squared errors, averaged over the regimes."""

    # By lead: of the chance of being active, the forecast's and then climatology's.
    daily: dict[int, tuple[float, float]] = {}
    # By week: of `share_active`, the blend's, climatology's, and each model's under its title.
    weekly: dict[int, dict[str, float]] = {}

    @classmethod
    def of(cls, issue: Issue) -> "Errors":
        bulletin = issue.bulletin
        observed = (
            {day.day: day.active for day in issue.verification.days} if issue.verification else {}
        )
        titles = {name: name for name in (HEADLINE, "climatology")}
        titles |= {forecast.method: forecast.title for forecast in model_forecasts(bulletin)}
        return cls(
            daily={
                (day.day - bulletin.start).days: (
                    _error(day.active, observed[day.day]),
                    _error(day.climatology.active, observed[day.day]),
                )
                for day in bulletin.days
                if day.day in observed
            },
            weekly={
                number: {
                    title: round(week.scores[method]["share_active"], DECIMALS)
                    for method, title in titles.items()
                    if method in week.scores
                }
                for number, week in issue.verified.items()
            },
        )


def _error(forecast: Probabilities, observed: Probabilities) -> float:
    return round(float(np.mean([(forecast[r] - observed[r]) ** 2 for r in forecast])), DECIMALS)

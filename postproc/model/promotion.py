"""What a trained model must show before it may be used."""

import numpy as np

from postproc.arrays import Arrays
from postproc.calendar import DAY, SEASONS, as_days, season, winter_year
from postproc.cases.inputs import Inputs
from postproc.model.forecast import Model, forecast_starts
from postproc.model.training import Training
from postproc.names import HEADLINE, MAIN_WEEK
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.scores import regime_error

# Nearly equal releases differ "significantly" one time in twenty, so this much loss is allowed.
TOLERATED_LOSS = 0.005


def headline_errors(training: Training) -> Arrays:
    """Each start's out-of-fold squared error in the main week, for the blend and climatology."""
    shares = training.out_of_fold["forecast"].sel(quantity="share_active", week=MAIN_WEEK)
    errors = regime_error(shares, training.outcomes["share_active"].sel(week=MAIN_WEEK))
    by_method = {name: errors.sel({"method": name}).values for name in (HEADLINE, "climatology")}
    return by_method | {"start": as_days(errors["start"])}


def trial_fault(model: Model, inputs: Inputs) -> str | None:
    """Forecast the first start that the model may serve, from its saved form."""
    start = np.array([model.basis.cut_off + model.basis.delays.analysis * DAY])
    table = forecast_starts(Model.from_arrays(model.to_arrays()), inputs, start)
    headline = table["forecast"].sel({"method": HEADLINE})
    if not ((headline >= 0) & (headline <= 1)).all():
        return "its trial forecast has values that are missing or outside 0 to 1"
    if not np.allclose(headline.sel(quantity="dominant").sum("regime"), 1):
        return "its trial forecast's dominant-regime probabilities do not sum to 1"
    return None


def skill_fault(errors: Arrays, current: Arrays | None) -> str | None:
    """Whether it is significantly worse than climatology, or than the release it would replace."""
    rivals = [("climatology", errors["start"], errors["climatology"])]
    if current is not None:
        rivals.append(("the current release", current["start"], current[HEADLINE]))
        # Skill lies mostly in winter, so a whole year's score would dilute its loss.
        for number, name in enumerate(SEASONS):
            rows = season(current["start"]) == number
            in_season = current["start"][rows], current[HEADLINE][rows]
            rivals.append((f"the current release in {name}", *in_season))
    for name, starts, rival_errors in rivals:
        common, new_rows, rival_rows = np.intersect1d(errors["start"], starts, return_indices=True)
        if not len(common):
            continue
        skill, _, high = skill_with_interval(
            errors[HEADLINE][new_rows], rival_errors[rival_rows], winter_year(common)
        )
        if high < -TOLERATED_LOSS:
            return f"its week-{MAIN_WEEK} skill against {name} is {skill:+.1%}, at best {high:+.1%}"
    return None

"""How observations enter the table of outcomes, and how they are corrected."""

from collections import defaultdict
from datetime import date, timedelta
from math import isnan
from typing import Any

import numpy as np

from tasks.base import clock
from tasks.bulletin.parts import INDEX_DECIMALS, INDEX_ROUNDING, Outcome, by_regime
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.view_schema import ObservedIndex
from tasks.bulletin.views import VIEWS
from tasks.bulletin.views.view import Fields, View
from tasks.verification.observations import Observed
from tasks.verification.table import target_rows

NOT_OBSERVED = set(Outcome.model_fields)


def revised(before: Verification | None, bulletin: Bulletin, observed: Observed) -> Verification:
    """A start's verification, in the light of what is observed now."""
    lists: Fields = {}
    for view in VIEWS:
        stored, outcomes = view.entries(before), []
        for key, target in view.entries(bulletin).items():
            outcome = revise(view, stored.get(key), new := _outcome(view, target, observed))
            if outcome and (new or not _is_discredited(view, target, observed)):
                if not outcome.scores:
                    scores = _scores(view, bulletin.start, target, outcome)
                    outcome = outcome.model_copy(update={"scores": scores})
                outcomes.append(outcome)
        lists[view.name] = sorted(outcomes, key=lambda o: [getattr(o, n) for n in view.sorted_by])
    if bulletin.trajectories:
        lists["observed"] = _daily_index(before.observed if before else [], observed)
    about = {
        "start": bulletin.start,
        "kind": bulletin.kind,
        "index_definition": bulletin.provenance.index_definition,
        "preliminary": any(week.preliminary for week in lists["weeks"]),
    }
    return Verification.model_validate(dict(before or {}) | about | lists)


def revise(view: View, old: Outcome | None, new: Outcome | None) -> Outcome | None:
    """The rule. An outcome stands until it is contradicted or becomes final, even if its data go.

    `verified_at` is when it became known or final, and `revised_at` when it was last contradicted.
    """
    if old is None or new is None:
        return old or new
    was, now = (outcome.model_dump(exclude=NOT_OBSERVED) for outcome in (old, new))
    contradicted = _differ(was, now, view.smallest_revision)
    if not contradicted and (new.preliminary or not old.preliminary):
        return old
    times = {
        "verified_at": (old if old.preliminary == new.preliminary else new).verified_at,
        "revised_at": new.verified_at if contradicted else old.revised_at,
    }
    return new.model_copy(update=times)


def _outcome(view: View, target: Any, observed: Observed) -> Outcome | None:
    """Without its scores; None while any of its days is unknown."""
    value = view.measure(observed.paths, target)
    if any(isinstance(leaf, float) and isnan(leaf) for leaf in _leaves(value)):
        return None
    leads = view.leads(observed.paths.start, target)
    may_change = view.rests_on_analyses(target) and observed.preliminary[leads].any()
    stamps = {"verified_at": clock.now().replace(microsecond=0), "preliminary": bool(may_change)}
    fields = vars(target) | view.outcome_fields(value) | stamps | {"scores": {}}
    return view.outcome_type.model_validate(fields)


def _is_discredited(view: View, target: Any, observed: Observed) -> bool:
    """A value that quality control has left out takes with it the outcomes that need it."""
    leads, left_out = view.leads(observed.paths.start, target), observed.left_out
    return any(left_out[name][leads].any() for name in view.series(target) if name in left_out)


def _scores(view: View, start: date, target: Any, outcome: Outcome) -> Fields:
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for row in target_rows(view, start, target, outcome):
        scores[row.method][row.quantity] = row.score(row.forecast)
        if row.method == view.headline:
            scores["climatology"][row.quantity] = row.score(row.reference)
    return {method: view.score_fields(by_quantity) for method, by_quantity in scores.items()}


def _daily_index(before: list[ObservedIndex], observed: Observed) -> list[ObservedIndex]:
    days = {day.day: day for day in before}
    index = observed.paths.index.values[0].astype(float).round(INDEX_DECIMALS)
    for lead in np.flatnonzero(np.isfinite(index).all(axis=1)).tolist():
        day, preliminary = observed.paths.start + timedelta(lead), observed.preliminary[lead]
        new = ObservedIndex(day=day, index=by_regime(index[lead]), preliminary=preliminary)
        if day not in days or _differ(dict(days[day]), dict(new), INDEX_ROUNDING):
            days[day] = new
    return [days[day] for day in sorted(days)]


def _differ(old: Fields, new: Fields, tolerance: float) -> bool:
    return old != new and any(
        abs(a - b) > tolerance if isinstance(a, float) and isinstance(b, float) else a != b
        for a, b in zip(_leaves(old), _leaves(new), strict=False)
    )


def _leaves(value: Any) -> list[Any]:
    """All that nested dictionaries and lists hold."""
    if not isinstance(value, dict | list):
        return [value]
    parts = value.values() if isinstance(value, dict) else value
    return [leaf for part in parts for leaf in _leaves(part)]

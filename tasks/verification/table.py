"""The table of outcomes: a row for each start, view, target, quantity and method.

It has no file of its own. Its forecasts are in `bulletin.json` and its outcomes in
`verification.json`, where readers find them too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from tasks.bulletin.parts import DECIMALS
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views.view import Value, View


@dataclass(frozen=True)
class Row:
    start: date
    view: View
    target: Any  # its entry in the bulletin
    outcome: Any  # its entry in the verification, with `preliminary` and its times; or None
    quantity: str
    method: str
    forecast: Value
    reference: Value  # climatology's forecast
    observed: Value | None

    def score(self, forecast: Value) -> float:
        """Of the row's `forecast` or `reference`. Every published score comes from here."""
        pair: list[Any] = [forecast, self.observed]
        if isinstance(forecast, Mapping) and isinstance(self.observed, Mapping):
            pair = [[values[label] for label in forecast] for values in (forecast, self.observed)]
        return round(float(self.view.score(*np.array(pair, float).reshape(2, -1))), DECIMALS)


def outcome_rows(
    view: View, bulletin: Bulletin, verification: Verification | None
) -> Iterator[Row]:
    """One start's rows of a view, in the bulletin's order."""
    outcomes = view.entries(verification)
    for key, target in view.entries(bulletin).items():
        yield from target_rows(view, bulletin.start, target, outcomes.get(key))


def target_rows(view: View, start: date, target: Any, outcome: Any) -> Iterator[Row]:
    for quantity, by_method in view.forecasts(target).items():
        reference = by_method.pop("climatology")
        observed = view.observed(outcome, quantity) if outcome else None
        for method, forecast in by_method.items():
            yield Row(start, view, target, outcome, quantity, method, forecast, reference, observed)

"""Keep the ties between series whose members had to take different days of the record.

A short series lacks most members' days and takes others. On those it moved with the longer series
as they then were, so it is moved by the difference between those and the member's.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from postproc.impacts.anomalies import stretches
from postproc.impacts.model import SeriesModel
from postproc.impacts.shrinkage import TINY
from postproc.trajectories.paths import LEADS

# A series follows at most so many others, each of which must have this correlation with what the
# regimes and the others leave of it.
MAX_LEADERS, MIN_CORRELATION = 3, 0.1
# A leader must have this share of the days that the series took.
MIN_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class Stretches:
    """The days of one series' record that its members take."""

    model: SeriesModel
    starts: np.ndarray  # by member

    @cached_property
    def residual(self) -> np.ndarray:
        """Along the record: the anomaly that the regimes do not explain."""
        past = self.model.past
        return (past.standard - past.level.mean) / past.level.spread - self.model.regime_effect

    def residual_on(self, days: np.ndarray) -> np.ndarray:
        return self.model.past.on(self.residual, days)

    def residual_after(self, starts: np.ndarray) -> np.ndarray:
        """(member, lead), with 0 where it is unknown."""
        return np.nan_to_num(stretches(self.residual, self.model.past.first_day, starts))


def restored_ties(drawn: Mapping[str, Stretches]) -> Iterator[tuple[str, np.ndarray | float]]:
    """Each series, the longest first, with the (member, lead) anomalies to add to its stretches."""
    added: dict[str, np.ndarray | float] = {}
    for name in sorted(drawn, key=lambda name: -len(drawn[name].model.whole_starts)):
        own, tie = drawn[name], 0.0
        longer = {other: drawn[other] for other in added}
        for other, slope in _leaders(own, longer, added):
            in_member = drawn[other].residual_after(drawn[other].starts) + added[other]
            tie = tie + slope * (in_member - drawn[other].residual_after(own.starts))
        added[name] = tie
        yield name, tie


def _leaders(
    own: Stretches, longer: Mapping[str, Stretches], added: Mapping[str, np.ndarray | float]
) -> list[tuple[str, float]]:
    """The series that this one follows, by forward selection, each with its slope."""
    # Series that took the same days, and were not moved, are tied already.
    if all(np.isscalar(added[n]) and (s.starts == own.starts).all() for n, s in longer.items()):
        return []
    days = np.unique(own.starts[:, None] + LEADS[::7])
    columns = np.array([other.residual_on(days) for other in (own, *longer.values())])
    known = np.isfinite(columns)
    means = np.nansum(columns, axis=1) / np.maximum(known.sum(axis=1), 1)
    columns = np.nan_to_num(columns - means[:, None]) * (known.mean(axis=1) >= MIN_OVERLAP)[:, None]
    target, others = columns[0], columns[1:]
    chosen: list[int] = []
    left, slopes = target, np.zeros(0)
    while len(chosen) < MAX_LEADERS:
        norms = np.linalg.norm(others, axis=1) * np.linalg.norm(left) + TINY
        correlations = np.abs(others @ left) / norms
        if correlations.max() < MIN_CORRELATION:
            break
        chosen.append(int(correlations.argmax()))
        slopes = np.linalg.lstsq(others[chosen].T, target)[0]
        left = target - slopes @ others[chosen]
    return [(list(longer)[row], float(slope)) for row, slope in zip(chosen, slopes, strict=True)]

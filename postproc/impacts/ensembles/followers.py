"""Carry what a model says of one series over to the series that go with it and have no model.

Cold weeks are often still ones. If a model made only the temperature cold, cold and still spells
would be forecast less often than they come.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from postproc.impacts.normal import YEAR_DAYS
from postproc.impacts.paths import SeriesPaths
from postproc.impacts.shrinkage import TINY

# A correlation counts from so many standard errors. A year of the record gives one season's paths
# about so many independent cases.
STANDARD_ERRORS, CASES_A_YEAR = 2.5, 20


def with_followers(
    drawn: Mapping[str, SeriesPaths], blended: Mapping[str, SeriesPaths]
) -> dict[str, SeriesPaths]:
    """The `blended` paths. A series that no model has moved follows the one that is most like it.

    Args:
        drawn: The same series before any model.
    """
    moves = {name: paths.anomaly - drawn[name].anomaly for name, paths in blended.items()}
    leaders = [name for name, move in moves.items() if move.any() and np.isfinite(move).all()]
    followed = dict(blended)
    if not leaders:
        return followed
    scores = np.array([_scores(drawn[name]) for name in leaders])
    for name in (name for name, move in moves.items() if not move.any()):
        own = drawn[name]
        correlations = scores @ _scores(own) / own.anomaly.size
        least = np.array([_least_correlation(own, drawn[leader]) for leader in leaders])
        correlations = np.where(np.abs(correlations) > least, correlations, 0)
        if correlations.any():
            best = np.abs(correlations).argmax()
            slope = correlations[best] * _spread(own) / _spread(drawn[leaders[best]])
            followed[name] = replace(own, anomaly=own.anomaly + slope * moves[leaders[best]])
    return followed


def _spread(paths: SeriesPaths) -> np.ndarray:
    return np.asarray(paths.anomaly.std(axis=0) + TINY)


def _scores(paths: SeriesPaths) -> np.ndarray:
    """Every member and lead in one row, standardised by lead."""
    return np.ravel((paths.anomaly - paths.anomaly.mean(axis=0)) / _spread(paths))


def _least_correlation(*both: SeriesPaths) -> float:
    years = min(len(paths.model.past.standard) for paths in both) / YEAR_DAYS
    return float(STANDARD_ERRORS / np.sqrt(CASES_A_YEAR * years))

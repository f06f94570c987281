"""Intervals from resampling whole years, since starts within one share their weather."""

from collections.abc import Callable
from functools import cache

import numpy as np

DRAWS = 1000
MIN_YEARS = 5


def year_interval(
    statistics: np.ndarray,
    years: np.ndarray,
    score: Callable[[np.ndarray], np.ndarray],
    *,
    seed: int = 0,
) -> np.ndarray:
    """The 5th and 95th percentiles of a score, or NaN from fewer than five years.

    Args:
        statistics: (case, ...) quantities whose sums over cases determine the score.
        score: From such sums, with draws along a new first axis, to a score for each draw.
    """
    labels, position = np.unique(years, return_inverse=True)
    sums = np.zeros((len(labels), *statistics.shape[1:]))
    np.add.at(sums, position, statistics)
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(labels) < MIN_YEARS:
            return np.full((2, *score(sums.sum(axis=0)[None]).shape[1:]), np.nan)
        draws = _draws(len(labels), seed)
        return np.quantile(score(np.tensordot(draws, sums, axes=1)), [0.05, 0.95], axis=0)


def skill_with_interval(
    errors: np.ndarray, reference: np.ndarray, years: np.ndarray
) -> tuple[float, float, float]:
    """1 - MSE / the reference's MSE, and its 90% interval, from each case's squared errors."""
    pairs = np.column_stack([errors, reference])
    low, high = year_interval(pairs, years, lambda sums: 1 - sums[:, 0] / sums[:, 1])
    skill = 1 - errors.sum() / reference.sum() if reference.sum() > 0 else np.nan
    return float(skill), float(low), float(high)


@cache
def _draws(years: int, seed: int) -> np.ndarray:
    """By draw and year, how often the year is drawn."""
    return np.random.default_rng(seed).multinomial(years, np.full(years, 1 / years), DRAWS)

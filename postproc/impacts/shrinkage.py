"""Estimates that are pulled towards zero unless the data support them."""

import numpy as np

from postproc.calendar import month, winter_year

# Keeps a fit solvable where a predictor is zero throughout.
TINY = 1e-9
# How far a weight may plausibly lie from its prior. An estimate far vaguer than this says little.
PRIOR_STD = 0.5


def shrink(estimate: np.ndarray, variance: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """The estimate times 1 - 1/t², and zero where that is negative (positive-part James-Stein).

    The variance is widened to that of Student's t, so under three degrees of `freedom` give zero.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = 1 - variance / estimate**2 * freedom / (np.asarray(freedom) - 2)
    return estimate * np.where((np.asarray(freedom) > 2) & (factor > 0), factor, 0)


def shrunk_trend(years: np.ndarray, yearly_values: np.ndarray) -> float:
    """The change a year, shrunk by its standard error. Under five years give no trend."""
    if len(years) < 3:
        return 0.0
    # scipy.stats would add a second of imports to every command.
    line, covariance = np.polyfit(years - np.mean(years), yearly_values, 1, cov=True)
    return float(shrink(line[0], covariance[0, 0], len(years) - 2))


def shrunk_weights(
    predictors: np.ndarray, target: np.ndarray, days: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Least-squares weights, each shrunk towards its `prior` by its error and never negative.

    Only whole quarters of a year count as independent.

    Args:
        predictors: (case, predictor).
        target: By case. With a second dimension each column is fitted, and the result has it too.
        days: Each case's day, in order.

    Returns:
        By (fit, predictor). One fit leaves out each July-to-June year, and a last one none.
    """
    years = winter_year(days) - winter_year(days[0])
    blocks, count = 4 * years + (month(days) - 1) // 3, years[-1] + 1
    used = np.arange(count + 1)[:, None] != np.arange(4 * count) // 4
    targets = target.reshape(len(target), -1) - (predictors @ prior)[:, None]
    size = predictors.shape[1]
    products = predictors[:, :, None] * np.column_stack([predictors, targets])[:, None, :]
    sums = sum_by(blocks, products, used.shape[1]) * used[:, :, None, None]
    gram, moments = sums[..., :size], sums[..., size:]
    inverse = np.linalg.inv(gram.sum(axis=1, keepdims=True) + TINY * np.eye(size))
    weights = inverse @ moments.sum(axis=1, keepdims=True)
    # The sandwich estimate: how far each block's residuals move the weights.
    variance = ((inverse @ (moments - gram @ weights)) ** 2).sum(axis=1)
    informative = (np.diagonal(gram, axis1=2, axis2=3) > 0).sum(axis=1)[..., None]
    change = shrink(weights[:, 0], variance, informative - 1)
    shrunk = np.maximum(prior[:, None] + change * PRIOR_STD**2 / (PRIOR_STD**2 + variance), 0)
    return shrunk.reshape(count + 1, size, *target.shape[1:])


def fit_without(days: np.ndarray, first_year: int, fits: int) -> np.ndarray:
    """For each day, which of the `fits` of `shrunk_weights` did not see its year."""
    years = winter_year(days) - first_year
    return np.where((years >= 0) & (years < fits), years, fits - 1)


def sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The sum of the (case, ...) values in each of `count` groups, which are numbered from 0."""
    sums = np.zeros((count, *values.shape[1:]))
    order = np.argsort(groups, kind="stable")
    present, first_rows = np.unique(groups[order], return_index=True)
    sums[present] = np.add.reduceat(values[order], first_rows)
    return sums

"""Combining several models' forecasts of one quantity, when any of them may be missing.

A missing model takes its best linear estimate from the others. A linear forecast from such values
is the one that a fit without that model would give, so one fit serves every subset of the models.
"""

import numpy as np

from postproc.arrays import known_mean

# Variables seen together less often than this are taken to be unrelated.
MIN_PAIRS = 100
MIN_EIGENVALUE = 0.01
# Before any evidence, a model's weight is an equal share, give or take this much of that share.
WEIGHT_SPREAD = 0.5


def fit_covariance(anomalies: np.ndarray) -> np.ndarray:
    """A positive definite covariance from (case, variable), in which any value may be missing."""
    known, values = np.isfinite(anomalies).astype(float), np.nan_to_num(anomalies)
    # Each pair's correlation comes from the cases that have both.
    squares = (values**2).T @ known
    correlation = values.T @ values / np.sqrt(squares * squares.T + 1e-30)
    correlation[known.T @ known < MIN_PAIRS] = 0
    np.fill_diagonal(correlation, 1)
    eigenvalues, axes = np.linalg.eigh(correlation)
    std = np.sqrt(np.nan_to_num(known_mean(anomalies**2, axis=0))) + 1e-9
    return (axes * eigenvalues.clip(MIN_EIGENVALUE)) @ axes.T * np.outer(std, std)


def impute(anomalies: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(..., variable) with its gaps filled. A case that has no variable at all stays missing."""
    filled = anomalies.reshape(-1, len(covariance)).copy()
    known = np.isfinite(filled)
    for given in np.unique(known, axis=0):
        if given.any() and not given.all():
            rows = (known == given).all(axis=1)
            slopes = np.linalg.solve(covariance[given][:, given], covariance[given][:, ~given])
            filled[np.ix_(rows, ~given)] = filled[np.ix_(rows, given)] @ slopes
    return filled.reshape(anomalies.shape)


def fit_model_weights(
    forecasts: np.ndarray, observed: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Each model's weight, from 0 to 1, shrunk towards equal weights.

    Signals are weak, so weeks, regimes and seasons all share one set of weights.

    Args:
        forecasts: Anomalies by week, case and model. A case with a gap is left out.
        observed: By week and case.
        counts: What each case counts for as an independent one.
    """
    models = forecasts.shape[-1]
    precision, evidence = np.eye(models) * (models / WEIGHT_SPREAD) ** 2, np.zeros(models)
    for predictors, target in zip(forecasts, observed, strict=True):
        rows = np.isfinite(predictors.sum(axis=1) + target)
        if rows.sum() < MIN_PAIRS:
            continue
        predictors, count = predictors[rows], counts[rows]
        mean, target = predictors.mean(axis=1), target[rows] - target[rows].mean()
        slope = max((count * mean) @ target / ((count * mean) @ mean + 1e-12), 0)
        residual = target - slope * mean
        departures = slope * (predictors - mean[:, None])
        weighted = departures.T * count / (residual.var() + 1e-12)
        precision += weighted @ departures
        evidence += weighted @ residual
    weights = (1 / models + np.linalg.solve(precision, evidence)).clip(0)
    return weights / weights.sum()


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean over the last axis, of the models that have a value. NaN if none has."""
    # The small term lets a model of no weight serve where it is alone.
    shares = np.where(np.isfinite(values), weights + 1e-9, np.nan)
    total = np.nansum(shares, axis=-1)
    return np.nansum(values * shares, axis=-1) / np.where(total > 0, total, np.nan)

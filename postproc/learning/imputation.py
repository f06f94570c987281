"""Filling in missing variables from the others, as their best linear estimate.

A linear forecast from values filled in this way is the one that a fit without the missing variables
would give. So one fit serves every subset of the models.
"""

import numpy as np

from postproc.arrays import known_mean

# Variables seen together less often than this are taken to be unrelated.
MIN_PAIRS = 100
MIN_EIGENVALUE = 0.01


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

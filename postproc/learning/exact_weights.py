"""The best blend weights, found exactly: the yardstick for the genetic algorithm."""

import numpy as np
from scipy.optimize import nnls


def checked_gram(gram: np.ndarray) -> np.ndarray:
    """``gram`` as contiguous float64, refused unless it is a stack of finite square matrices."""
    gram = np.ascontiguousarray(gram, dtype=np.float64)
    if gram.ndim < 2 or gram.shape[-1] != gram.shape[-2] or gram.shape[-1] == 0:
        raise ValueError(f"gram must have shape (..., n, n) with n >= 1, not {gram.shape}")
    if not np.isfinite(gram).all():
        raise ValueError("gram must be finite; leave out cases with a missing forecast")
    return gram


def blend_rmse(gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """RMSE of the blend with ``weights`` (..., n), which sum to 1."""
    return np.sqrt(np.einsum("...i,...ij,...j->...", weights, gram, weights).clip(min=0))


def exact_weights(gram: np.ndarray) -> np.ndarray:
    """Non-negative weights, summing to 1, that minimise the blend's mean squared error.

    If v solves non-negative least squares for ``[E; 1 ... 1] v = [0, ..., 0, 1]``, the
    optimum is ``v / sum(v)``. Any square root of the Gram matrix can stand in for E.

    Args:
        gram: ``E'E / cases`` with shape (..., n, n), for errors E (case, forecast).

    Returns:
        Weights with shape (..., n).

    Raises:
        ValueError: If ``gram`` is not square or not finite.
    """
    gram = checked_gram(gram)
    weights = np.empty(gram.shape[:-1])
    for problem in np.ndindex(gram.shape[:-2]):
        weights[problem] = _solve(gram[problem])
    return weights


def _solve(gram: np.ndarray) -> np.ndarray:
    count = len(gram)
    if not gram.any():
        return np.full(count, 1 / count)
    # Unlike Cholesky's, this root exists for duplicate forecasts. Scaling removes the units.
    variances, directions = np.linalg.eigh(gram / np.abs(gram).max())
    root = np.sqrt(variances.clip(min=0))[:, None] * directions.T
    wanted = np.append(np.zeros(count), 1.0)
    solution, _ = nnls(np.vstack([root, np.ones(count)]), wanted, maxiter=100 * count)
    return solution / solution.sum()

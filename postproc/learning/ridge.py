"""Linear regression for weak signals: the shrinkage is averaged over, never tuned."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import softmax

# The shares of the target's variance that a group of predictors might explain, equally likely.
PLAUSIBLE_SHARES = (0.001, 0.004, 0.016, 0.064)


def bayesian_ridge(
    predictors: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    groups: Sequence[str],
    *,
    known_shares: dict[str, float] | None = None,
) -> np.ndarray:
    """Posterior mean coefficients, averaged over how much each group of predictors matters.

    Args:
        predictors: (case, predictor), centred and of unit variance.
        target: Centred and of unit variance, nearly all of it noise.
        weights: What each case is worth as an independent one.
        groups: The group of each predictor. A group's predictors share one prior variance.
        known_shares: For groups that are known to matter, the share expected of them.
    """
    names, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fixed = known_shares or {}
    choices = [(fixed[name],) if name in fixed else PLAUSIBLE_SHARES for name in names]
    variances = (np.array(list(product(*choices))) / sizes)[:, member]
    weighted = predictors.T * weights
    evidence = weighted @ target
    precision = weighted @ predictors + np.eye(len(groups)) / variances[:, None, :]
    coefficients = np.linalg.solve(precision, evidence)
    complexity = np.linalg.slogdet(precision).logabsdet + np.log(variances).sum(axis=1)
    return softmax((coefficients @ evidence - complexity) / 2) @ coefficients

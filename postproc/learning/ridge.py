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
        weights: Each case's weight; they sum to the number of independent cases.
        groups: The group of each predictor. A group's predictors share one prior variance.
        known_shares: For groups that are known to matter, the share expected of them.
    """
    names, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fixed = known_shares or {}
    choices = [(fixed[name],) if name in fixed else PLAUSIBLE_SHARES for name in names]
    weighted = predictors.T * weights
    gram, evidence = weighted @ predictors, weighted @ target

    # The largest group is eliminated first, which leaves small systems for the many combinations.
    largest = sizes.argmax()
    big, rest = member == largest, member != largest
    big_variances = np.array(choices[largest]) / sizes[largest]
    choices[largest] = (1.0,)
    variances = (np.array(list(product(*choices))) / sizes)[:, member[rest]]
    block = gram[np.ix_(big, big)] + np.eye(big.sum()) / big_variances[:, None, None]
    cross = gram[np.ix_(big, rest)]
    big_alone, big_on_rest = np.linalg.solve(block, evidence[big]), np.linalg.solve(block, cross)
    rest_evidence = (evidence[rest] - big_alone @ cross)[:, None, :, None]
    precision = (gram[np.ix_(rest, rest)] - cross.T @ big_on_rest)[:, None]
    precision = precision + np.eye(rest.sum()) / variances[:, None, :]
    small = np.linalg.solve(precision, rest_evidence)

    coefficients = np.empty((*small.shape[:2], len(groups)))
    coefficients[..., rest] = small[..., 0]
    coefficients[..., big] = big_alone[:, None] - (big_on_rest[:, None] @ small)[..., 0]
    complexity = np.linalg.slogdet(precision).logabsdet + np.log(variances).sum(axis=1)
    complexity += (np.linalg.slogdet(block).logabsdet + big.sum() * np.log(big_variances))[:, None]
    return np.tensordot(softmax((coefficients @ evidence - complexity) / 2), coefficients, 2)

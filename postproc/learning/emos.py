"""Ensemble model output statistics, and ensemble copula coupling.

References:
    Mockert et al. 2024, https://arxiv.org/abs/2404.01895
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from postproc.arrays import Arrays, known_mean, known_variance
from postproc.learning.scaling import expected_signal, fit_signal, reliability

# In independent cases. It only steadies fits to a handful of them.
PRIOR_STRENGTH = 2.0
# a0, a1, b0 and b1, on observations of unit variance.
FIRST_GUESS = np.array([0.0, 1.0, 0.1, 1.0])
# The name under which a release stores the share of the members' mean that is not sampling noise.
SIGNAL_SHARE = "trust"


def fit_emos(members: np.ndarray, observed: np.ndarray, weights: np.ndarray) -> Arrays:
    """Fit Normal(a0 + a1 mean, b0 + b1 variance) by least CRPS, for each trailing position.

    Args:
        members: (case, member, ..., regime); NaN where a member is absent.
        observed: (case, ..., regime), of about unit variance.
        weights: Each case's weight; they sum to the number of independent cases.
    """
    mean, variance, size = _statistics(members)
    typical = known_mean(variance, axis=0)
    fitted = {
        "mean_signal": fit_signal(mean, np.broadcast_to(typical / size, mean.shape)),
        "variance_signal": fit_signal(variance, 2 * typical**2 / (size - 1)),
    }
    centre, spread, signal_share = _predictors(fitted, members)
    known = np.isfinite(centre + spread + observed)
    weight = np.where(known, weights.reshape(-1, *[1] * (observed.ndim - 1)), 0)
    centre, spread, observed = (np.where(known, x, 0) for x in (centre, spread, observed))
    guess = np.multiply.outer(FIRST_GUESS, np.ones(observed.shape[1:]))
    total = weight.sum(axis=0) + PRIOR_STRENGTH

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        a0, a1, b0, b1 = parameters = flat.reshape(guess.shape)
        std = np.sqrt(b0 + b1 * spread)
        z = (observed - a0 - a1 * centre) / std
        by_mean = weight * (1 - 2 * ndtr(z))
        by_std = weight * (2 * _density(z) - 1 / np.sqrt(np.pi))
        by_variance = by_std / (2 * std)
        slopes = np.sum([by_mean, by_mean * centre, by_variance, by_variance * spread], axis=1)
        pull = PRIOR_STRENGTH * 0.1 * (parameters - guess)
        crps = (std * (by_std - z * by_mean)).sum(axis=0)
        value = crps + (pull * (parameters - guess)).sum(axis=0) / 2
        return (value / total).sum(), ((slopes + pull) / total).ravel()

    lowest = np.repeat([-np.inf, 0, 1e-4, 0], total.size)
    bounds = list(zip(lowest, np.full(lowest.size, np.inf), strict=True))
    options = {"maxiter": 60, "ftol": 1e-5}
    best = minimize(loss, guess.ravel(), jac=True, bounds=bounds, options=options).x
    coefficients = np.where(known.any(axis=0), best.reshape(guess.shape), np.nan)
    return fitted | {"coefficients": coefficients, SIGNAL_SHARE: known_mean(signal_share, axis=0)}


def predict_emos(fitted: Arrays, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The calibrated mean and standard deviation, right for any number of members."""
    a0, a1, b0, b1 = fitted["coefficients"]
    centre, spread, signal_share = _predictors(fitted, members)
    # More members than in training reveal more of the signal, which leaves less to the spread.
    revealed = a1**2 * fitted["mean_signal"][1] * (signal_share - fitted[SIGNAL_SHARE])
    variance = b0 + b1 * spread
    return a0 + a1 * centre, np.sqrt(np.maximum(variance - revealed, variance / 4))


def couple(
    members: np.ndarray, mean: np.ndarray, std: np.ndarray, *, levels: np.ndarray
) -> np.ndarray:
    """Calibrated members that keep the raw ones' ranks, and so their course through time.

    Args:
        members: (case, member, ...), none missing. Ties go by member number.
        levels: (copy, rank): the quantile levels. Each row gives one copy of the ensemble.
    """
    ranks = members.argsort(axis=1, kind="stable").argsort(axis=1)
    scores = np.concatenate(ndtri(levels).astype(np.float32)[:, ranks], axis=1)
    return mean[:, None].astype(np.float32) + std[:, None].astype(np.float32) * scores


def even_levels(members: int, *, at_least: int = 99) -> np.ndarray:
    """Levels for `couple` that fill the distribution evenly, however few members there are.

    Eleven quantiles alone would lack the tails, and count probabilities in steps of 9%.
    """
    copies = -(-at_least // members)
    return ((np.arange(members * copies) + 0.5) / (members * copies)).reshape(members, copies).T


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)


def _statistics(members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = np.isfinite(members).sum(axis=1)
    return known_mean(members, 1), known_variance(members, 1), np.where(size > 1, size, np.nan)


def _predictors(fitted: Arrays, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean, variance, size = _statistics(members)
    typical = fitted["variance_signal"][0]
    return (
        expected_signal(mean, typical / size, fitted["mean_signal"]),
        expected_signal(variance, 2 * typical**2 / (size - 1), fitted["variance_signal"]),
        reliability(typical / size, fitted["mean_signal"]),
    )

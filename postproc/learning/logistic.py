"""Logistic maps from the expected share of active days to the two probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit, softmax

SHARE_LIMIT = 0.005
# Forecasts of a weak signal vary too little to fix a slope, so it is held near 1.
SLOPE_STD, INTERCEPT_STD = 0.25, 0.5


def _predictor(share: np.ndarray, exclusive: bool) -> np.ndarray:
    share = share.clip(SHARE_LIMIT, 1 - SHARE_LIMIT)
    return np.log(share) if exclusive else logit(share)


def apply_map(parameters: np.ndarray, share: np.ndarray, *, exclusive: bool) -> np.ndarray:
    """Probabilities by regime. With `exclusive`, exactly one regime occurs and they sum to 1."""
    score = parameters[..., :1] * _predictor(share, exclusive) + parameters[..., 1:]
    return softmax(score, axis=-1) if exclusive else expit(score)


def fit_map(
    share: np.ndarray, happened: np.ndarray, weights: np.ndarray, *, exclusive: bool
) -> np.ndarray:
    """One slope, then an intercept for each regime, from (case, regime) forecasts and outcomes."""
    predictor = _predictor(share, exclusive)
    regimes = share.shape[1]
    prior = np.r_[1.0, np.zeros(regimes)]
    precision = np.r_[SLOPE_STD, np.full(regimes, INTERCEPT_STD)] ** -2

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        score = parameters[0] * predictor + parameters[1:]
        logs = log_softmax(score, axis=1) if exclusive else log_expit(score)
        fit = happened * logs if exclusive else logs - (1 - happened) * score
        excess = weights[:, None] * (np.exp(logs) - happened)
        prior_gradient = precision * (parameters - prior)
        value = prior_gradient @ (parameters - prior) / 2 - weights @ fit.sum(axis=1)
        return value, prior_gradient + np.r_[(excess * predictor).sum(), excess.sum(axis=0)]

    bounds = [(0, None)] + [(None, None)] * regimes
    return minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x

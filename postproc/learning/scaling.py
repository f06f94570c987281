"""Putting predictors on a common scale."""

import numpy as np

from postproc.arrays import known_mean, known_variance

# A value further out than this was never met in training, so nothing is known of its effect.
MAX_DEVIATIONS = 5.0


def fit_scale(values: np.ndarray, *, least: int = 2) -> np.ndarray:
    """Mean and standard deviation along the first axis; NaN for a constant or sparse column."""
    std = np.sqrt(known_variance(values, axis=0))
    return np.stack([known_mean(values, axis=0, least=least), np.where(std > 1e-6, std, np.nan)])


def standardise(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Standardised values. A missing one becomes 0, the mean, which moves no forecast."""
    return np.nan_to_num((values - scale[0]) / scale[1]).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


def fit_signal(estimate: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The mean and variance of what an ensemble statistic would be with endless members.

    Args:
        estimate: The statistic, (case, ..., regime). Regimes share one variance.
        noise: Its sampling variance, such as the members' variance over their number.
    """
    excess = known_variance(estimate, axis=0) - known_mean(noise, axis=0)
    variance = np.maximum(excess.mean(axis=-1, keepdims=True), 1e-6)
    return np.stack(np.broadcast_arrays(known_mean(estimate, axis=0), variance))


def reliability(noise: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """The share of a statistic's variance that is signal, given its sampling variance."""
    return signal[1] / (signal[1] + noise)


def expected_signal(estimate: np.ndarray, noise: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """The statistic, shrunk by its sampling noise.

    A coefficient of the raw statistic is right only at the ensemble size it was fitted on. A
    coefficient of this is right at any size, so 11-member reforecasts can train for 101.
    """
    return signal[0] + reliability(noise, signal) * (estimate - signal[0])

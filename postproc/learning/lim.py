"""A linear inverse model, dx/dt = L x + white noise.

References:
    Penland and Sardeshmukh 1995, J. Climate 8, 1999-2024
"""

import numpy as np
from scipy.linalg import expm, solve_continuous_lyapunov

from postproc.calendar import DAY
from postproc.errors import InsufficientData

# Five days is the usual lag. A shorter one serves where some mode is forgotten within five.
LAGS = (5, 4, 3, 2, 1)
MIN_PAIRS = 200


def fit_dynamics(anomaly: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`daily_dynamics` of (day, variable) anomalies, at the first lag that gives a stable model.

    Raises:
        InsufficientData: If none does.
    """
    for lag in LAGS:
        _, earlier, later = np.intersect1d(days + lag * DAY, days, return_indices=True)
        if len(earlier) < MIN_PAIRS:
            continue
        before, after = anomaly[earlier], anomaly[later]
        covariance = (before.T @ before + after.T @ after) / (2 * len(before))
        if dynamics := daily_dynamics(covariance, after.T @ before / len(before), lag):
            return dynamics
    raise InsufficientData("no stable linear model fits the record in every season")


def daily_dynamics(
    covariance: np.ndarray, lagged: np.ndarray, lag: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The one-day propagator and noise covariance, or None if no stable real model fits.

    Args:
        covariance: The mean of x(t) x(t)'.
        lagged: The mean of x(t + lag) x(t)'.
    """
    propagator = lagged @ np.linalg.pinv(covariance, hermitian=True)
    roots, modes = np.linalg.eig(propagator)
    if (np.abs(roots) >= 1).any() or ((roots.imag == 0) & (roots.real <= 1e-9)).any():
        return None
    operator = ((modes * np.log(roots)) @ np.linalg.inv(modes)).real / lag
    variances, directions = np.linalg.eigh(-(operator @ covariance + covariance @ operator.T))
    # Sampling error can leave negative noise variances; drop them and keep the total.
    kept = np.maximum(variances, 0)
    forcing = (directions * kept * variances.sum() / kept.sum()) @ directions.T
    stationary = solve_continuous_lyapunov(operator, -forcing)
    daily = expm(operator)
    return daily, stationary - daily @ stationary @ daily.T


def noise_paths(
    daily: np.ndarray, noise: np.ndarray, *, members: int, days: int, seed: int
) -> np.ndarray:
    """(member, day, variable): paths from zero, in opposite pairs so that their mean is zero."""
    shocks = np.random.default_rng(seed).multivariate_normal(
        np.zeros(len(daily)), noise, (members // 2, days), check_valid="ignore", method="eigh"
    )
    shocks[:, 0] = 0
    for day in range(1, days):
        shocks[:, day] += shocks[:, day - 1] @ daily.T
    return np.concatenate([shocks, -shocks])

"""A linear inverse model, dx/dt = L x + white noise.

References:
    Penland and Sardeshmukh 1995, J. Climate 8, 1999-2024
"""

import numpy as np
from scipy.linalg import expm, solve_continuous_lyapunov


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

"""The lowest, middle and highest third."""

import numpy as np
from scipy.special import ndtr, ndtri

# The limits between the thirds of a standard normal.
TERCILE_SCORES = ndtri([1 / 3, 2 / 3])


def tercile(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """0, 1 or 2 for each value, from (..., 2) limits. A value on a limit is in the middle third."""
    return (values >= limits[..., 0]).astype(int) + (values > limits[..., 1])


def tercile_probabilities(shift: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    """The (..., tercile) probabilities of a standard normal, once it is shifted and narrowed."""
    limits = (TERCILE_SCORES - shift[..., None]) / np.asarray(spread)[..., None]
    return np.diff(ndtr(limits), prepend=0, append=1)

"""The 10-day Lanczos low-pass filter for daily values."""

import numpy as np
from scipy.ndimage import correlate1d

HALF_WIDTH = 10
CUTOFF = 0.1


def lanczos_weights() -> np.ndarray:
    """The filter's 21 daily weights, which sum to 1."""
    offsets = np.arange(-HALF_WIDTH, HALF_WIDTH + 1)
    weights = np.sinc(2 * CUTOFF * offsets) * np.sinc(offsets / HALF_WIDTH)
    return weights / weights.sum()


def lowpass(values: np.ndarray, *, axis: int = 0) -> np.ndarray:
    """Filter along consecutive days. A day whose 21-day window is incomplete is missing."""
    return correlate1d(values, lanczos_weights(), axis=axis, mode="constant", cval=np.nan)

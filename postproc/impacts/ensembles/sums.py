"""Sums over past runs: by season, along the leads, and with some of the runs held out."""

import numpy as np

from postproc.impacts.normal import YEAR_DAYS
from postproc.impacts.shrinkage import TINY

# The runs are cut into so many stretches of time, and each is forecast from the others.
FOLDS = 10


def folds(runs: int) -> np.ndarray:
    """The fold of each of so many runs in order."""
    return np.arange(runs) * FOLDS // runs


def held_out_sums(values: np.ndarray) -> np.ndarray:
    """Sums of (run, ...) values: one without each fold, and a last one of all runs."""
    used = np.arange(FOLDS + 1)[:, None] != folds(len(values))
    return np.tensordot(used.astype(float), values, axes=1)


def harmonics(days: np.ndarray, count: int) -> np.ndarray:
    """Along a new last axis, the cosine and sine of the year's first harmonic, then the next."""
    angles = 2 * np.pi * days.astype(float)[..., None] / YEAR_DAYS * np.arange(1, count + 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(*days.shape, -1)


def smoothed(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Gaussian means along the last axis, with a width for each place. NaN stays NaN."""
    places = np.arange(len(widths))
    distances = np.abs(places[:, None] - places) / widths
    kernel = np.exp(-0.5 * distances**2) * (distances < 5)
    known = np.isfinite(values)
    if known.all():
        return values @ (kernel / kernel.sum(axis=0))
    means = (np.where(known, values, 0) @ kernel) / np.maximum(known @ kernel, TINY)
    return np.where(known, means, np.nan)


def mean_of_known(values: np.ndarray, axis: int, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """The weighted mean of the values that are not NaN; NaN if there are none."""
    known = np.isfinite(values)
    total = (known * weights).sum(axis=axis)
    return np.where(known, values * weights, 0).sum(axis=axis) / np.where(total > 0, total, np.nan)


def at_leads(values: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """These places of the last axis; NaN outside it."""
    inside = (leads >= 0) & (leads < values.shape[-1])
    return np.where(inside, values.take(leads, axis=-1, mode="clip"), np.nan)

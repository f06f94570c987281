"""Shift paths, smoothly in lead, until their weeks have given shares of active days."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from postproc.regimes.activity import THRESHOLD, WEEK_LEADS
from postproc.trajectories.paths import LEADS

# The shift is zero up to the first of these leads, which the observed days all but settle, and
# from the last on.
FIRST_LEAD, LAST_LEAD = 4, 44
# Four rounds or so reach the tolerance, which is in normal scores: about 0.001 in a share.
MAX_ROUNDS, TOLERANCE = 50, 0.004
# Shares nearer than this to 0 or 1 count as equal, since reaching them takes a huge shift.
SMALLEST_SHARE = 0.002


def _shapes() -> np.ndarray:
    """(lead, week): smooth shifts whose mean is 1 in their own week and 0 in the others."""
    knots = [FIRST_LEAD, *WEEK_LEADS.mean(axis=1), LAST_LEAD]
    tents = np.column_stack([np.interp(LEADS, knots, peak) for peak in np.eye(len(knots))[1:-1]])
    rounded = gaussian_filter1d(tents, 1.5, axis=0, truncate=2)
    return (rounded @ np.linalg.inv(rounded[WEEK_LEADS].mean(axis=1))).astype(np.float32)


SHAPES = _shapes()


def agree_with(paths: np.ndarray, share_active: np.ndarray) -> np.ndarray:
    """(lead, member, regime) paths whose weeks have this (week, regime) `share_active`.

    All members get the same shift, so their spread, skewness and course in time are kept.
    """
    # (regime, week, day, member), since counting is fastest along the last axes.
    weekly = np.ascontiguousarray(np.moveaxis(paths[WEEK_LEADS], -1, 0))
    spread, wanted = weekly.std(axis=(2, 3)), _normal_score(share_active.T)
    shifts, steps = np.zeros_like(spread), spread
    miss = np.zeros_like(spread)
    for _ in range(MAX_ROUNDS):
        limits = THRESHOLD - np.einsum("wdv,rv->rwd", SHAPES[WEEK_LEADS], shifts)
        shares = np.count_nonzero(weekly > limits[..., None], axis=(2, 3)) / weekly[0, 0].size
        before, miss = miss, wanted - _normal_score(shares)
        if np.abs(miss).max() < TOLERANCE:
            break
        # One step is exact for normal values. Halve it where the last one overshot by much.
        steps = np.where(miss * before < -0.5 * before**2, steps / 2, steps)
        shifts = shifts + steps * miss
    return paths + (SHAPES @ shifts.T)[:, None]


def _normal_score(share: np.ndarray) -> np.ndarray:
    return ndtri(share.clip(SMALLEST_SHARE, 1 - SMALLEST_SHARE)).astype(np.float32)

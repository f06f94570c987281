"""Filtering an ensemble, whose members together update the transition matrix.

References:
    Section 6 of Falkena et al. 2023, doi:10.1175/JCLI-D-22-0419.1
"""

import numpy as np

from postproc.arrays import known_mean
from postproc.bayes.filter import normalise

PAPER_MEMBERS = 51


def shrink_mean(mean: np.ndarray, members: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Pull a small ensemble's mean towards climatology, to the sampling noise of 51 members."""
    members = np.asarray(members, dtype=float)[..., None]
    prior = np.maximum(0, np.sqrt(PAPER_MEMBERS * members) - members)
    return (members * mean + prior * frequency) / (members + prior)


def update_transition(transition: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """One matrix for each ensemble-mean vector, changed so that the mean nearly persists."""
    regimes = len(transition)
    stay = np.diag(transition)
    ratio = np.divide(mean @ transition, mean, out=np.full(mean.shape, np.inf), where=mean > 0)
    new_stay = np.clip(stay + 1 - ratio, 0, 1)

    # The other entries of a row are lowered equally. One that would go negative stays at zero.
    lowered = np.broadcast_to(~np.eye(regimes, dtype=bool), (*mean.shape, regimes))
    for _ in range(regimes - 1):
        excess = (transition * lowered).sum(axis=-1) - (1 - new_stay)
        share = excess / np.maximum(lowered.sum(axis=-1), 1)
        others = np.where(lowered, transition - share[..., None], 0)
        if (others >= 0).all():
            break
        lowered = lowered & (others > 0)
    return np.maximum(others, 0) + new_stay[..., None] * np.eye(regimes)


def filter_members(
    prior: np.ndarray,
    evidence: np.ndarray,
    transition: np.ndarray,
    frequency: np.ndarray,
    *,
    update: bool,
) -> np.ndarray:
    """The ensemble-mean posterior, (start, day, regime).

    Args:
        prior: (start, regime), shared by all members on the first day.
        evidence: (start, member, day, regime) likelihoods; NaN for a member that is not there.
        update: Whether the ensemble mean changes the transition matrix each day.
    """
    members = np.isfinite(evidence[:, :, 0, 0]).sum(axis=1)
    priors = prior[:, None, :]
    means = []
    for day in np.moveaxis(evidence, 2, 0):
        # The update can close a transition, and a member must survive taking it.
        posteriors = normalise((priors + 1e-12) * day)
        mean = known_mean(posteriors, axis=1)
        means.append(mean)
        matrix = transition
        if update:
            known = np.where(np.isfinite(mean), mean, frequency)
            matrix = update_transition(transition, shrink_mean(known, members, frequency))
        priors = posteriors @ matrix
    return np.stack(means, axis=1)


def informed_transition(counts: np.ndarray, transition: np.ndarray, strength: float) -> np.ndarray:
    """The matrix of one driver state: its counts, plus `strength` days of the plain matrix."""
    return normalise(counts + strength * transition)

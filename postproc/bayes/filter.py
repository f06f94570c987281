"""The sequential Bayesian regime state: a forward filter on distances to the patterns.

Transition matrices are row-stochastic, and probability vectors are rows.

References:
    Falkena et al. 2023, doi:10.1175/JCLI-D-22-0419.1
"""

from dataclasses import asdict, dataclass

import numpy as np

from postproc.arrays import Arrays

MISSING = -1
# Some transitions never occur in a record, and none should be impossible.
PSEUDO_COUNT = 0.5


def hard_labels(distances: np.ndarray) -> np.ndarray:
    """The nearest pattern, or MISSING."""
    return np.where(np.isfinite(distances).all(axis=-1), distances.argmin(axis=-1), MISSING)


def count_transitions(today: np.ndarray, tomorrow: np.ndarray, regimes: int) -> np.ndarray:
    """Counts by today's label and tomorrow's. A pair with a missing label is left out."""
    known = (today != MISSING) & (tomorrow != MISSING)
    pairs = today[known] * regimes + tomorrow[known]
    return np.bincount(pairs, minlength=regimes**2).reshape(regimes, regimes).astype(float)


def normalise(weights: np.ndarray) -> np.ndarray:
    """The weights, scaled to sum to 1 along the last axis."""
    return weights / weights.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class RegimeFilter:
    """The regimes' frequencies and transitions, and the distances that each one gives."""

    frequency: np.ndarray  # regime
    transition: np.ndarray  # regime today, regime tomorrow
    mean: np.ndarray  # regime, distance
    covariance: np.ndarray  # regime, distance, distance

    @classmethod
    def fit(cls, distances: np.ndarray) -> "RegimeFilter":
        """From the unfiltered distances of consecutive days, NaN where a day is missing."""
        regimes = distances.shape[1]
        labels = hard_labels(distances)
        groups = [distances[labels == regime] for regime in range(regimes)]
        # A pattern that is hardly ever the nearest has too few days for a covariance.
        usable = [g if len(g) > 2 * regimes else distances[labels != MISSING] for g in groups]
        covariance = np.array([np.cov(group, rowvar=False) for group in usable])
        jitter = 1e-6 * np.trace(covariance, axis1=1, axis2=2) / regimes
        return cls(
            frequency=normalise(np.array([len(group) for group in groups]) + PSEUDO_COUNT),
            transition=normalise(
                count_transitions(labels[:-1], labels[1:], regimes) + PSEUDO_COUNT
            ),
            mean=np.array([group.mean(axis=0) for group in usable]),
            covariance=covariance + jitter[:, None, None] * np.eye(regimes),
        )

    def to_arrays(self) -> Arrays:
        return asdict(self)

    def log_likelihood(self, distances: np.ndarray) -> np.ndarray:
        """The log of each regime's normal density at these distances, along the last axis."""
        columns = []
        for mean, root in zip(self.mean, np.linalg.cholesky(self.covariance), strict=True):
            whitened = (distances - mean) @ np.linalg.inv(root).T
            constant = np.log(np.diag(root)).sum() + len(mean) * np.log(2 * np.pi) / 2
            columns.append(-0.5 * (whitened**2).sum(axis=-1) - constant)
        return np.stack(columns, axis=-1)

    def evidence(self, distances: np.ndarray) -> np.ndarray:
        """Likelihoods scaled to a largest value of 1. A missing day favours no regime."""
        logarithm = np.nan_to_num(self.log_likelihood(distances))
        return np.exp(logarithm - logarithm.max(axis=-1, keepdims=True))

    def run(self, distances: np.ndarray, *, yesterday: np.ndarray | None = None) -> np.ndarray:
        """The posterior on each consecutive day, from `yesterday`'s or from the frequencies."""
        prior = self.frequency if yesterday is None else yesterday @ self.transition
        posteriors = self.evidence(distances)
        for posterior in posteriors:
            posterior *= prior
            posterior /= posterior.sum()
            prior = posterior @ self.transition
        return posteriors

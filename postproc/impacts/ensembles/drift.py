"""How a model's bias moves from run to run: by slow drift, and by steps when the model changes.

Errors are in the model's standard deviations.
"""

from dataclasses import dataclass

import numpy as np

from postproc.calendar import DAY
from postproc.impacts.normal import YEAR_DAYS
from postproc.impacts.shrinkage import TINY

# Prior standard deviations: of the mean bias, of its trend a year, of how far it follows the
# series' level, and between kinds of run.
BIAS_STD, TREND_STD, LEVEL_STD, KIND_STD = 100.0, 0.05, 1.0, 0.2
# The same, of how far one lead may differ from the others in the trend, the level and a change.
LEAD_STDS = (0.02, 0.5, 0.15)
# How far the bias may wander in a year. The one that gives each run's error best is taken.
WANDER_STDS = (0.01, 0.04, 0.15)
# In standard errors. A step may be on any day, so it needs more proof than a known kind of run.
STEP_ERRORS, KIND_ERRORS = 4.5, 2.5
MAX_STEPS = 6
# A run's mean error scatters by at least this; with only a few runs, assume the second.
MIN_SCATTER, PRIOR_SCATTER = 0.1, 0.3
# Runs this far apart no longer share their weather.
APART_DAYS = 45
MAX_PERSISTENCE = 0.8
STD_PER_MEDIAN = 1.4826


@dataclass(frozen=True, eq=False)
class Drift:
    """Each run's bias as the other runs show it, so that no run corrects itself."""

    bias: np.ndarray
    variance: np.ndarray  # of that estimate
    terms: np.ndarray  # run, term: the trend, the level and each change, times its LEAD_STDS

    @classmethod
    def fit(
        cls,
        starts: np.ndarray,
        errors: np.ndarray,
        *,
        doubt: np.ndarray,
        level: np.ndarray,
        kinds: np.ndarray,
    ) -> "Drift":
        """From each run's error, averaged over its leads.

        Args:
            doubt: The variance that each error has beyond the usual, as its days are still to come.
            level: The series' level, from which its anomalies are measured. The errors follow it
                as far as it was made by weather, which the model sees too.
            kinds: (run, kind), whether the run is of a kind that is known to differ from the
                newest, as reforecasts do from live runs.
        """
        years = (starts - starts[0]) / DAY / YEAR_DAYS
        ramps = np.clip(years[:, None] - np.arange(np.ceil(years[-1])), 0, 1)
        smooth = np.column_stack([np.ones(len(starts)), years - years.mean(), level, ramps])
        noise = _noise(starts, errors) + doubt

        def fitted(wander: float, changes: np.ndarray, sizes: np.ndarray) -> _Ridge:
            stds = np.r_[BIAS_STD, TREND_STD, LEVEL_STD, np.full(ramps.shape[1], wander), sizes]
            return _Ridge(np.column_stack([smooth, changes]), stds, errors, noise)

        changes, sizes = kinds.astype(float), np.full(kinds.shape[1], KIND_STD)
        for _ in range(MAX_STEPS):
            found = fitted(WANDER_STDS[1], changes, sizes).clearest_change(kinds)
            if found is None:
                break
            changes, sizes = np.column_stack([changes, found[0]]), np.r_[sizes, found[1]]
        fits = [fitted(wander, changes, sizes) for wander in WANDER_STDS]
        best = min(fits, key=lambda fit: np.sum(fit.held_out**2 * (1 - fit.leverage) / noise))
        terms = np.column_stack([smooth[:, 1:3] * LEAD_STDS[:2], LEAD_STDS[2] * changes])
        return cls(errors - best.held_out, noise * best.leverage / (1 - best.leverage), terms)


class _Ridge:
    """A regression whose coefficients have normal priors about zero."""

    def __init__(
        self, terms: np.ndarray, stds: np.ndarray, values: np.ndarray, noise: np.ndarray
    ) -> None:
        self._terms, self._noise = terms * stds, noise[:, None]
        weighted = self._terms / self._noise
        self._inverse = np.linalg.inv(weighted.T @ self._terms + np.eye(len(stds)))
        gains = weighted @ self._inverse
        self._residuals = values - self._terms @ (values @ gains)
        self.leverage = np.minimum((gains * self._terms).sum(axis=1), 1 - TINY)
        self.held_out = self._residuals / (1 - self.leverage)

    def clearest_change(self, kinds: np.ndarray) -> tuple[np.ndarray, float] | None:
        """The runs after a step, or of a kind, that the fit misses most surely, and by how much."""
        runs = len(self._residuals)
        rows = np.column_stack([np.ones(runs), self._residuals, self._terms]) / self._noise
        sums = np.vstack([rows[::-1].cumsum(axis=0)[::-1], kinds.T @ rows])
        counts, missed, overlap = sums[:, 0], sums[:, 1], sums[:, 2:]
        information = np.maximum(counts - ((overlap @ self._inverse) * overlap).sum(axis=1), 1e-6)
        needed = np.r_[np.full(runs, STEP_ERRORS), np.full(kinds.shape[1], KIND_ERRORS)]
        proof = np.abs(missed) / np.sqrt(information) / needed
        best = int(proof.argmax())
        if proof[best] < 1:
            return None
        changed = np.arange(runs) >= best if best < runs else kinds[:, best - runs]
        return changed, float(abs(missed[best]) / information[best])


def _noise(starts: np.ndarray, errors: np.ndarray) -> float:
    """The variance of a run's error, widened by as much as neighbouring runs repeat each other.

    It comes from the medians of differences, which neither a step nor a drift moves.
    """
    later = np.searchsorted(starts, starts + APART_DAYS * DAY)
    pairs = np.flatnonzero(later < len(starts))
    if len(pairs) < 10:
        return PRIOR_SCATTER**2
    near, far = (
        (STD_PER_MEDIAN * np.median(np.abs(differences))) ** 2 / 2 + MIN_SCATTER**2
        for differences in (np.diff(errors), errors[later[pairs]] - errors[pairs])
    )
    persistence = np.clip(1 - near / far, 0, MAX_PERSISTENCE)
    return float(max(near, far) * (1 + persistence) / (1 - persistence))

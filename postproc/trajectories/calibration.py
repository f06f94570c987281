"""Calibrate any ensembles day by day, and let their members steer the paths.

The mean is a regression on the linear inverse model's mean and each ensemble's. The spread is what
that regression left in training, scaled by today's spread as far as that has predicted errors. The
members then decide each path's rank on each day, as in ensemble copula coupling.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from postproc.arrays import Arrays, known_mean, known_variance
from postproc.names import INDEPENDENT_REGIMES
from postproc.trajectories.paths import LEADS, MEMBERS, fading

# Where a run ends, its anomalies decay with this e-folding time, in days.
MEMORY_DAYS = 10.0
# Independent cases that a regression needs, and the prior standard deviation of its slopes.
MIN_CASES, SLOPE_STD = 15, 0.5
# With this many members, they and the record have an equal say in a path's course, at most.
EQUAL_SAY_MEMBERS = 10
# A variance further above the typical one was hardly met in training.
MAX_EXCESS = 4.0
# Positions in the moments. The ensembles follow.
OBSERVED, STATISTICAL, FIRST_ENSEMBLE = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Summary:
    """One ensemble's anomalies from climatology, NaN for a start that has no run."""

    mean: np.ndarray  # ..., lead, regime
    variance: np.ndarray
    noise: np.ndarray  # the variance of the mean

    @classmethod
    def of(cls, members: np.ndarray) -> "Summary":
        """From (..., member, lead, regime) anomalies that `continued` gave."""
        variance = known_variance(members, axis=-3)
        size = np.maximum(np.isfinite(members).sum(axis=-3), 1)
        return cls(known_mean(members, axis=-3, least=2), variance, variance / size)


def continued(members: np.ndarray) -> np.ndarray:
    """(..., lead, regime) anomalies from lead 0, carried on to the last lead as they fade."""
    whole = np.full((*members.shape[:-2], len(LEADS), members.shape[-1]), np.nan, np.float32)
    whole[..., : members.shape[-2], :] = members
    for lead in LEADS[1:]:
        decayed = whole[..., lead - 1, :] * np.exp(-1 / MEMORY_DAYS)
        whole[..., lead, :] = np.where(np.isnan(whole[..., lead, :]), decayed, whole[..., lead, :])
    return whole * fading(LEADS)[:, None]


@dataclass(frozen=True, eq=False)
class Calibration:
    """The statistics from which the models' members are calibrated, lead by lead."""

    models: np.ndarray  # their names
    # For each set of models that had runs together in training: which they were, the independent
    # cases, and (lead, variable, variable) sums of products, less the means' sampling noise.
    together: np.ndarray
    cases: np.ndarray
    moments: np.ndarray
    typical_variance: np.ndarray  # model, lead, regime
    spread_slope: np.ndarray  # model, lead: how far the squared error follows the variance

    @classmethod
    def fit(
        cls,
        observed: np.ndarray,
        statistical: np.ndarray,
        ensembles: dict[str, Summary],
        weights: np.ndarray,
    ) -> "Calibration":
        """From (start, lead, regime) anomalies, and each start's worth as an independent case."""
        means = np.array([observed, statistical, *(e.mean for e in ensembles.values())])
        noise = np.array([0 * observed, 0 * observed, *(e.noise for e in ensembles.values())])
        known = np.isfinite(means).all(axis=(2, 3)).T
        has_run = known[:, FIRST_ENSEMBLE:] & known[:, [OBSERVED]]
        together = np.unique(has_run, axis=0)
        means, noise = np.nan_to_num(means), np.nan_to_num(noise).mean(axis=-1)
        cases, moments = [], []
        for models in together:
            rows = (has_run == models).all(axis=1)
            scaled = means[:, rows] * np.sqrt(weights[rows, None, None] / means.shape[-1])
            products = np.einsum("aslr,bslr->lab", scaled, scaled, optimize=True)
            sampling = np.einsum("s,asl->la", weights[rows], noise[:, rows])
            moments.append(products - sampling[..., None] * np.eye(len(means)))
            cases.append(weights[rows].sum())
        spreads = [
            _fit_spread((observed - ensemble.mean)[rows], ensemble.variance[rows])
            for ensemble, rows in zip(ensembles.values(), has_run.T, strict=True)
        ]
        fitted = (list(ensembles), together, cases, moments, *zip(*spreads, strict=True))
        return cls(*map(np.array, fitted))

    def to_arrays(self) -> Arrays:
        return dict(vars(self))

    def knows(self, model: str) -> bool:
        """Whether the model had enough runs in training."""
        return model in self.models and self.cases[self._shared([model])].sum() >= MIN_CASES

    def apply(
        self, statistical: np.ndarray, ensembles: dict[str, np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        """Calibrated (lead, member, regime) anomalies.

        Args:
            statistical: The linear inverse model's paths, likewise, less climatology's mean.
            ensembles: The (member, lead, regime) anomalies of models that it `knows`.
        """
        summaries = {name: Summary.of(members) for name, members in ensembles.items()}
        statistical_mean = statistical.mean(axis=1)
        errors = statistical - statistical_mean[:, None]
        # Models that seldom ran together in training are calibrated one by one, and averaged.
        jointly = self.cases[self._shared(list(ensembles))].sum() >= MIN_CASES
        groups = [summaries] if jointly else [{name: s} for name, s in summaries.items()]
        means, ratios = zip(*(self._regress(statistical_mean, g) for g in groups), strict=True)
        today = np.mean([self._variance_today(*item) for item in summaries.items()], axis=0)
        errors = errors * np.sqrt(np.mean(ratios, axis=0)[:, None] * today)[:, None]

        departures = [members - summaries[name].mean for name, members in ensembles.items()]
        return np.mean(means, axis=0)[:, None] + _coupled(errors, departures, rng)

    def _positions(self, models: list[str]) -> np.ndarray:
        return np.array([self.models.tolist().index(name) for name in models])

    def _shared(self, models: list[str]) -> np.ndarray:
        return np.asarray(self.together[:, self._positions(models)].all(axis=1))

    def _regress(
        self, statistical: np.ndarray, ensembles: dict[str, Summary]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (lead, regime) mean, and by lead its error variance over the statistical model's."""
        shared = self._shared(list(ensembles))
        cases = self.cases[shared].sum()
        used = [OBSERVED, STATISTICAL, *(FIRST_ENSEMBLE + self._positions(list(ensembles)))]
        moments = (self.moments[shared].sum(axis=0) / cases)[:, used][:, :, used]
        # Today's sampling noise replaces training's, so 11-member reforecasts can train for 101.
        for position, ensemble in enumerate(ensembles.values(), FIRST_ENSEMBLE):
            moments[:, position, position] += ensemble.noise.mean(axis=-1)
        variances, directions = np.linalg.eigh(moments)
        moments = (directions * variances.clip(1e-6)[:, None]) @ directions.swapaxes(1, 2)

        def error_variance(slopes: np.ndarray) -> np.ndarray:
            contrast = np.column_stack([np.ones(len(slopes)), -slopes])
            return np.einsum("la,lab,lb->l", contrast, moments, contrast)

        identity = np.eye(len(used) - 1)
        statistical_error = error_variance(np.tile(identity[0], (len(LEADS), 1)))
        ridge = statistical_error / (INDEPENDENT_REGIMES * cases * SLOPE_STD**2)
        penalised = moments[:, 1:, 1:] + ridge[:, None, None] * identity
        slopes = np.linalg.solve(penalised, moments[:, 1:, :1])[..., 0]
        predictors = np.array([statistical, *(ensemble.mean for ensemble in ensembles.values())])
        mean = np.einsum("la,alr->lr", slopes, predictors) * fading(LEADS)[:, None]
        return mean, 1 + fading(LEADS) * (error_variance(slopes) / statistical_error - 1)

    def _variance_today(self, model: str, ensemble: Summary) -> np.ndarray:
        """(lead, regime): the expected squared error over its mean in training."""
        (position,) = self._positions([model])
        excess = ensemble.variance / self.typical_variance[position] - 1
        excess = np.minimum(excess, MAX_EXCESS)
        return 1 + self.spread_slope[position][:, None] * excess


def _fit_spread(error: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean (lead, regime) variance, and by lead the slope of relative squared error on it."""
    typical = np.nan_to_num(known_mean(variance, axis=0)) + 1e-9
    excess, squares = variance / typical - 1, error**2 / known_mean(error**2, axis=0) - 1
    slope = (excess * squares).sum(axis=(0, 2)) / ((excess**2).sum(axis=(0, 2)) + 1e-9)
    # Never 1, so that a day on which the members happen to agree keeps some spread.
    return typical, gaussian_filter1d(slope, 3).clip(0, 0.8) * fading(LEADS)


def _coupled(
    errors: np.ndarray, departures: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """The (lead, member, regime) errors, dealt out anew each day in the order of dressed members.

    Each member is used many times, and dressed each time with one path of errors. These supply the
    spread that the ensemble lacks, and take over where it ends.
    """
    copies = -(-MEMBERS // len(departures))
    drawn = [members[np.arange(copies) % len(members)] for members in departures]
    members = rng.permutation(np.concatenate(drawn))[:MEMBERS].swapaxes(0, 1)
    size = sum(map(len, departures))
    member_variance, error_variance = (x.var(axis=1).mean(axis=-1) for x in (members, errors))
    say = np.minimum(member_variance / error_variance, size / (size + EQUAL_SAY_MEMBERS))
    member_scale = np.sqrt(say * error_variance / (member_variance + 1e-12))
    dressed = member_scale[:, None, None] * members + np.sqrt(1 - say)[:, None, None] * errors

    # Sorting is fastest along the last axis.
    dressed, errors = (
        np.ascontiguousarray(x.swapaxes(1, 2), np.float32) for x in (dressed, errors)
    )
    coupled = np.empty_like(errors)
    np.put_along_axis(coupled, dressed.argsort(), np.sort(errors), axis=-1)
    # Ranks jitter from day to day, which would cut spells short.
    return (dressed + gaussian_filter1d(coupled - dressed, 1.0, axis=0)).swapaxes(1, 2)

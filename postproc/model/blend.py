"""The headline: climatology plus an amplitude times the methods' weighted departures from it.

A genetic algorithm finds the weights from the methods' out-of-fold forecasts. Regimes share their
weights; seasons and weeks have their own. So does every combination of methods that a missing
input can leave. The amplitude may exceed 1, because a mean of forecasts that were each shrunk
towards climatology is shrunk too far.

`shares` is always `share_active` by method, start, week and regime, with each start's `season`.
It is NaN where a method has no forecast, and climatology comes first.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import SEASONS, case_weights
from postproc.learning.exact_weights import exact_weights
from postproc.learning.shared_errors import relative_gram
from postproc.methods.base import Method, Options
from postproc.model.blend_prior import WeightPrior
from postproc.names import INDEPENDENT_REGIMES, MAIN_WEEK, TRAINING_MEMBERS, WEEKS

MIN_CASES = 20
# With this many independent cases, the evidence far outweighs the prior.
MEASURED_CASES = 20
SHARE_DIMS = ("method", "start", "week", "regime")
WITHOUT_ENSEMBLE, WITH_ENSEMBLE = 0, 1


class Situation(NamedTuple):
    """What one set of weights is for."""

    season: int  # position in SEASONS
    week: int  # position in WEEKS
    methods: tuple[int, ...]  # positions of those that take part


@dataclass(eq=False)
class Blend:
    """The evidence for the weights, the weights that are solved so far, and the amplitude."""

    names: tuple[str, ...]
    uses_ensemble: np.ndarray  # by method
    prior: WeightPrior
    # Without and with an ensemble, then by season, week and method: the Gram matrix of the errors,
    # whether a method has enough cases to take part, and how many independent ones it has.
    gram: np.ndarray
    covered: np.ndarray
    cases: np.ndarray
    seed: int
    genetic: str
    amplitude: np.ndarray = field(default_factory=lambda: np.ones(2))  # without, with an ensemble
    solved: dict[Situation, np.ndarray] = field(default_factory=dict)
    exact: bool = False  # whether the exact optimum stands in for the genetic algorithm

    @classmethod
    def fit(
        cls,
        methods: Sequence[Method],
        shares: xr.DataArray,
        observed: xr.DataArray,
        options: Options,
    ) -> "Blend":
        """A blend with an amplitude of 1, from out-of-fold shares and the observed ones."""
        shape = (2, len(SEASONS), len(WEEKS), len(methods))
        gram = np.zeros((*shape, len(methods)))
        covered, cases = np.zeros(shape, dtype=bool), np.zeros(shape)
        errors = (shares - observed).transpose(*SHARE_DIMS).values
        starts, seasons = shares["start"].values, shares["season"].values
        known = np.isfinite(errors).all(axis=-1)
        uses_ensemble = np.array([method.uses_ensemble for method in methods])
        names, prior = tuple(method.name for method in methods), WeightPrior.of(methods)
        for key in np.ndindex(shape[:-1]):
            with_ensemble, season, week = key
            rows = (seasons == season) & known[0, :, week]
            if with_ensemble:
                rows &= known[uses_ensemble, :, week].any(axis=0)
            # A raw ensemble's first case counts, and so do the same cases of its rivals.
            of_rivals = np.clip(rows.sum(), 1, MIN_CASES) if with_ensemble else MIN_CASES
            least = np.select([prior.is_raw, uses_ensemble], [1, MIN_CASES], of_rivals)
            enough = known[:, rows, week].sum(axis=1) >= least
            covered[key] = enough & (bool(with_ensemble) | ~uses_ensemble)
            covered[key][0] = True
            weights = case_weights(starts[rows])
            cases[key] = known[:, rows, week] @ weights
            counted = np.where(covered[key][:, None, None], errors[:, rows, week], np.nan)
            gram[key] = relative_gram(counted, weights)
        return cls(names, uses_ensemble, prior, gram, covered, cases, options.seed, options.genetic)

    def combine(self, shares: xr.DataArray, raw_runs: xr.Dataset | None = None) -> xr.Dataset:
        """Blend the methods that have a forecast.

        Args:
            shares: Any methods after the blend's own are the raw ensembles of models added later.
            raw_runs: By method and start, a raw ensemble's `members`, and whether its run is
                `usual`, so that the evidence applies to it. By default, all are as in training.

        Returns:
            `share_active` by start, week and regime; each method's `weight` by start and week,
            summing to 1; whether it is that of an `uncalibrated` model, and whether it is still
            `assumed`; and the `amplitude` by start and week.
        """
        shares = shares.transpose(*SHARE_DIMS)
        values, season = shares.values, shares["season"].values
        available, own = np.isfinite(values).all(axis=-1), len(self.names)
        usual, members = np.array(True), np.array(TRAINING_MEMBERS)
        if raw_runs is not None:
            usual, members = (raw_runs[name].values[..., None] for name in ("usual", "members"))
        uncalibrated = self._uncalibrated(available, season)
        cases = np.zeros(available.shape)
        cases[:own] = np.moveaxis(self.cases[WITH_ENSEMBLE, season], -1, 0)
        cases *= usual

        # With no evidence, a weight stays at the prior's centre, and the others share the rest.
        untested = uncalibrated & (cases == 0)
        models = available[:own][self.prior.is_raw].sum(axis=0) + available[own:].sum(axis=0)
        weight = untested * self.prior.raw_weights / np.maximum(models, 1)
        weight *= np.sqrt(np.minimum(members / TRAINING_MEMBERS, 1))
        solved = self._weights((available & ~untested)[:own], season)
        weight[:own] += (1 - weight.sum(axis=0)) * solved
        amplitude = self.amplitude[solved[self.uses_ensemble].any(axis=0).astype(int)]
        amplitude = np.where(untested.any(axis=0), 1, amplitude)
        mean = np.nansum(weight[..., None] * values, axis=0)
        share = mean + (amplitude[..., None] - 1) * (mean - values[0])
        # The amplitude may take a share halfway to 0 or 1, and never makes it a certainty.
        share = share.clip(mean / 2, (1 + mean) / 2)
        blended = {
            "share_active": (SHARE_DIMS[1:], share),
            "weight": (SHARE_DIMS[:-1], weight),
            "uncalibrated": (SHARE_DIMS[:-1], uncalibrated),
            "assumed": (SHARE_DIMS[:-1], uncalibrated & (cases < MEASURED_CASES)),
            "amplitude": (SHARE_DIMS[1:-1], amplitude),
        }
        return xr.Dataset(blended, shares.coords)

    def prepare_for_missing_inputs(self, methods: Sequence[Method]) -> None:
        """Solve now for the likely situations, so that issuing need not run the algorithm."""
        self._solve(
            self._situation(season, week, available)
            for available in _likely_availabilities(methods)
            for season, week in np.ndindex(len(SEASONS), len(WEEKS))
        )

    def weighs_ensemble(self) -> np.ndarray:
        """By season: false if it has ensemble methods, and too few cases to weight any."""
        covered = self.covered[WITH_ENSEMBLE, :, WEEKS.index(MAIN_WEEK)][:, self.uses_ensemble]
        return np.asarray(covered.any(axis=1) | (covered.size == 0))

    def to_arrays(self) -> Arrays:
        situations = sorted(self.solved)
        taking_part = [np.isin(range(len(self.names)), s.methods) for s in situations]
        return nest("prior", self.prior.to_arrays()) | {
            "names": np.array(self.names),
            "uses_ensemble": self.uses_ensemble,
            "gram": self.gram,
            "covered": self.covered,
            "cases": self.cases,
            "seed": np.array(self.seed),
            "genetic": np.array(self.genetic),
            "amplitude": self.amplitude,
            "places": np.array([situation[:2] for situation in situations]),
            "taking_part": np.array(taking_part),
            "weights": np.array([self.solved[situation] for situation in situations]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Blend":
        stored = zip(
            arrays["places"].tolist(), arrays["taking_part"], arrays["weights"], strict=True
        )
        return cls(
            tuple(arrays["names"].tolist()),
            arrays["uses_ensemble"],
            WeightPrior(**unnest("prior", arrays)),
            arrays["gram"],
            arrays["covered"],
            arrays["cases"],
            int(arrays["seed"]),
            str(arrays["genetic"]),
            arrays["amplitude"],
            {
                Situation(season, week, _positions(mask)): weights
                for (season, week), mask, weights in stored
            },
        )

    def _uncalibrated(self, available: np.ndarray, season: np.ndarray) -> np.ndarray:
        """By method, start and week: the raw ensembles that alone speak for their model."""
        own = len(self.names)
        covered = self.covered[WITH_ENSEMBLE, season] | self.prior.is_raw
        known = self.prior.uncalibrated(np.moveaxis(available[:own], 0, -1) & covered)
        return np.concatenate([np.moveaxis(known, -1, 0), available[own:]])

    def _weights(self, available: np.ndarray, season: np.ndarray) -> np.ndarray:
        """Weights by method, start and week, from whether each of those has a forecast."""
        groups = []
        for week in range(available.shape[2]):
            labels = np.column_stack([season, available[..., week].T])
            kinds, kind = np.unique(labels, axis=0, return_inverse=True)
            for number, label in enumerate(kinds):
                situation = self._situation(int(label[0]), week, label[1:].astype(bool))
                groups.append((kind == number, situation))
        self._solve(situation for _, situation in groups)
        weights = np.zeros(available.shape)
        for rows, situation in groups:
            weights[:, rows, situation.week] = self.solved[situation][:, None]
        return weights

    def _situation(self, season: int, week: int, available: np.ndarray) -> Situation:
        taking_part = available & self.covered[WITH_ENSEMBLE, season, week]
        if not (taking_part & self.uses_ensemble).any():
            taking_part = available & self.covered[WITHOUT_ENSEMBLE, season, week]
        return Situation(season, week, _positions(taking_part))

    def _solve(self, situations: Iterable[Situation]) -> None:
        by_size = defaultdict(list)
        for situation in sorted(set(situations) - self.solved.keys()):
            by_size[len(situation.methods)].append(situation)
        for alone in by_size.pop(1, []):
            self.solved[alone] = np.eye(len(self.names))[alone.methods[0]]
        for batch in by_size.values():
            grams = np.array([self._penalised_gram(situation) for situation in batch])
            found = exact_weights(grams) if self.exact else self._evolve(grams)
            for situation, weights in zip(batch, found, strict=True):
                self.solved[situation] = np.zeros(len(self.names))
                self.solved[situation][list(situation.methods)] = weights

    def _evolve(self, grams: np.ndarray) -> np.ndarray:
        # Imported here: a release has the likely weights ready, and numba is slow to load.
        from postproc.learning.genetic import DEFAULT, PAPER, evolve_weights

        settings = PAPER if self.genetic == "paper" else DEFAULT
        return evolve_weights(grams, settings=settings, seed=self.seed)

    def _penalised_gram(self, situation: Situation) -> np.ndarray:
        """The Gram matrix plus the prior, which counts for more on a method with fewer cases."""
        methods = list(situation.methods)
        key = int(self.uses_ensemble[methods].any()), situation.season, situation.week
        # Weights sum to 1, so their distance from the prior's centre is a quadratic form too.
        departure = np.eye(len(methods)) - self.prior.centre(methods, situation.week)[:, None]
        outcomes = np.maximum(INDEPENDENT_REGIMES * self.cases[key][methods], 1)
        penalty = self.gram[key][0, 0] / (outcomes * self.prior.std**2)
        return self.gram[key][np.ix_(methods, methods)] + departure.T * penalty @ departure


def _likely_availabilities(methods: Sequence[Method]) -> Iterable[np.ndarray]:
    """Masks over the methods: any subset of the models, with at most one other input missing."""
    uses_ensemble = np.array([method.uses_ensemble for method in methods])
    lagged = np.array([method.name == "lagged_ensemble" for method in methods])
    inputs = {need for method in methods for need in method.needs if not need.endswith("ensemble")}
    for missing in [None, *sorted(inputs)]:
        available = np.array([missing not in method.needs for method in methods])
        yield from (available, available & ~lagged, available & ~uses_ensemble)
    of_one_model = uses_ensemble & [not method.joint for method in methods]
    models = {method.model for method, alone in zip(methods, of_one_model, strict=True) if alone}
    for count in range(1, len(models)):
        for absent in combinations(models, count):
            available = ~(of_one_model & [method.model in absent for method in methods])
            yield from (available, available & ~lagged)


def _positions(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())

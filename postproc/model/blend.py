"""The headline: genetic-algorithm weights over the methods' out-of-fold forecasts.

Regimes share their weights; seasons and weeks have their own. So does every combination of
methods that a missing input can leave.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import SEASONS, case_weights
from postproc.methods.base import Method
from postproc.names import INDEPENDENT_REGIMES, MAIN_WEEK, WEEKS

# Weights are pulled towards an even mix of the first group that is there, which sees the most.
ANCHORS = (["regression_all"], ["calibrated_ensemble"], ["regression", "ridge"], ["climatology"])
WEIGHT_STD = 0.2
MIN_CASES = 20
# Releases from version 0.1.0 do not record which of their methods use the ensemble.
VERSION_1_ENSEMBLE_METHODS = (
    *("ensemble", "lagged_ensemble", "calibrated_ensemble", "bayesian_ensemble"),
    *("regression_all", "network_ensemble", "network_all"),
)


class Situation(NamedTuple):
    season: int
    week: int  # position in WEEKS
    methods: tuple[int, ...]  # positions of those that take part


@dataclass(eq=False)
class Blend:
    names: tuple[str, ...]
    uses_ensemble: np.ndarray  # by method
    # With and without the ensemble, by season and week: the errors' Gram matrix, which methods
    # it covers, and the independent cases behind it.
    gram: np.ndarray
    covered: np.ndarray
    cases: np.ndarray
    seed: int
    genetic: str
    solved: dict[Situation, np.ndarray] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        methods: Sequence[Method],
        shares: np.ndarray,
        outcomes: xr.Dataset,
        seed: int,
        genetic: str,
    ) -> "Blend":
        """From out-of-fold `shares`, (method, start, week, regime); climatology comes first."""
        names = tuple(method.name for method in methods)
        shape = (2, len(SEASONS), len(WEEKS))
        gram = np.zeros((*shape, len(names), len(names)))
        covered, cases = np.zeros((*shape, len(names)), dtype=bool), np.zeros(shape)
        known = np.isfinite(shares).all(axis=-1)
        ensemble = np.array([method.uses_ensemble for method in methods])
        # Where a method is absent it says nothing new, which is what climatology says.
        errors = np.where(known[..., None], shares, shares[0]) - outcomes["share_active"].values
        for key in np.ndindex(shape):
            with_ensemble, season, week = key
            rows = outcomes["season"].values == season
            if with_ensemble:
                rows = rows & known[ensemble, :, week].any(axis=0)
            covered[key] = known[:, rows, week].sum(axis=1) >= MIN_CASES
            if rows.any():
                worth = case_weights(outcomes["start"].values[rows])
                scaled = (errors[:, rows, week] * np.sqrt(worth)[:, None]).reshape(len(names), -1)
                cases[key] = worth.sum()
                gram[key] = scaled @ scaled.T / (worth.sum() * shares.shape[-1])
        covered[0] &= ~ensemble
        covered[..., 0] = True
        return cls(names, ensemble, gram, covered, cases, seed, genetic)

    def prepare_for_missing_inputs(self, methods: Sequence[Method]) -> None:
        """Solve now for each input that may be missing, with and without the ensemble."""
        needs = [{*method.needs, method.name} for method in methods]
        inputs = {need for method in methods for need in method.needs}
        ensemble = {"ensemble", "corrected ensemble"}
        self._solve(
            self._situation(season, week, np.array([not own & {one, *more} for own in needs]))
            for season, week in np.ndindex(len(SEASONS), len(WEEKS))
            for one in [None, *sorted(inputs - ensemble)]
            for more in (set(), {"lagged_ensemble"}, ensemble)
        )

    def weighs_ensemble(self) -> np.ndarray:
        """By season: false if it has ensemble methods, and too few cases to weight any."""
        own = self.covered[1, :, WEEKS.index(MAIN_WEEK)][:, self.uses_ensemble]
        return np.asarray(own.any(axis=1) | (own.size == 0))

    def weights(self, shares: np.ndarray, season: np.ndarray) -> np.ndarray:
        """(method, start, week), summing to 1 over the methods that have a forecast."""
        known = np.isfinite(shares).all(axis=-1)
        weights = np.zeros(known.shape)
        places = []
        for week in range(known.shape[2]):
            labels = np.column_stack([season, known[..., week].T])
            kinds, kind = np.unique(labels, axis=0, return_inverse=True)
            for number, (own_season, *available) in enumerate(kinds.tolist()):
                situation = self._situation(own_season, week, np.array(available, dtype=bool))
                places.append((kind == number, situation))
        self._solve(situation for _, situation in places)
        for rows, situation in places:
            weights[:, rows, situation.week] = self.solved[situation][:, None]
        return weights

    def to_arrays(self) -> Arrays:
        situations = sorted(self.solved)
        taking_part = [np.isin(range(len(self.names)), s.methods) for s in situations]
        return {
            "names": np.array(self.names),
            "uses_ensemble": self.uses_ensemble,
            "gram": self.gram,
            "covered": self.covered,
            "cases": self.cases,
            "seed": np.array(self.seed),
            "genetic": np.array(self.genetic),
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
            arrays.get("uses_ensemble", np.isin(arrays["names"], VERSION_1_ENSEMBLE_METHODS)),
            arrays["gram"],
            arrays["covered"],
            arrays["cases"],
            int(arrays["seed"]),
            str(arrays["genetic"]),
            {Situation(s, w, _positions(mask)): weights for (s, w), mask, weights in stored},
        )

    def _situation(self, season: int, week: int, available: np.ndarray) -> Situation:
        with_ensemble = available & self.covered[1, season, week]
        if (with_ensemble & self.uses_ensemble).any():
            return Situation(season, week, _positions(with_ensemble))
        return Situation(season, week, _positions(available & self.covered[0, season, week]))

    def _solve(self, situations: Iterable[Situation]) -> None:
        by_size = defaultdict(list)
        for situation in sorted(set(situations) - self.solved.keys()):
            by_size[len(situation.methods)].append(situation)
        for alone in by_size.pop(1, []):
            self.solved[alone] = np.eye(len(self.names))[alone.methods[0]]
        for batch in by_size.values():
            # Imported here: a release has the usual weights ready, and numba is slow to load.
            from postproc.learning.genetic import DEFAULT, PAPER, evolve_weights

            settings = PAPER if self.genetic == "paper" else DEFAULT
            grams = np.array([self._penalised_gram(situation) for situation in batch])
            found = evolve_weights(grams, settings=settings, seed=self.seed)
            for situation, weights in zip(batch, found, strict=True):
                self.solved[situation] = np.zeros(len(self.names))
                self.solved[situation][list(situation.methods)] = weights

    def _penalised_gram(self, situation: Situation) -> np.ndarray:
        """The Gram matrix plus a prior on the weights, which counts for more with fewer cases."""
        names = [self.names[position] for position in situation.methods]
        key = (
            int(self.uses_ensemble[list(situation.methods)].any()),
            situation.season,
            situation.week,
        )
        anchor = next(mix / mix.sum() for group in ANCHORS if (mix := np.isin(names, group)).any())
        # Weights sum to 1, so their distance from the anchor is a quadratic form in them too.
        departure = np.eye(len(names)) - anchor[:, None]
        outcomes = max(INDEPENDENT_REGIMES * self.cases[key], 1)
        penalty = self.gram[key][0, 0] / (outcomes * WEIGHT_STD**2)
        gram = self.gram[key][np.ix_(situation.methods, situation.methods)]
        return gram + penalty * departure.T @ departure


def weighted_share(weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (weights[..., None] * np.nan_to_num(shares)).sum(axis=0)


def _positions(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())

"""The prior on the blend's weights. It depends on what each method uses, and not on its scores.

It is centred equally on the families of methods that use the most of the available inputs.
Climatology is its centre only when there is no input at all.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from postproc.arrays import Arrays
from postproc.methods.base import Method
from postproc.methods.ensemble import LaggedEnsemble
from postproc.methods.network import Network
from postproc.methods.regression import Regression
from postproc.methods.ridge import Ridge

WEIGHT_STD = 0.4


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """Independent normal priors on the weights, whose centre depends on which methods take part."""

    rank: np.ndarray  # by method; higher for one that uses more of the inputs
    family: np.ndarray  # by method
    std: np.ndarray  # of each weight

    @classmethod
    def of(cls, methods: Sequence[Method]) -> "WeightPrior":
        """The prior for these methods."""
        ranks, families = list(map(_rank, methods)), list(map(_family, methods))
        return cls(np.array(ranks), np.array(families), np.array(WEIGHT_STD))

    def centre(self, positions: Sequence[int]) -> np.ndarray:
        """The weights expected of the methods at these positions, when only they take part."""
        rank, family = self.rank[list(positions)], self.family[list(positions)]
        best = rank == rank.max()
        family_sizes = (family[:, None] == family[best]).sum(axis=1)
        weights = best / np.maximum(family_sizes, 1)
        return weights / weights.sum()

    def to_arrays(self) -> Arrays:
        return asdict(self)


def _rank(method: Method) -> int:
    ignores_inputs = isinstance(method, LaggedEnsemble) or (
        isinstance(method, Network) and not method.slow_predictors
    )
    inputs = ("analysis" in method.needs) + 2 * ("corrected ensemble" in method.needs)
    if ignores_inputs or not inputs:
        return int(method.name == "climatology")
    return 1 + inputs + method.joint


def _family(method: Method) -> str:
    """Methods of one class are one family, and so are the two linear regressions."""
    return (Regression if isinstance(method, Ridge) else type(method)).__name__

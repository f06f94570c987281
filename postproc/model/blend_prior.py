"""The prior on the blend's weights. It depends on what each method uses, and not on its scores.

It is centred equally on the families of methods that use the most of the available inputs.
Climatology is its centre only when there is no input at all. A model that no method calibrates
has only its raw members to speak for it, and they get a stated weight by week.

What the day has, and what the prior is then centred on:

- the analysis and an ensemble: `regression_all` and `network_all`.
- the analysis alone: `markov`, `lim`, `network`, and the pair `regression` and `ridge`.
- ensembles alone: the calibrated ensembles.
- neither: `climatology`.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from postproc.arrays import Arrays
from postproc.methods.base import Method
from postproc.methods.ensemble import LaggedEnsemble, RawEnsemble
from postproc.methods.network import Network
from postproc.methods.regression import Regression
from postproc.methods.ridge import Ridge

WEIGHT_STD = 0.4
# By week. Ensembles beat statistical forecasts in week 2. Later, their members' noise and any bias
# are as large as their signal.
RAW_WEIGHTS = (0.6, 0.3, 0.15)


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """Independent normal priors on the weights, whose centre depends on which methods take part."""

    rank: np.ndarray  # by method; higher for one that uses more of the inputs
    family: np.ndarray  # by method
    model: np.ndarray  # by method; equal for those that use one and the same model
    raw_weights: np.ndarray  # by week; the day's models share it
    std: np.ndarray  # of each weight

    @classmethod
    def of(cls, methods: Sequence[Method]) -> "WeightPrior":
        """The prior for these methods."""
        by_method = (np.array(list(map(part, methods))) for part in (_rank, _family, _model))
        rank, family, model = by_method
        return cls(rank, family, model, np.array(RAW_WEIGHTS), np.array(WEIGHT_STD))

    @property
    def is_raw(self) -> np.ndarray:
        """By method: whether it is a model's members, counted."""
        return np.asarray(self.family == RawEnsemble.__name__)

    def uncalibrated(self, taking_part: np.ndarray) -> np.ndarray:
        """Of a (..., method) mask, the raw ensembles whose weight is centred on the stated one."""
        calibrates = (self.model[:, None] == self.model) & (self.rank > 0)[:, None]
        alone = self.is_raw & ~(taking_part @ calibrates)
        return np.asarray(taking_part & alone & self.raw_weights.any())

    def centre(self, positions: Sequence[int], week: int) -> np.ndarray:
        """The weights expected of the methods at these positions, when only they take part.

        Args:
            week: A position in WEEKS.
        """
        positions = list(positions)
        rank, family = self.rank[positions], self.family[positions]
        best = rank == rank.max()
        family_sizes = (family[:, None] == family[best]).sum(axis=1)
        weights = best / np.maximum(family_sizes, 1)
        uncalibrated = self.uncalibrated(np.isin(range(len(self.rank)), positions))[positions]
        stated = uncalibrated * self.raw_weights[week] / max(self.is_raw[positions].sum(), 1)
        return stated + (1 - stated.sum()) * weights / weights.sum()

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


def _model(method: Method) -> str:
    return f"model {method.model or ''}" if method.uses_ensemble and not method.joint else ""

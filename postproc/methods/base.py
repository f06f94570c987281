"""The shape that every method has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import xarray as xr

from postproc.arrays import Arrays
from postproc.names import ENSEMBLE_NEEDS, first_model


@dataclass(frozen=True)
class Options:
    """The choices that training leaves to the operator."""

    seed: int = 0
    folds: int = 4
    network_seeds: int = 10
    selection: Literal["screened", "exhaustive"] = "screened"
    genetic: Literal["default", "paper"] = "default"
    device: str = "cpu"
    # None means every method that the inputs allow. Climatology is always fitted.
    methods: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Method(ABC):
    """One way to forecast regime activity. It keeps no state: what it learns is plain arrays.

    A method is shown only the cases that have all it `needs`. Each case also carries
    `climatology`, the share of active days to expect in its weeks when nothing else is known.
    """

    name: str
    # "analysis", "ensemble", "corrected ensemble" or drivers.
    needs: tuple[str, ...] = ()
    # Whether forecasts are pulled towards climatology, by an amount learned out of fold.
    shrunk: bool = True
    least_years: int = 6
    least_cases: int = 60
    # What readers see in place of the name.
    title: str = field(default="", kw_only=True)
    # The id of the model whose runs it sees, along `start`. None means the first ensemble.
    model: str | None = field(default=None, kw_only=True)
    # Whether it sees every model's runs instead, along `run`. Any one of them will then do.
    joint: bool = field(default=False, kw_only=True)

    @abstractmethod
    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        """The arrays that `predict` needs. Raises InsufficientData to be left out of a release."""

    @abstractmethod
    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        """`share_active` by start, week and regime, and optionally the other two quantities.

        NaN means no forecast. A `fell_back` array marks starts that got plain climatology.
        """

    def sees(self, model: str, models: Sequence[str]) -> bool:
        """Whether it is shown the runs of one of these models."""
        return self.joint or model == (self.model or first_model(models))

    @property
    def uses_ensemble(self) -> bool:
        """Whether it needs an ensemble's run, raw or corrected."""
        return any(need in ENSEMBLE_NEEDS for need in self.needs)

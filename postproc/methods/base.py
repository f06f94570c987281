"""The shape that every method has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import xarray as xr

from postproc.arrays import Arrays


class TooThin(Exception):
    """The data cannot support this method. The message says what is short."""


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
    `climatology`, the share of active days that is usual for its week.
    """

    name: str
    # "analysis", "ensemble", "corrected ensemble" or drivers.
    needs: tuple[str, ...] = ()
    # Whether forecasts are pulled towards climatology, by an amount learned out of fold.
    shrunk: bool = True
    least_years: int = 6
    least_cases: int = 60

    @abstractmethod
    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays: ...

    @abstractmethod
    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        """`share_active`, and any other quantity it has its own view of, by start, week, regime.

        NaN means no forecast. A `fell_back` array marks starts that got plain climatology.
        """

    @property
    def uses_ensemble(self) -> bool:
        return any(need.endswith("ensemble") for need in self.needs)

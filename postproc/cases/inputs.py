"""Everything that cases are built from, already reduced to a few numbers a field."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import xarray as xr

from postproc.arrays import known_mean
from postproc.calendar import as_days
from postproc.cases.delays import Delays
from postproc.names import REGIMES
from postproc.quality.flags import Flag
from postproc.regimes.index import REDUCED, Definition

RUN_LEADS = 47
VORTEX = REDUCED


@dataclass(frozen=True, eq=False)
class Run:
    """One ensemble forecast or reforecast."""

    start: np.datetime64
    # member, lead 0 to 46, then the reduced field and the vortex wind; NaN where not delivered
    values: np.ndarray
    cycle: str
    reforecast: bool
    set_date: np.datetime64 = field(default_factory=lambda: np.datetime64("NaT", "D"))
    model: str = "ensemble"  # its id

    @cached_property
    def mean(self) -> np.ndarray:
        """The `values`, averaged over the members that have them."""
        return known_mean(self.values, axis=0)


@dataclass(frozen=True)
class Screening:
    """What quality control found wrong with the inputs, for the bulletin to report."""

    analysis: tuple[Flag, ...] = ()
    drivers: Mapping[str, tuple[Flag, ...]] = field(default_factory=dict)
    runs: tuple[tuple[str, Flag], ...] = ()  # each with its model
    # Their past values are no longer those that the release learned from. They are left out.
    rewritten_drivers: tuple[str, ...] = ()
    rewritten_analysis: bool = False


@dataclass(frozen=True, eq=False)
class Inputs:
    """The analysis, drivers and runs, under one index definition."""

    definition: Definition
    days: np.ndarray  # consecutive
    analysis: np.ndarray  # day, reduced field; NaN on a missing day
    preliminary: np.ndarray  # day
    drivers: dict[str, xr.DataArray] = field(default_factory=dict)
    runs: tuple[Run, ...] = ()
    # By day, the analysis's area mean above the baseline, in metres. Warming is fitted to it.
    mean_height: xr.DataArray | None = None
    # The sources' delays as the settings give them. Cases are built by those of their release.
    delays: Delays = field(default_factory=Delays)
    screening: Screening = field(default_factory=Screening)

    @property
    def models(self) -> list[str]:
        """The models' ids in the order listed, whether or not they have runs."""
        return list(dict.fromkeys([*self.delays.run_offsets, *(run.model for run in self.runs)]))

    def runs_of(self, model: str) -> list[Run]:
        """The forecasts and reforecasts of one model."""
        return [run for run in self.runs if run.model == model]

    @cached_property
    def index(self) -> xr.DataArray:
        """The observed index. It is centred, so each day's value knows ten later days."""
        return xr.DataArray(
            self.definition.index(self.analysis, self.days),
            coords={"day": self.days.astype("datetime64[ns]"), "regime": list(REGIMES)},
        )

    @cached_property
    def distances(self) -> np.ndarray:
        """The analysis's distance to each pattern, by day and regime."""
        return self.definition.distances(self.analysis, self.days)

    def until(self, last_day: np.datetime64) -> "Inputs":
        """The inputs with everything dated after `last_day` removed."""
        kept = self.days <= last_day
        return replace(
            self,
            days=self.days[kept],
            analysis=self.analysis[kept],
            preliminary=self.preliminary[kept],
            drivers={n: s[as_days(s["day"]) <= last_day] for n, s in self.drivers.items()},
            runs=tuple(run for run in self.runs if run.start <= last_day),
        )

    def without(self, hidden: Callable[[np.ndarray], np.ndarray]) -> "Inputs":
        """The inputs with some days blanked, as if they had never been observed."""
        return replace(
            self,
            analysis=np.where(hidden(self.days)[:, None], np.float32("nan"), self.analysis),
            drivers={n: s[~hidden(as_days(s["day"]))] for n, s in self.drivers.items()},
            runs=tuple(run for run in self.runs if not hidden(np.asarray(run.start))),
        )

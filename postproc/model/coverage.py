"""Which of each model's runs a training saw, and so which later runs its evidence applies to.

A run is calibrated if its bias is known, and five years of the training's reforecasts began within
21 days of its date. Reforecasts with under half of its members (counting at most 11) must also
number 100 in that season. Otherwise its raw members count, also if the model was added after the
training.

Evidence takes over at each training, from the season's verified runs, real-time ones too. It is not
applied to a run of over twice their size, nor that of corrected runs to an uncorrected one.
"""

from dataclasses import asdict, dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, SEASONS, calendar_day, calendar_offset, season
from postproc.cases.table import models_of, of_model, present
from postproc.names import TRAINING_MEMBERS

# A calendar day is covered if this many years have a reforecast within so many days of it.
COVER_YEARS, COVER_DAYS = 5, 21
# It takes this many runs in a season to learn from a few members what many would forecast.
MANY_RUNS = 100


@dataclass(frozen=True, eq=False)
class RunCoverage:
    """The training's runs in summary. Models come first in each array, in the cases' order."""

    days: np.ndarray  # by calendar day: whether enough years had a corrected run near it
    runs: np.ndarray  # by season: how many there were
    members: np.ndarray  # by season: the size of the usual run, or 0 if there was none
    corrected: np.ndarray  # by season: whether most runs had their bias removed

    @classmethod
    def of(cls, cases: xr.Dataset) -> "RunCoverage":
        """From the training's cases."""
        models = models_of(cases)
        days = np.zeros((len(models), CALENDAR_DAYS), dtype=bool)
        members = np.zeros((len(models), len(SEASONS)))
        counts, corrected = np.zeros_like(members), np.zeros(members.shape, dtype=bool)
        for row, model in enumerate(models):
            runs = of_model(cases, model)
            days[row] = _covered_days(runs)
            seasons = season(runs["run"].values)
            for number in np.unique(seasons):
                counts[row, number] = np.count_nonzero(seasons == number)
                members[row, number] = np.median(runs["members"].values[seasons == number])
                corrected[row, number] = runs["corrected"].values[seasons == number].mean() > 0.5
        return cls(days, counts, members, corrected)

    def to_arrays(self) -> Arrays:
        return asdict(self)

    def covers(self, cases: xr.Dataset) -> np.ndarray:
        """Along `run`: whether each is of a model and a time of year that were trained for."""
        return _by_run(self.days, cases, calendar_day(cases["run"].values))

    def can_calibrate(self, cases: xr.Dataset) -> np.ndarray:
        """Along `run`: whether what the methods learned from the training's runs applies to it."""
        many = _by_run(self.runs, cases, season(cases["run"].values)) >= MANY_RUNS
        return self.covers(cases) & cases["corrected"].values & (many | self.is_usual(cases))

    def is_usual(self, cases: xr.Dataset) -> np.ndarray:
        """Along `run`: whether the season's training runs are a fair guide to its raw members.

        Corrected runs would flatter an uncorrected one, and a few members would wrong many.
        """
        if not cases.sizes["run"]:
            return np.zeros(0, dtype=bool)
        seasons = season(cases["run"].values)
        members = np.minimum(cases["members"].values, TRAINING_MEMBERS)
        flattered = _by_run(self.corrected, cases, seasons) & ~cases["corrected"].values
        return np.asarray((members <= 2 * _by_run(self.members, cases, seasons)) & ~flattered)


def _by_run(by_model: np.ndarray, cases: xr.Dataset, columns: np.ndarray) -> np.ndarray:
    """Each run's column in its model's row, or zero for a model that was added later."""
    found = np.zeros(len(columns), by_model.dtype)
    for model, values in zip(models_of(cases), by_model, strict=False):
        rows = cases["run_model"].values == model
        found[rows] = values[columns[rows]]
    return found


def _covered_days(runs: xr.Dataset) -> list[bool]:
    corrected = present(runs, "corrected ensemble")
    position, year = runs["calendar_day"].values[corrected], runs["year"].values[corrected]
    near = np.abs(calendar_offset(position, np.arange(CALENDAR_DAYS)[:, None])) <= COVER_DAYS
    return [len(np.unique(year[rows])) >= COVER_YEARS for rows in near]

"""A planted model of known skill with few verified runs or none, scored after a training."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from postproc.calendar import month, winter_year
from postproc.cases.inputs import RUN_LEADS, VORTEX, Run
from postproc.cases.table import build_cases
from postproc.model.forecast import forecast
from postproc.model.training import train
from postproc.regimes.activity import observed_outcomes
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.patterns import bump
from postproc.trajectories.paths import observed_paths
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.scores import regime_error
from tests.memory_world import FIRST_DAY, world_inputs

LEADS = np.arange(36)
# Of the ensemble mean with the truth: 0.58 in the middle of week 2, and 0.32 in that of week 3.
CORRELATION = np.exp(-((LEADS / 16.5) ** 1.5))


class FirstDay:
    """A simulated world, and a model that is run on Mondays with 21 members."""

    def __init__(self, trained_years, scored_years, seed=0):
        self.world = world_inputs(trained_years + scored_years, seed=seed, ensemble=False)
        self.cut_off = np.datetime64(f"{FIRST_DAY.year + trained_years}-06-30")
        days = self.world.days[400:-50]
        self.mondays = days[np.is_busday(days, "Mon")]

    def runs(self, starts, *, bias_metres=0, members=21, reforecast=False):
        """Their members are reliable, but for a drift over the northern Atlantic."""
        world, known = self.world, CORRELATION[:, None]
        unknown, usual = np.sqrt(1 - known**2), world.analysis.mean(axis=0)
        runs = []
        for start in starts:
            row = int((start - world.days[0]).astype(int))
            # Other weather, from about the same date in other years.
            rows = np.arange(len(world.days) - len(LEADS))
            rows = rows[(abs((rows - row + 30) % 365.25 - 30) <= 30) & (abs(rows - row) > 180)]
            rows = np.random.default_rng(row).choice(rows, members + 1)
            truth, error, *noise = world.analysis[np.r_[row, rows][:, None] + LEADS] - usual
            mean = usual + known * (known * truth + unknown * error)
            values = np.full((members, RUN_LEADS, VORTEX + 1), np.nan, dtype=np.float32)
            values[:, LEADS, :VORTEX] = mean + unknown * np.array(noise) + bias_metres * self._drift
            runs.append(Run(start, values, "planted", reforecast))
        return runs

    @cached_property
    def _drift(self):
        """By lead, what a bias that grows to one metre adds to the reduced field."""
        hill = bump(60, -30, LATITUDES, LONGITUDES)
        none, whole = self.world.definition.reduce(
            np.array([0 * hill, 1000 * hill]), self.world.days[[0, 0]]
        )
        return (1 - np.exp(-LEADS / 10))[:, None] * (whole - none) / 1000

    def last_years(self, count, **model):
        """The real-time runs of so many years before the cut-off."""
        age = (self.cut_off - self.mondays).astype(int)
        return self.runs(self.mondays[(age >= 0) & (age < 365 * count)], **model)

    def quick_archive(self, years, **model):
        """Three members of three reforecasts a year, a fortnight apart, as for mid-January."""
        last = int(winter_year(self.cut_off))
        firsts = np.array([f"{year}-01-01" for year in range(last - years + 1, last + 1)], "M8[D]")
        starts = np.busday_offset(firsts[:, None], [0, 2, 4], "forward", "Mon").ravel()
        return self.runs(starts, members=3, reforecast=True, **model)

    def later(self, months=range(1, 13), **model):
        """The real-time runs of these months, after the cut-off."""
        starts = self.mondays[(self.mondays > self.cut_off) & np.isin(month(self.mondays), months)]
        return self.runs(starts, **model)

    def train(self, runs, options):
        return train(replace(self.world, runs=tuple(runs)), self.cut_off, options).model

    def cases(self, model, later, archived=()):
        inputs = replace(self.world, runs=(*archived, *later))
        return build_cases(inputs, np.array([run.start for run in later]), model.basis)

    def forecast(self, model, later, archived=()):
        return forecast(model, self.cases(model, later, archived))

    def gain(self, table, week, method="blend"):
        """The skill of `share_active` against the ridge's, with its 90% interval."""
        starts = table["start"].values.astype("datetime64[D]")
        observed = observed_outcomes(self.world.index, starts)["share_active"].sel(week=week)
        errors = regime_error(table["forecast"].sel(quantity="share_active", week=week), observed)
        pair = (errors.sel({"method": name}).values for name in (method, "ridge"))
        return skill_with_interval(*pair, winter_year(starts))

    def daily_gains(self, model, paths, later):
        """By week from 1 to 4, the Brier skill of the paths' days against those with no model."""
        errors = []
        for run in later:
            case = self.cases(model, [run])
            active = observed_paths(self.world.index, np.array([run.start])).values[0] > 1
            cases = case, case.isel(run=[])
            drawn = (paths.trajectories(c, forecast(model, c)).forecast for c in cases)
            errors.append([((index > 1).mean("member").values - active) ** 2 for index in drawn])
        steered, alone = np.mean(errors, axis=(0, 3))[:, 1:29].reshape(2, 4, 7).mean(axis=-1)
        return 1 - steered / alone

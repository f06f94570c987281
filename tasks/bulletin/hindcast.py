"""What would have been forecast for past starts, beside what happened."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import DAY, as_days, winter_year
from postproc.cases.inputs import Inputs
from postproc.cases.table import build_cases, select_cases
from postproc.errors import InputError
from postproc.model.forecast import STARTS_AT_A_TIME, Model, forecast
from postproc.names import QUANTITIES
from postproc.regimes.activity import observed_outcomes
from postproc.trajectories.generation import PathModel
from postproc.trajectories.paths import Trajectories
from tasks.archive.delays import known_at, source_delays
from tasks.archive.fresh import as_known_at_issue, read_fresh, starts_with_fresh_days
from tasks.archive.loading import with_true_dates
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.parts import DECIMALS
from tasks.releases.definition import definition_for
from tasks.releases.out_of_fold import label_out_of_fold, out_of_fold_arrays
from tasks.releases.paths import learn_paths
from tasks.releases.training import causal_inputs, choose_cut_off, train_to
from tasks.sources import read_local_sources, reread_local_sources

LABELS = ["start", "week", "method", "quantity", "regime"]

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Batch:
    """Some starts that one model forecast. A back-test holds one batch in memory at a time."""

    starts: list[date]
    inputs: Inputs
    cases: xr.Dataset
    table: xr.Dataset  # as `forecast` gives it
    paths: PathModel | None
    history: RegimeHistory  # for the impacts

    def known_at(self, settings: Settings, start: date) -> datetime:
        """When the last input of a start's forecast had arrived."""
        return known_at(settings, self.history.delays, self.inputs, start)

    def rows(self, settings: Settings) -> pd.DataFrame:
        """The weekly forecasts and outcomes, with when each was known and the days it is for."""
        outcomes = observed_outcomes(self.inputs.index, as_days(self.starts))
        rows = forecast_rows(self.table["forecast"], outcomes)
        if settings.simulated:
            rows["data"] = "simulated"
        times = {
            pd.Timestamp(start): f"{self.known_at(settings, start):%Y-%m-%dT%H:%M:%SZ}"
            for start in self.starts
        }
        last_day = rows["start"] + pd.to_timedelta(7 * rows["week"], unit="D")
        return rows.assign(
            known_at=rows["start"].map(times), first_day=last_day - 6 * DAY, last_day=last_day
        )

    def trajectories(self) -> Iterator[tuple[date, Trajectories]]:
        """Each start with its paths, made one at a time.

        Raises:
            InputError: If the record has too many gaps to draw paths from.
        """
        if self.paths is None:
            raise InputError(
                f"There are no trajectories for {self.starts[0]}: the analysis record has too "
                "many gaps",
                "Supply one field a day.",
            )
        for row, start in enumerate(self.starts):
            case = select_cases(self.cases, np.array([row]))
            yield start, self.paths.trajectories(case, self.table.isel(start=[row]))


def hindcast(settings: Settings, store: Objects, starts: Sequence[date]) -> Iterator[Batch]:
    """Each start under the release that `issue` would use for it."""
    forecaster = Forecaster(settings, store, starts)
    read_local_sources(settings, store)
    for _, year in groupby(starts, lambda start: (forecaster.served_with(start)[0], start.year)):
        of_year = list(year)
        log.info("Forecasting %s to %s", of_year[0], of_year[-1])
        drafter = forecaster.drafter_of(of_year[0])
        yield from _batches(
            store, drafter.release.model, drafter.paths, drafter.regimes, drafter.archived, of_year
        )


def walk_forward(settings: Settings, store: Objects, starts: Sequence[date]) -> Iterator[Batch]:
    """Each July-to-June year from a model fitted on all before it. No release is kept."""

    def cut_off(start: date) -> np.datetime64:
        return choose_cut_off(
            settings, store, source_delays(settings).last_analysis_day(start).item()
        )

    reread_local_sources(settings, store)
    inputs = causal_inputs(
        settings,
        store,
        definition_for(settings, store, cut_off(starts[0]))[0],
        settings.schedule.issue_time(starts[-1]).date(),
    )
    for _, year in groupby(starts, lambda start: int(winter_year(np.datetime64(start)))):
        of_year = list(year)
        log.info("Refitting on the data up to %s", cut_off(of_year[0]))
        training = train_to(settings, inputs, cut_off(of_year[0]))
        model, out_of_fold = training.model, label_out_of_fold(out_of_fold_arrays(training))
        history = RegimeHistory(inputs, model.basis.delays, out_of_fold)
        yield from _batches(store, model, learn_paths(inputs, training), history, inputs, of_year)


def forecast_rows(forecasts: xr.DataArray, outcomes: xr.Dataset) -> pd.DataFrame:
    """One row for each number that was forecast. `observed` is empty while it is unknown."""
    observed = outcomes[list(QUANTITIES)].to_dataarray("quantity")
    table = xr.Dataset({"forecast": forecasts, "observed": observed}).reset_coords(drop=True)
    return table.round(DECIMALS).to_dataframe(LABELS).dropna(subset="forecast").reset_index()


def _batches(
    store: Objects,
    model: Model,
    paths: PathModel | None,
    history: RegimeHistory,
    inputs: Inputs,
    starts: list[date],
) -> Iterator[Batch]:
    # A start with fresh days has a record of its own. Its outcomes are still ERA5's.
    with_fresh_days = starts_with_fresh_days(store)
    for alone, group in groupby(starts, lambda start: start if start in with_fresh_days else None):
        known = as_known_at_issue(inputs, read_fresh(store, alone)) if alone else inputs
        together = list(group)
        known = with_true_dates(known, model.basis.delays, together)
        for first in range(0, len(together), STARTS_AT_A_TIME):
            some = together[first : first + STARTS_AT_A_TIME]
            cases = build_cases(known, as_days(some), model.basis)
            yield Batch(some, inputs, cases, forecast(model, cases), paths, history)

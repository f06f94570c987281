"""What would have been forecast for past starts, beside what happened."""

import logging
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import as_days, winter_year
from postproc.cases.inputs import Inputs
from postproc.model.forecast import Model, forecast_starts
from postproc.names import QUANTITIES
from postproc.regimes.activity import observed_outcomes
from tasks.archive.delays import source_delays
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.parts import DECIMALS
from tasks.releases.definition import definition_for
from tasks.releases.training import causal_inputs, choose_cut_off, train_to
from tasks.sources import read_local_sources, reread_local_sources

LABELS = ["start", "week", "method", "quantity", "regime"]

log = logging.getLogger(__name__)


def hindcast(settings: Settings, store: Objects, starts: Sequence[date]) -> Iterator[pd.DataFrame]:
    """Each start under the release that `issue` would use for it."""
    forecaster = Forecaster(settings, store, starts)
    read_local_sources(settings, store)
    for _, year in groupby(starts, lambda start: (forecaster.served_with(start)[0], start.year)):
        own = list(year)
        log.info("Forecasting %s to %s", own[0], own[-1])
        release, inputs = forecaster.load(own[0])
        yield _rows(settings, release.model, inputs, own)


def walk_forward(
    settings: Settings, store: Objects, starts: Sequence[date]
) -> Iterator[pd.DataFrame]:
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
        own = list(year)
        log.info("Refitting on the data up to %s", cut_off(own[0]))
        yield _rows(settings, train_to(settings, inputs, cut_off(own[0])).model, inputs, own)


def forecast_rows(forecasts: xr.DataArray, outcomes: xr.Dataset) -> pd.DataFrame:
    """One row for each number that was forecast. `observed` is empty while it is unknown."""
    observed = outcomes[list(QUANTITIES)].to_dataarray("quantity")
    table = xr.Dataset({"forecast": forecasts, "observed": observed}).reset_coords(drop=True)
    return table.round(DECIMALS).to_dataframe(LABELS).dropna(subset="forecast").reset_index()


def _rows(settings: Settings, model: Model, inputs: Inputs, starts: list[date]) -> pd.DataFrame:
    days = as_days(starts)
    forecasts = forecast_starts(model, inputs, days)["forecast"]
    rows = forecast_rows(forecasts, observed_outcomes(inputs.index, days))
    return rows.assign(data="simulated") if settings.simulated else rows

"""The studies of the archive. Each leaves a page and its tables in a folder."""

from pathlib import Path

import xarray as xr
from prefect import flow

from flows.mapping import map_step
from flows.service import Service
from flows.steps import step
from postproc.cases.inputs import Run
from postproc.studies.hindcasts import PERIODS
from tasks.base.outputs import output_folder
from tasks.reports.provenance import describe_analysis
from tasks.reports.studies import interannual, onsets, runs, signal, weights, windows
from tasks.reports.studies.archive import study_inputs
from tasks.reports.studies.choices import Resample, Season, Solver, Timing
from tasks.reports.studies.interannual_page import write_interannual
from tasks.reports.studies.user_files import choose_periods
from tasks.reports.studies.windows_page import write_windows


@flow(name="study windows", flow_run_name="study windows")
def windows_flow(
    config: str | None, out: Path, methods: list[str], timing: Timing, season: Season
) -> None:
    service = Service.open(config)
    with output_folder(out) as folder:
        cases = step("forecast out of fold", windows.window_cases)(
            service.settings, service.store, methods, timing, season
        )
        tables = map_step(
            "test a method's windows", windows.method_windows, service.settings, cases
        )
        write_windows(folder, service.settings, cases[0].observed["start"], tables, timing, season)


@flow(name="study onsets", flow_run_name="study onsets")
def onsets_flow(config: str | None, out: Path, methods: list[str], season: Season) -> None:
    service = Service.open(config)
    with output_folder(out) as folder:
        forecasts = step("forecast out of fold", onsets.onset_forecasts)(
            service.settings, service.store, methods, season
        )
        tables = map_step(
            "composite a method", onsets.method_composites, service.settings, forecasts
        )
        onsets.write_onsets(folder, service.settings, forecasts[0].index["day"], tables, season)


@flow(name="study signal", flow_run_name="study signal")
def signal_flow(
    config: str | None, out: Path, periods: list[str], resample: Resample, season: Season
) -> None:
    service = Service.open(config)
    periods = choose_periods(periods or list(PERIODS), list(PERIODS))
    with output_folder(out) as folder:
        inputs = step("load the archive", study_inputs)(service.settings, service.store)
        chosen = runs.require_runs(inputs, season)
        hindcasts = [runs.regime_hindcast(inputs, chosen), _heights(service, chosen)]
        signal.write_signal(
            folder,
            [hindcast.sel(period=periods) for hindcast in hindcasts],
            f"{_describe(service, chosen, season)} Indices are the regimes, and maps are heights.",
            resample,
            simulated=service.settings.simulated,
        )


@flow(name="study interannual", flow_run_name="study interannual")
def interannual_flow(config: str | None, out: Path, el_nino: float, la_nina: float) -> None:
    service = Service.open(config)
    with output_folder(out) as folder:
        found = step("fit the six regimes", interannual.observed_winters)(
            service.settings, service.store, el_nino, la_nina
        )
        items = [(wanted, found.regimes) for wanted in found.wanted]
        fields = map_step("read a delivery", interannual.reduced_delivery, service.settings, items)
        found = interannual.add_model(found, fields)
        write_interannual(folder, service.settings, found)


@flow(name="study weights", flow_run_name="study weights")
def weights_flow(
    config: str | None, out: Path, periods: list[str], solver: Solver, season: Season, stride: int
) -> None:
    service = Service.open(config)
    periods = choose_periods(periods or weights.DEFAULT_PERIODS, list(PERIODS))
    with output_folder(out) as folder:
        chosen = runs.require_runs(
            step("load the archive", study_inputs)(service.settings, service.store), season
        )
        heights = _heights(service, chosen).sel(period=periods)
        weights.write_weights(
            folder,
            heights.thin(latitude=stride, longitude=stride),
            _describe(service, chosen, season),
            solver,
            simulated=service.settings.simulated,
        )


def _describe(service: Service, chosen: list[Run], season: Season) -> str:
    return f"{runs.describe(chosen, season)} {describe_analysis(service.settings)}"


def _heights(service: Service, chosen: list[Run]) -> xr.Dataset:
    wanted = runs.wanted_deliveries(service.settings, service.store, chosen)
    sums = map_step("read a delivery", runs.weekly_sums, service.settings, wanted)
    return runs.height_hindcast(service.store, chosen, sums)

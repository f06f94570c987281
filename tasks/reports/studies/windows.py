"""The windows study, from the archive to its table.

Each driver state is compared with a reference state, for every week and regime. The event is a
weekly mean index above 1. Base rates use every day as a start. The forecast's scores use the
method's out-of-fold forecasts; the default method is `ensemble`, or `lim` without reforecasts.

Drivers have the delays with which a bulletin knows them. `--protocol paper` takes them on the start
day and accepts OMI, which depends on later days; the forecasts keep their delays.

The types of window:

- `1`. Base rate: higher. Hit rate: higher. Peirce score: not higher.
- `2`. Base rate: higher. Hit rate: higher. Peirce score: higher.
- `3`. Base rate: not higher. Hit rate: higher. Peirce score: higher.
- `climatological`. Base rate: higher. Hit rate: not higher. Peirce score: any.

Types go by sign alone, so most are chance. The columns of `windows.csv`:

- `method`, `driver`, `state`, `week`, `regime`: The row.
- `cases`, `years`; `forecast_cases`, `forecast_years`: Starts in the state; those with a forecast.
- `base_rate`, `forecast_rate`, `hit_rate`, `false_alarm_rate`, `pss`: From the probabilistic
  contingency table.
- `X_anomaly`, `X_low`, `X_high`: The score less the reference state's, for X in `base_rate`,
  `hit_rate`, `pss`.
- `X_paper`: Passes the paper's bootstrap, which takes days as independent.
- `X_p`: Two-sided p-value from whole seasons.
- `X_q`: Its Benjamini-Hochberg q-value over one method's table.
- `p_value`, `q_value`, `significant`: The window's evidence; significant is `q_value` at most 0.1.

Resampling cannot produce an event that a state never had, so for a rare regime it is too sure. The
p-value is therefore the larger of the bootstrap's and one from the number of independent episodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from postproc.cases.climate import forecast_in_cut_off_climate, outcomes_in_cut_off_climate
from postproc.cases.delays import Protocol
from postproc.cases.drivers import driver_columns, fit_vortex_scale
from postproc.cases.inputs import Inputs
from postproc.cases.user_drivers import fit_user_scales
from postproc.errors import InputError
from postproc.regimes.activity import observed_outcomes
from postproc.studies.windows import driver_limits, driver_states, find_windows
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.reports.studies.archive import in_season, study_inputs, train_for_study
from tasks.reports.studies.choices import Season, Timing


@dataclass(frozen=True, eq=False)
class MethodCases:
    method: str
    states: dict[str, np.ndarray]
    observed: xr.DataArray
    forecast: xr.DataArray


def window_cases(
    settings: Settings, store: Objects, methods: Sequence[str], timing: Timing, season: Season
) -> list[MethodCases]:
    """Every day of the season as a start, with each method's out-of-fold forecasts.

    Outcomes and forecasts are moved to the climate of the record's last day.
    """
    inputs = study_inputs(settings, store)
    days = inputs.days[in_season(inputs.days, season)]
    outcomes = observed_outcomes(inputs.index, days)
    whole = outcomes["mean_active"].notnull().all(["week", "regime"]).values
    states = _states(inputs, days[whole], Protocol(timing))
    methods = list(dict.fromkeys(methods)) or [
        "ensemble" if any(run.reforecast for run in inputs.runs) else "lim"
    ]
    training = train_for_study(settings, inputs, methods)
    basis = training.model.basis
    observed = outcomes_in_cut_off_climate(outcomes, basis)["mean_active"]
    forecasts = training.out_of_fold["forecast"].sel(quantity="mean_active").reset_coords(drop=True)
    forecasts = forecast_in_cut_off_climate(forecasts, "mean_active", basis)
    return [
        MethodCases(name, states, observed[whole], forecasts.sel({"method": name}, drop=True))
        for name in methods
    ]


def method_windows(_settings: Settings, cases: MethodCases) -> pd.DataFrame:
    table = find_windows(cases.states, cases.observed, cases.forecast, paper_test=True)
    if table["base_rate_p"].isna().all():
        raise InputError(
            "Too few cases: no driver state occurs in 5 years of the analysis record",
            "Supply drivers that cover more of it.",
        )
    first = [
        *("driver", "state", "week", "regime", "cases", "base_rate"),
        *("hit_rate", "false_alarm_rate", "pss", "type", "significant"),
    ]
    return table[[*first, *table.columns.drop(first)]].assign(method=cases.method)


def _states(inputs: Inputs, starts: np.ndarray, protocol: Protocol) -> dict[str, np.ndarray]:
    for name, series in inputs.drivers.items():
        if protocol is Protocol.OPERATIONAL and not series.attrs["causal"]:
            raise InputError(
                f"drivers.{name} depends on later days, so it is not known at a start",
                "Use ROMI or RMM, or add --protocol paper.",
            )
    drivers = driver_columns(
        inputs.drivers,
        starts,
        vortex_scale=fit_vortex_scale(inputs.drivers.get("spv")),
        user_scales=fit_user_scales(inputs.drivers),
        protocol=protocol,
        delays=inputs.delays.with_drivers(inputs.drivers).drivers,
    )
    if not (limits := driver_limits(drivers)):
        raise InputError(
            "The archive has no driver for the days of its analysis, and windows are driver states",
            "List one in [drivers] and run `regimecast bootstrap`.",
        )
    return driver_states(drivers, limits)

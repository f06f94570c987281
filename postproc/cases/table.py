"""Build the cases. Training and service both come here, and methods see nothing else.

Variables along `start`:
    past            unfiltered index on the days around the start, NaN where not yet known
    recent          its trailing means, by `window`; recent_active is the share of days above 1
    analysis_age    days by which the newest known analysis is older than it should be
    label, state    the nearest pattern, and the Bayesian state, on the last analysis day
    mjo, spv, ...   drivers, NaN where absent; mjo_day and so on give the date of each value
    user_drivers    the user's own, by `user_driver`, with their dates in user_driver_days
Variables along `run`, which has a row for each model at each start that it serves, are in
`postproc.cases.ensemble`. The coordinate `model` lists the models' ids.

`recent`, `recent_active`, `label` and `member_evidence` serve only as predictors, and come
from fields moved to the cut-off's climate. `postproc.cases.climate` moves the rest for the methods.
"""

import numpy as np
import pandas as pd
import xarray as xr

from postproc.bayes.filter import hard_labels
from postproc.calendar import DAY, as_days, calendar_day, season, values_on, winter_year
from postproc.cases.basis import CaseBasis, shifted_distances
from postproc.cases.delays import ANALYSIS_DELAY, MAX_ANALYSIS_AGE, Protocol
from postproc.cases.drivers import day_of, driver_columns, drivers_of
from postproc.cases.ensemble import ensemble_columns
from postproc.cases.inputs import Inputs
from postproc.cases.runs import starts_with_a_new_run
from postproc.names import ENSEMBLE_NEEDS, REGIMES, WEEKS, first_model
from postproc.regimes.activity import THRESHOLD

# The days of `past` that come before the last analysis day.
PAST_DAYS = 16
WINDOWS = (1, 5, 14, 30, 90)


def build_cases(
    inputs: Inputs,
    starts: np.ndarray,
    basis: CaseBasis,
    *,
    states: np.ndarray | None = None,
    max_members: int | None = None,
    new_runs_only: bool = False,
) -> xr.Dataset:
    """The cases of these sorted starts.

    Args:
        states: The Bayesian state of each start, where it has been carried forward already.
            By default it comes from one pass over the record.
        max_members: Keep only so many members of each run, to bound memory in training.
        new_runs_only: Give runs only to the starts on which some model's has just become due.
    """
    starts = as_days(starts)
    last_days = basis.delays.last_analysis_day(starts)
    if states is None:
        posteriors = basis.regime_filter.run(distances_through(inputs, last_days.max()))
        states = values_on(posteriors, inputs.days[0], last_days)
    drivers = driver_columns(
        inputs.drivers,
        starts,
        vortex_scale=basis.vortex_scale,
        user_scales=basis.user_scales,
        protocol=basis.protocol,
        delays=basis.delays.drivers,
    )
    served = starts
    if new_runs_only:
        served = np.intersect1d(starts, starts_with_a_new_run(inputs, basis.run_offsets(inputs)))
    ensemble = ensemble_columns(inputs, served, basis, max_members)
    cases = xr.merge([_analysis_columns(inputs, starts, basis), drivers, ensemble])
    return cases.assign(
        state=(("start", "regime"), states),
        transition=(("regime", "next_regime"), basis.regime_filter.transition),
        frequency=("regime", basis.regime_filter.frequency),
        state_lead=-basis.delays.analysis,
    ).assign_coords(
        start=starts.astype("datetime64[ns]"),
        week=list(WEEKS),
        regime=list(REGIMES),
        calendar_day=("start", calendar_day(starts)),
        year=("start", winter_year(starts)),
        season=("start", season(starts)),
    )


def distances_through(inputs: Inputs, last_day: np.datetime64) -> np.ndarray:
    """Distances on every day from the record's first to `last_day`, missing past its end."""
    first_day = inputs.days[0]
    return values_on(inputs.distances, first_day, np.arange(first_day, last_day + DAY))


def models_of(cases: xr.Dataset) -> list[str]:
    """The models' ids, in the order listed."""
    return [str(model) for model in cases["model"].values]


def of_model(cases: xr.Dataset, model: str) -> xr.Dataset:
    """The cases with only this model's runs, so that `run` holds each start at most once."""
    return cases.isel(run=cases["run_model"].values == model)


def of_first_model(cases: xr.Dataset) -> xr.Dataset:
    """The cases with only the first ensemble's runs."""
    return of_model(cases, first_model(models_of(cases)))


def present(cases: xr.Dataset, need: str) -> np.ndarray:
    """Which cases have an input: "analysis", "ensemble", "corrected ensemble" or a driver.

    A run of any model counts as an ensemble. Use `of_model` to ask about one.
    """
    if need == "analysis":
        return cases["analysis_age"].values <= MAX_ANALYSIS_AGE
    if need in ENSEMBLE_NEEDS:
        runs = cases["run"].values
        if need == "corrected ensemble":
            runs = runs[cases["corrected"].values]
        return np.isin(cases["start"].values, runs)
    if need not in drivers_of(cases):
        return np.zeros(cases.sizes["start"], dtype=bool)
    return ~np.isnat(day_of(cases, need))


def select_cases(cases: xr.Dataset, rows: np.ndarray) -> xr.Dataset:
    """The cases at these rows along `start`, with their runs."""
    chosen = cases.isel(start=rows)
    return chosen.isel(run=np.isin(cases["run"].values, chosen["start"].values))


def _analysis_columns(inputs: Inputs, starts: np.ndarray, basis: CaseBasis) -> xr.Dataset:
    last_days = basis.delays.last_analysis_day(starts)
    first_day = inputs.days[0]
    index = inputs.definition.unfiltered_index(inputs.analysis, inputs.days)
    if basis.protocol is Protocol.PAPER:
        index = inputs.index.values
    days = np.arange(first_day, max(first_day, last_days.max()) + DAY)
    shift = basis.shift_since_cut_off(inputs.days)
    daily = pd.DataFrame(values_on(index - shift, first_day, days))
    distances = values_on(shifted_distances(inputs, -shift), first_day, last_days)

    def trailing(values: pd.DataFrame, window: int) -> np.ndarray:
        means = values.rolling(window, min_periods=(window + 1) // 2).mean()
        return values_on(means.to_numpy(np.float32), first_day, last_days)

    state_lead = -basis.delays.analysis
    past_leads = np.arange(min(state_lead, -ANALYSIS_DELAY) - PAST_DAYS, max(state_lead, 0) + 1)
    past_days = starts[:, None] + past_leads
    past = values_on(index.astype(np.float32), first_day, past_days)
    past[past_days > last_days[:, None]] = np.nan
    newest = pd.Series(np.arange(len(days))).where(daily[0].notna()).ffill().to_numpy(float)
    age = (last_days - first_day) / DAY - values_on(newest, first_day, last_days)
    active = (daily > THRESHOLD).astype(float).where(daily.notna())
    return xr.Dataset(
        {
            "past": (("start", "past_lead", "regime"), past),
            "recent": (("window", "start", "regime"), [trailing(daily, n) for n in WINDOWS]),
            "recent_active": (("start", "regime"), trailing(active, 14)),
            "analysis_age": ("start", np.nan_to_num(age, nan=np.inf)),
            "label": ("start", hard_labels(distances)),
        },
        coords={"past_lead": past_leads, "window": list(WINDOWS)},
    )

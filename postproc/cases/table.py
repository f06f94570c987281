"""Build the cases. Training and service both come here, and methods see nothing else.

Variables along `start`:
    past            unfiltered index on the days up to the start, NaN where not yet known
    recent          its trailing means, by `window`; recent_active is the share of days above 1
    analysis_age    days by which the newest known analysis is older than it should be
    label, state    the nearest pattern, and the Bayesian state, on the last analysis day
    mjo, spv, ...   drivers, NaN where absent; mjo_day and so on give the date of each value
Variables along `run`, the starts that have an ensemble, are in `postproc.cases.ensemble`.

`recent`, `recent_active`, `label` and `member_evidence` serve only as predictors, and come
from fields moved to the cut-off's climate. `postproc.cases.climate` moves the rest for the methods.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.bayes.filter import RegimeFilter, hard_labels
from postproc.calendar import DAY, as_days, calendar_day, season, values_on, winter_year
from postproc.cases.delays import MAX_ANALYSIS_AGE, Protocol, last_analysis_day
from postproc.cases.drivers import driver_columns, fit_vortex_scale
from postproc.cases.ensemble import ensemble_columns
from postproc.cases.inputs import Inputs
from postproc.names import REGIMES, WEEKS
from postproc.regimes.activity import THRESHOLD
from postproc.regimes.warming import Warming

PAST_LEADS = np.arange(-20, 1)
WINDOWS = (1, 5, 14, 30, 90)


@dataclass(frozen=True, eq=False)
class CaseBasis:
    """The few fitted things that building a case needs."""

    regime_filter: RegimeFilter
    vortex_scale: np.ndarray
    warming: Warming
    cut_off: np.datetime64
    protocol: Protocol = Protocol.OPERATIONAL

    @classmethod
    def fit(
        cls, inputs: Inputs, cut_off: np.datetime64, protocol: Protocol = Protocol.OPERATIONAL
    ) -> "CaseBasis":
        known = inputs.until(cut_off)
        scale = fit_vortex_scale(known.drivers.get("spv"))
        warming = _fit_warming(known)
        distances = _shifted_distances(known, -warming.index_shift(known.days, since=cut_off))
        return cls(RegimeFilter.fit(distances), scale, warming, cut_off, protocol)

    def shift_since_cut_off(self, days: np.ndarray) -> np.ndarray:
        """What the warming since the cut-off adds to the index, with `regime` as a last axis."""
        return self.warming.index_shift(days, since=self.cut_off)

    def to_arrays(self) -> Arrays:
        if self.protocol is not Protocol.OPERATIONAL:
            raise ValueError("What was fitted under the paper's protocol cannot be released.")
        return (
            {"vortex_scale": self.vortex_scale, "cut_off": np.asarray(self.cut_off)}
            | nest("filter", self.regime_filter.to_arrays())
            | nest("warming", self.warming.to_arrays())
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "CaseBasis":
        regime_filter = RegimeFilter(**unnest("filter", arrays))
        # Releases from version 0.1.0 know of no warming.
        warming = Warming(**stored) if (stored := unnest("warming", arrays)) else Warming.none()
        cut_off = np.datetime64(arrays["cut_off"].item())
        return cls(regime_filter, arrays["vortex_scale"], warming, cut_off)


def build_cases(
    inputs: Inputs,
    starts: np.ndarray,
    basis: CaseBasis,
    *,
    states: np.ndarray | None = None,
    max_members: int | None = None,
) -> xr.Dataset:
    """The cases of these sorted starts.

    Args:
        states: The Bayesian state of each start, where it has been carried forward already.
            By default it comes from one pass over the record.
        max_members: Keep only so many members of each run, to bound memory in training.
    """
    starts = as_days(starts)
    last_days = last_analysis_day(starts, basis.protocol)
    if states is None:
        posteriors = basis.regime_filter.run(distances_through(inputs, last_days.max()))
        states = values_on(posteriors, inputs.days[0], last_days)
    drivers = driver_columns(
        inputs.drivers, starts, vortex_scale=basis.vortex_scale, protocol=basis.protocol
    )
    ensemble = ensemble_columns(
        inputs,
        starts,
        regime_filter=basis.regime_filter,
        warming=basis.warming,
        cut_off=basis.cut_off,
        protocol=basis.protocol,
        max_members=max_members,
    )
    cases = xr.merge([_analysis_columns(inputs, starts, basis), drivers, ensemble])
    return cases.assign(
        state=(("start", "regime"), states),
        transition=(("regime", "next_regime"), basis.regime_filter.transition),
        frequency=("regime", basis.regime_filter.frequency),
        state_lead=-int((starts[0] - last_days[0]) / DAY),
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


def present(cases: xr.Dataset, need: str) -> np.ndarray:
    """Which cases have an input: "analysis", "ensemble", "corrected ensemble" or a driver."""
    if need == "analysis":
        return cases["analysis_age"].values <= MAX_ANALYSIS_AGE
    if need.endswith("ensemble"):
        runs = cases["run"].values
        if need == "corrected ensemble" and len(runs):
            runs = runs[cases["corrected"].values]
        return np.isin(cases["start"].values, runs)
    return cases[f"{need}_day"].notnull().values


def select_cases(cases: xr.Dataset, rows: np.ndarray) -> xr.Dataset:
    chosen = cases.isel(start=rows)
    return chosen.isel(run=np.isin(cases["run"].values, chosen["start"].values))


def _fit_warming(inputs: Inputs) -> Warming:
    if inputs.mean_height is None:
        return Warming.none()
    return Warming.fit(
        inputs.days,
        inputs.mean_height.reindex(day=inputs.days).values,
        inputs.definition.unfiltered_index(inputs.analysis, inputs.days),
        inputs.definition.uniform_rise_response(),
    )


def _shifted_distances(inputs: Inputs, shift: np.ndarray) -> np.ndarray:
    analysis = inputs.definition.shifted(inputs.analysis, inputs.days, shift)
    return inputs.definition.distances(analysis, inputs.days)


def _analysis_columns(inputs: Inputs, starts: np.ndarray, basis: CaseBasis) -> xr.Dataset:
    last_days = last_analysis_day(starts, basis.protocol)
    first_day = inputs.days[0]
    index = inputs.definition.unfiltered_index(inputs.analysis, inputs.days)
    if basis.protocol is Protocol.PAPER:
        index = inputs.index.values
    days = np.arange(first_day, max(first_day, last_days.max()) + DAY)
    shift = basis.shift_since_cut_off(inputs.days)
    daily = pd.DataFrame(values_on(index - shift, first_day, days))
    distances = values_on(_shifted_distances(inputs, -shift), first_day, last_days)

    def trailing(values: pd.DataFrame, window: int) -> np.ndarray:
        means = values.rolling(window, min_periods=(window + 1) // 2).mean()
        return values_on(means.to_numpy(np.float32), first_day, last_days)

    past_days = starts[:, None] + PAST_LEADS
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
        coords={"past_lead": PAST_LEADS, "window": list(WINDOWS)},
    )

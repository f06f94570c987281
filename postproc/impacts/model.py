"""What a series' past has taught: its normal, its persistence and its response to the regimes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from postproc.calendar import DAY, as_days, is_sample_day, month, values_on, winter_year
from postproc.errors import InsufficientData
from postproc.impacts.anomalies import RECENT_DAYS, Anomalies, bridged, consecutive, stretches
from postproc.impacts.level import MONTH_AHEAD, running_mean
from postproc.impacts.normal import HARMONICS, YEAR_DAYS, Normal, weekdays_of
from postproc.impacts.persistence import Persistence
from postproc.impacts.replay import Replay
from postproc.impacts.response import MONTHS, Response
from postproc.impacts.shrinkage import fit_without, shrunk_weights
from postproc.impacts.transform import Bounds
from postproc.names import REGIMES, WEEKS, week_leads
from postproc.trajectories.agreement import SMALLEST_SHARE
from postproc.trajectories.calibration import MEMORY_DAYS
from postproc.trajectories.paths import LAST_LEAD, LEADS

# The climate of longer ago is no guide, and its trend is not a straight line.
RECORD_DAYS = round(30 * YEAR_DAYS)
# In each calendar month: two years' worth, less a few gaps, of a series that has every weekday.
MIN_MONTH_VALUES = 45
# The age of the newest value in the replay that weighs the regimes.
USUAL_AGE = 2
# The regime forecast is calibrated for the regimes, and only this much of it is expected to hold
# on the ground, until a series' own evidence says otherwise.
PRIOR_REGIME_WEIGHT = np.array([0.7])
WEEK_MIDDLES = np.array([week_leads(week)[3] for week in WEEKS])
# (week, lead): from the weeks that have out-of-fold forecasts to days, fading after the last.
WEEKS_TO_LEADS = np.array(
    [np.interp(LEADS, WEEK_MIDDLES, peak) for peak in np.eye(len(WEEKS))]
) * np.exp(-np.maximum(LEADS - week_leads(WEEKS[-1])[-1], 0) / MEMORY_DAYS)


@dataclass(frozen=True, eq=False)
class RegimeRecord:
    """What a series can learn from the regimes."""

    first_day: np.datetime64
    index: np.ndarray  # consecutive day, regime: as observed
    starts: np.ndarray  # of the out-of-fold forecasts
    shifts: np.ndarray  # start, week, regime: those forecasts' mean index less climatology's

    @classmethod
    def of(cls, index: xr.DataArray, shares: xr.Dataset | None = None) -> "RegimeRecord":
        """From the index by day, and the out-of-fold `share_active` by start, week and regime.

        Args:
            shares: Of the `forecast` and `climatology`. Without them the regimes have their prior
                weight and the skill is unknown.
        """
        starts, shifts = as_days([]), np.zeros((0, len(WEEKS), len(REGIMES)))
        if shares is not None:
            # An index is about normal with a spread of 1, so a share tells where its mean lies.
            forecast, climatology = (
                ndtri(shares[name].values.clip(SMALLEST_SHARE, 1 - SMALLEST_SHARE))
                for name in ("forecast", "climatology")
            )
            starts, shifts = as_days(shares["start"]), forecast - climatology
        return cls(as_days(index["day"])[0], index.values, starts, shifts)

    def index_on(self, days: np.ndarray) -> np.ndarray:
        return values_on(self.index, self.first_day, days)

    def shifts_at(self, starts: np.ndarray) -> np.ndarray:
        """From the newest forecast of the last four days; NaN where there is none."""
        found = np.full((len(starts), *self.shifts.shape[1:]), np.nan)
        if len(self.starts):
            rows = np.searchsorted(self.starts, starts, "right") - 1
            near = (rows >= 0) & (starts - self.starts[rows] < 4 * DAY)
            found[near] = self.shifts[rows[near]]
        return found


NO_REGIMES = RegimeRecord.of(
    xr.DataArray(np.full((1, len(REGIMES)), np.nan), {"day": as_days([0]), "regime": list(REGIMES)})
)


class SeriesModel:
    """It sees all that it is given, so give it the past alone.

    Args:
        series: Values by day, without the missing ones.
        bounds: No value can lie outside these. Without them, the record may make some plain.

    Raises:
        InsufficientData: If the series is too short or too broken, or constant.
    """

    def __init__(
        self, series: pd.Series, regimes: RegimeRecord | None = None, bounds: Bounds | None = None
    ) -> None:
        series, self._regimes = _record(series), regimes or NO_REGIMES
        days, values = consecutive(series)
        self.normal = Normal.fit(days, values, bounds)
        self.past = Anomalies.of(series, self.normal)
        self._idle_months = _months_at_bound(days, values, self.normal.transform.bounds)
        self._starts = days[is_sample_day(days) & ~np.isin(month(days), self._idle_months)]
        self.persistence = Persistence.fit(self.past, self._starts)
        self.response = self._fit_response()
        usual = self._unweighted_replay(self.past, self._starts, USUAL_AGE)
        self._regime_weights = _weigh_regimes(usual)
        self._replays = {USUAL_AGE: self._weighted(usual)}

    def anomalies(self, series: pd.Series) -> Anomalies:
        """The values that are known at a start, which may run on after those of the fit."""
        known = series[pd.Timestamp(self.past.first_day) :]
        return Anomalies.of(known, self.normal, self.past.level.half_life)

    @property
    def regime_weight(self) -> float:
        """How far the regime forecast of weeks 2 to 4 has held for this series, from 0 to 1."""
        return float(self._regime_weights[-1])

    def carried(self, age: int) -> np.ndarray:
        """By lead: the share of today's regime effect that the recent past has carried already."""
        traces = [np.exp(-(age + np.arange(days)) / MEMORY_DAYS).mean() for days in RECENT_DAYS]
        return traces @ self.persistence.gains_by_lead(age)

    def replay(self, known: Anomalies, starts: np.ndarray, age: int) -> Replay:
        """These past starts, each with a newest value that is `age` days old."""
        return self._weighted(self._unweighted_replay(known, starts, age))

    def replay_record(self, age: int) -> Replay:
        """Each Monday and Thursday of the fit."""
        if age not in self._replays:
            self._replays = {age: self.replay(self.past, self._starts, age)}
        return self._replays[age]

    @cached_property
    def regime_effect(self) -> np.ndarray:
        """Along the record: the anomaly that the observed regimes brought; NaN where unknown."""
        days = self.past.days
        if not self.response.slopes.any():
            return np.zeros(len(days))
        return bridged(self.response.effect(days, self._regimes.index_on(days)))

    @cached_property
    def whole_starts(self) -> np.ndarray:
        """The days that begin a stretch without a gap, with its regimes if enough have them."""
        for daily in (self.past.standard + self.regime_effect, self.past.standard):
            gaps = np.r_[0, np.isnan(daily).cumsum()]
            starts = self.past.days[:-LAST_LEAD][gaps[len(LEADS) :] == gaps[: -len(LEADS)]]
            if len(starts) >= YEAR_DAYS:
                break
        return starts

    @cached_property
    def normal_variance(self) -> float:
        """How much wider a new year's anomalies are than those that the normal was fitted to."""
        past, length = self.past, len(MONTH_AHEAD)
        fitted_share = 2 * HARMONICS * length / np.isfinite(past.standard).sum()
        ahead = past.on(running_mean(past.standard, length), past.days + MONTH_AHEAD[-1])
        variance = np.nanvar((ahead - past.level.mean) / past.level.spread)
        return float(2 * fitted_share / (1 - fitted_share) * variance)

    def _fit_response(self) -> Response:
        starts, past = self._starts, self.past
        before = starts - MONTH_AHEAD[0] * DAY
        week = past.on(running_mean(past.standard, 7), starts + 6 * DAY)
        anomaly = (week - past.on(past.level.mean, before)) / past.on(past.level.spread, before)
        index = self._regimes.index_on(starts[:, None] + np.arange(7))
        return Response.fit(starts + 3 * DAY, index, anomaly)

    def _weighted(self, replay: Replay) -> Replay:
        first_year = int(winter_year(self._starts[0]))
        fits = fit_without(replay.starts, first_year, len(self._regime_weights))
        added = self._regime_weights[fits, None] * (replay.forecast - replay.own_past)
        return replace(replay, forecast=replay.own_past + added)

    def _unweighted_replay(self, known: Anomalies, starts: np.ndarray, age: int) -> Replay:
        observed = known.observed(starts, age)
        if len(self._idle_months):
            idle = np.where(np.isin(month(known.days), self._idle_months), np.nan, 0)
            observed += stretches(idle, known.first_day, starts)
        own_past = self.persistence.held_out(known.recent(starts - age * DAY), starts, age)
        weekly = self.response.held_out_effect(
            starts[:, None] + WEEK_MIDDLES, self._regimes.shifts_at(starts)
        )
        regimes = np.nan_to_num(weekly) @ WEEKS_TO_LEADS
        forecast = own_past + regimes - regimes[:, :1] * self.carried(age)
        return Replay(
            starts, observed, own_past, regimes, forecast, np.isfinite(weekly).all(axis=1)
        )


def _weigh_regimes(replay: Replay) -> np.ndarray:
    """By the fits of `shrunk_weights`. The regime forecast never counts for more than itself."""
    weeks = slice(week_leads(WEEKS[0])[0], week_leads(WEEKS[-1]).stop)
    added, left = (
        (x[:, weeks] - replay.own_past[:, weeks]).mean(axis=1)
        for x in (replay.forecast, replay.observed)
    )
    added = np.where(np.isfinite(left), added, 0)[:, None]
    weights = shrunk_weights(added, np.nan_to_num(left), replay.starts, PRIOR_REGIME_WEIGHT)
    return weights[:, 0].clip(max=1)


def _record(series: pd.Series) -> pd.Series:
    if len(series):
        series = series[series.index[-1] - pd.Timedelta(days=RECORD_DAYS) :]
    days = as_days(series.index)
    fewest = np.bincount(month(days) - 1, minlength=MONTHS).min()
    if not fewest or fewest < MIN_MONTH_VALUES * weekdays_of(days).mean():
        raise InsufficientData("it has under two whole years of daily values")
    if series.min() == series.max():
        raise InsufficientData("it never varies")
    return series


def _months_at_bound(days: np.ndarray, values: np.ndarray, bounds: Bounds) -> np.ndarray:
    """Those in which most weeks stay at a bound, as degree days do in summer."""
    whole_week = np.convolve(np.isin(values, bounds), np.ones(7), "same") == 7
    months = np.flatnonzero(2 * np.bincount(month(days), whole_week) > np.bincount(month(days)))
    # A series that is mostly at its bound, such as a desert's rain, has nothing else to learn from.
    return months if len(months) <= MONTHS // 2 else months[:0]

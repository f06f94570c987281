"""The forecast of one series for any period, from the regimes and from its recent past."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import DAY, SEASONS, as_days, is_sample_day, month, season, values_on
from postproc.errors import InsufficientData
from postproc.impacts.anomalies import LEVEL_LEADS, Anomalies
from postproc.impacts.distribution import Distribution
from postproc.impacts.evidence import Evidence, ImpactSkill, weigh_evidence
from postproc.impacts.normal import YEAR_DAYS, Normal
from postproc.impacts.response import MONTHS, Response
from postproc.impacts.terciles import TERCILE_SCORES, tercile_probabilities
from postproc.names import REGIMES, WEEKS, week_leads
from postproc.regimes.activity import THRESHOLD

# The climate of longer ago is no guide, and its trend is not a straight line.
RECORD_DAYS = round(30 * YEAR_DAYS)
# Two years' worth, less a few gaps: values in each calendar month, and whole periods in all.
MIN_MONTH_VALUES, MIN_CASES = 45, 120
QUANTILE_SCORES = ndtri([0.05, 0.25, 0.5, 0.75, 0.95])
# The recent past is a window 1.4 times as long as the way to the period's middle, up to 28 days.
RECENT_RATIO, RECENT_DAYS = 1.4, 28

# A period's first lead, its length, and the age in days of the newest value at its start.
Timing = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class PeriodForecast:
    """Of the period's mean. Limits and quantiles are in the series' unit."""

    limits: np.ndarray
    probabilities: np.ndarray  # by tercile
    quantiles: np.ndarray  # at 5, 25, 50, 75 and 95%
    typical: np.ndarray  # by regime: the mean anomaly while active, NaN unless significant
    season: str
    skill: ImpactSkill


class ImpactModel:
    """What one series' past has taught. It sees all that it is given, so give it the past alone.

    Args:
        series: Values by day, without the missing ones.
        index: The observed regime index, by day and regime.
        past_departures: The headline's `share_active` less climatology's, out of fold, by start,
            week and regime. Without them the regimes are followed in full and skill is unknown.
        fitted: `to_arrays()` of a model of the very same data, which saves fitting it again.

    Raises:
        InsufficientData: If the series is too short, or constant.
    """

    def __init__(
        self,
        series: pd.Series,
        index: xr.DataArray,
        past_departures: xr.DataArray | None,
        fitted: Arrays | None = None,
    ) -> None:
        self._series = series = _record(series)
        self._departures = past_departures
        self.normal = Normal(**_fields("normal", fitted)) if fitted else Normal.fit(series)
        self._past = Anomalies.of(series, self.normal, int(fitted["half_life"]) if fitted else None)
        days = np.arange(self._past.first_day, self._past.last_day + DAY)
        self._starts = days[is_sample_day(days)]
        self._response = Response(**_fields("response", fitted)) if fitted else self._fit(index)
        self._calibrations = _stored_calibrations(fitted) if fitted else {}

    def to_arrays(self) -> Arrays:
        """All that has been fitted so far, the calibrations for each period included."""
        arrays = nest("normal", vars(self.normal)) | nest("response", vars(self._response))
        rows = [
            nest("distribution", vars(distribution)) | nest("evidence", vars(evidence))
            for distribution, evidence in self._calibrations.values()
        ]
        arrays |= {name: np.array([row[name] for row in rows]) for row in rows[:1] for name in row}
        timings = np.array(list(self._calibrations))
        return arrays | {"half_life": np.array(self._past.half_life), "timings": timings}

    def anomalies(self, series: pd.Series) -> Anomalies:
        """What `forecast` needs of the values that are known at a start."""
        return Anomalies.of(series[self._series.index[0] :], self.normal, self._past.half_life)

    def forecast(
        self, known: Anomalies, start: np.datetime64, leads: range, departure: xr.DataArray
    ) -> PeriodForecast:
        """The forecast of the mean over these lead days.

        Args:
            departure: By regime, the days' forecast `share_active` less climatology's.

        Raises:
            InsufficientData: If the period has no thirds at this time of year.
        """
        days = start + np.array(leads)
        middle, newest = days[len(days) // 2], np.array([known.last_day])
        if month(middle) in self._months_at_bound:
            raise InsufficientData("at this time of year it often stays at its bound for a week")
        timing = (leads[0], len(leads), int((start - known.last_day) / DAY))
        if timing not in self._calibrations:
            self._calibrations[timing] = self._calibrate(*timing)
        distribution, evidence = self._calibrations[timing]
        effect = self._response.effect(middle[None], departure.values[None])
        predictors = np.r_[effect, known.recent(newest, _recent_days(*timing))]
        shift = evidence.weights @ predictors / distribution.std(month(middle))
        mean, scale = (daily.mean() for daily in self.normal.mean_and_scale(days))

        def values_at(scores: np.ndarray) -> np.ndarray:
            anomaly = known.level(newest) + distribution.anomalies_at(month(middle), scores)
            return np.clip(mean + scale * anomaly, *self.normal.bounds)

        limits = values_at(TERCILE_SCORES)
        if limits[0] == limits[1] or np.isin(limits, self.normal.bounds).any():
            raise InsufficientData("at this time of year a third of its values are the same")
        return PeriodForecast(
            limits=limits,
            probabilities=tercile_probabilities(np.asarray(shift), evidence.spread),
            quantiles=values_at(shift + evidence.spread * QUANTILE_SCORES),
            typical=scale * self._response.typical[month(middle) - 1],
            season=SEASONS[season(middle)],
            skill=ImpactSkill(*evidence.skill[season(middle)]),
        )

    def _fit(self, index: xr.DataArray) -> Response:
        starts = self._starts
        weeks = values_on(index.values, as_days(index["day"])[0], starts[:, None] + np.arange(7))
        shares = np.where(np.isnan(weeks), np.nan, weeks > THRESHOLD).mean(axis=1)
        anomaly = self._past.ahead(starts - LEVEL_LEADS[0] * DAY, starts, 7)
        return Response.fit(starts + 3 * DAY, shares, anomaly)

    def _calibrate(self, first_lead: int, length: int, age: int) -> tuple[Distribution, Evidence]:
        """Replay the record at these leads, with values as old as today's newest."""
        known_until, first_days = self._starts - age * DAY, self._starts + first_lead * DAY
        middle = first_days + length // 2 * DAY
        anomaly = self._past.ahead(known_until, first_days, length)
        recent = self._past.recent(known_until, _recent_days(first_lead, length, age))
        months = month(middle)
        rows = np.isfinite(anomaly + recent) & ~np.isin(months, self._months_at_bound)
        if rows.sum() < MIN_CASES:
            raise InsufficientData(f"it has too few unbroken stretches of {length} days")
        middle, months, anomaly = middle[rows], months[rows], anomaly[rows]
        departures = _week_weights(first_lead, length) @ self._past_departures[rows]
        distribution = Distribution.fit(middle, anomaly, length)
        return distribution, weigh_evidence(
            middle,
            distribution.normal_scores(months, anomaly),
            regimes=self._response.held_out_effect(middle, departures) / distribution.std(months),
            recent=recent[rows] / distribution.std(months),
        )

    @cached_property
    def _past_departures(self) -> np.ndarray:
        """By start, week and regime; NaN where there is no out-of-fold forecast."""
        if self._departures is None:
            return np.full((len(self._starts), len(WEEKS), len(REGIMES)), np.nan)
        departures = self._departures.reindex(start=self._starts.astype("datetime64[ns]"))
        return departures.transpose("start", "week", "regime").values

    @cached_property
    def _months_at_bound(self) -> np.ndarray:
        """The months in which a third of the weeks stay at a bound, as degree days do in summer."""
        at_bound = np.isin(self._series.to_numpy(), self.normal.bounds)
        whole_week = np.convolve(at_bound, np.ones(7), "same") == 7
        months = month(self._series.index)
        return np.flatnonzero(3 * np.bincount(months, whole_week) > np.bincount(months))


def _record(series: pd.Series) -> pd.Series:
    if len(series):
        series = series[series.index[-1] - pd.Timedelta(days=RECORD_DAYS) :]
    if np.bincount(month(series.index) - 1, minlength=MONTHS).min() < MIN_MONTH_VALUES:
        raise InsufficientData("it has under two whole years of daily values")
    if series.min() == series.max():
        raise InsufficientData("it never varies")
    return series


def _recent_days(first_lead: int, length: int, age: int) -> int:
    return min(RECENT_DAYS, round(RECENT_RATIO * (age + first_lead + length // 2)))


def _week_weights(first_lead: int, length: int) -> np.ndarray:
    """The share of these leads that lies nearest to each week for which past forecasts exist."""
    middles = np.array([week_leads(week)[3] for week in WEEKS])
    nearest = np.abs(first_lead + np.arange(length)[:, None] - middles).argmin(axis=1)
    return np.bincount(nearest, minlength=len(WEEKS)) / length


def _fields(prefix: str, arrays: Arrays, row: int | tuple[()] = ()) -> dict:
    return {name: values[row] for name, values in unnest(prefix, arrays).items()}


def _stored_calibrations(fitted: Arrays) -> dict[Timing, tuple[Distribution, Evidence]]:
    return {
        tuple(timing): (
            Distribution(**_fields("distribution", fitted, row)),
            Evidence(**_fields("evidence", fitted, row)),
        )
        for row, timing in enumerate(fitted["timings"].tolist())
    }

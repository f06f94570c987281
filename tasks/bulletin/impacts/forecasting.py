"""Forecast the series that the settings name now, each from what was known at the start."""

import logging
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.calendar import as_date, as_days
from postproc.errors import InputError, InsufficientData
from postproc.impacts.model import ImpactModel
from postproc.impacts.periods import RegimeOutlook
from postproc.names import MAIN_WEEK
from postproc.quality.series_breaks import at_newest_level
from tasks.base.store.derived import digest, read_derived, write_derived
from tasks.base.store.kinds import SERIES_FIT
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.bulletin import impact_schema as schema
from tasks.bulletin.impacts.parts import published_period, published_week
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.impacts.series import Series, save_copies
from tasks.bulletin.schema import Bulletin

# A series that is this much later than its `delay_days` allow no longer shows its level.
MAX_LATE_DAYS = 366

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImpactForecasts:
    """One start's impacts, as the bulletin has them."""

    main_week: list[schema.Impact] = field(default_factory=list)
    periods: list[schema.ImpactPeriod] = field(default_factory=list)
    series: list[schema.ImpactSeries] = field(default_factory=list)

    def added_to(self, bulletin: Bulletin) -> Bulletin:
        """A copy of the bulletin with these impacts and their notes."""
        return bulletin.model_copy(
            update={
                "impacts": self.main_week,
                "impact_periods": self.periods,
                "impact_series": self.series,
                "notes": bulletin.notes + [series.note for series in self.series if series.note],
            }
        )


@dataclass(frozen=True, eq=False)
class _Fit:
    inputs: str  # a digest of all that the model was given
    last_day: date
    model: ImpactModel


class ImpactForecaster:
    """Fits each series anew once a month, on the months that were over at the start.

    It reads the fits of earlier runs from the store, and writes to it only in `save`.
    """

    def __init__(self, store: Objects, all_series: list[Series]) -> None:
        self._store, self.all_series = store, all_series
        self._fits: dict[str, _Fit] = {}
        self._unsaved_series = all_series

    def forecast(
        self, start: date, regimes: RegimeHistory, periods: list[RegimeOutlook]
    ) -> ImpactForecasts:
        """Every series' forecasts. One that fails is left out, and its note says why."""
        forecasts = ImpactForecasts()
        for series in self.all_series:
            try:
                part = self._forecast(series, start, regimes, periods)
            except StoreUnavailable:
                raise
            except (InputError, InsufficientData) as reason:
                part = _left_out(series, str(reason))
            except Exception:
                # No series, however odd, may stop the regime forecast.
                log.exception("The impact series %r failed", series.impact.name)
                part = _left_out(series, "its values could not be fitted")
            forecasts.main_week.extend(part.main_week)
            forecasts.periods.extend(part.periods)
            forecasts.series.extend(part.series)
        return forecasts

    def save(self) -> None:
        """Keep each series' values and newest fit for later runs."""
        save_copies(self._store, self._unsaved_series)
        self._unsaved_series = []
        for identifier, fit in self._fits.items():
            key = SERIES_FIT.key(series=identifier)
            write_derived(self._store, key, fit.model.to_arrays(), fit.inputs)

    def _forecast(
        self, series: Series, start: date, regimes: RegimeHistory, periods: list[RegimeOutlook]
    ) -> ImpactForecasts:
        impact = series.impact
        due = start - timedelta(impact.delay_days)
        checked = series.until(due)
        checked.require_known_level()
        known = at_newest_level(checked.sound, impact.breaks)
        all_known = min(due, as_date(regimes.delays.last_analysis_day(start)))
        fit = self._fit(series.id, known, regimes, all_known.replace(day=1) - timedelta(1))
        newest = known.index[-1].date()
        if (due - newest).days > MAX_LATE_DAYS:
            raise InsufficientData(f"its newest value is of {newest}, over a year before")
        anomalies, part, reasons = fit.model.anomalies(known), ImpactForecasts(), {}
        for period in periods:
            try:
                forecast = fit.model.forecast(
                    anomalies, np.datetime64(start), period.leads, period.departure
                )
            except InsufficientData as reason:
                reasons[period.name] = str(reason)
                continue
            if not regimes.held_out:
                forecast = replace(forecast, skill=forecast.skill._replace(low=np.nan, high=np.nan))
            part.periods.append(published_period(impact, start, period, forecast))
            if period.name == f"week{MAIN_WEEK}":
                part.main_week.append(published_week(part.periods[-1], forecast, fit.last_day))
        notes = [series.lateness(start), *checked.notes()]
        if reasons:
            first_reason = next(iter(reasons.values()))
            if not part.periods:
                raise InsufficientData(first_reason)
            notes.append(f"{impact.name} has no forecast for {', '.join(reasons)}: {first_reason}.")
        note = " ".join(filter(None, notes)) or None
        part.series.append(
            schema.ImpactSeries(name=impact.name, id=series.id, known_until=newest, note=note)
        )
        return part

    def _fit(
        self, identifier: str, known: pd.Series, regimes: RegimeHistory, last_day: date
    ) -> _Fit:
        """The model of the values up to `last_day`, fitted only if nobody has done so."""
        past = known[: pd.Timestamp(last_day)]
        index, regimes_digest = regimes.until(last_day)
        inputs = digest(regimes_digest, as_days(past.index), past.to_numpy())
        if identifier not in self._fits or self._fits[identifier].inputs != inputs:
            fitted = read_derived(self._store, SERIES_FIT.key(series=identifier), inputs)
            model = ImpactModel(past, index, regimes.departures, fitted)
            self._fits[identifier] = _Fit(inputs, past.index[-1].date(), model)
        return self._fits[identifier]


def _left_out(series: Series, reason: str) -> ImpactForecasts:
    impact = series.impact
    # The note is public, and the file's folder is not.
    reason = reason.replace(impact.file, Path(impact.file).name).removesuffix(".")
    note = f"{impact.name} is left out: {reason}."
    return ImpactForecasts(
        series=[schema.ImpactSeries(name=impact.name, id=series.id, known_until=None, note=note)]
    )

"""Forecast the series that the settings name now, each from what was known at the start."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import as_date
from postproc.errors import InputError, InsufficientData
from postproc.impacts.anomalies import Anomalies
from postproc.impacts.ensembles.blend import Blend, with_ensembles
from postproc.impacts.ensembles.followers import with_followers
from postproc.impacts.ensembles.signal import Signal
from postproc.impacts.model import RegimeRecord, SeriesModel
from postproc.impacts.paths import SeriesPaths, draw_paths, require_stretches
from postproc.impacts.periods import has_days, impact_periods, period_forecast
from postproc.names import MAIN_WEEK
from postproc.quality.series_breaks import at_newest_level
from postproc.trajectories.paths import Trajectories
from tasks.base.store.kinds import SERIES_PATHS
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.bulletin import impact_schema as schema
from tasks.bulletin.impacts.parts import (
    published_model,
    published_period,
    published_record,
    published_week,
)
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.impacts.runs import SeriesEnsembles
from tasks.bulletin.impacts.series import Series, save_copies
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.series_file import label_series

# A series that is this much later than its `delay_days` allow no longer shows its level.
MAX_LATE_DAYS = 366

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImpactForecasts:
    """One start's impacts: the paths of each series that is not left out, and their views."""

    main_week: list[schema.Impact] = field(default_factory=list)
    periods: list[schema.ImpactPeriod] = field(default_factory=list)
    series: list[schema.ImpactSeries] = field(default_factory=list)
    paths: dict[str, SeriesPaths] = field(default_factory=dict, compare=False)
    # By series and model: what its runs say, for comparing the sources of skill.
    signals: dict[str, dict[str, Signal]] = field(default_factory=dict, compare=False)

    @property
    def forecast(self) -> dict[str, np.ndarray]:
        """By name, each series by member and lead."""
        return {name: paths.forecast for name, paths in self.paths.items()}

    @property
    def climatology(self) -> dict[str, np.ndarray]:
        return {name: paths.climatology for name, paths in self.paths.items()}

    def added_to(self, bulletin: Bulletin) -> Bulletin:
        """A copy of the bulletin with these impacts and their notes."""
        return bulletin.model_copy(
            update={
                "impacts": self.main_week,
                "impact_periods": self.periods,
                "impact_series": self.series,
                "series_file": SERIES_PATHS.file_name if self.paths else None,
                "notes": bulletin.notes + [series.note for series in self.series if series.note],
            }
        )


@dataclass(frozen=True, eq=False)
class _Fit:
    values: pd.Series
    regimes: RegimeRecord | None
    model: SeriesModel


class ImpactForecaster:
    """Fits each series on the months that were over at the start. Only `save` writes anything."""

    def __init__(
        self, store: Objects, all_series: list[Series], ensembles: SeriesEnsembles
    ) -> None:
        self._store, self.all_series, self._ensembles = store, all_series, ensembles
        self.units = {series.impact.name: series.impact.unit for series in all_series}
        self._fits: dict[str, _Fit] = {}
        self._unsaved_series = all_series

    def forecast(
        self, start: date, regimes: RegimeHistory, trajectories: Trajectories | None
    ) -> ImpactForecasts:
        """Every series' forecasts. One that fails is left out, and its note says why."""
        parts: dict[str, ImpactForecasts] = {}
        learned, notes = {}, {}
        for series in self.all_series:
            with _or_left_out(series, parts):
                name = series.impact.name
                learned[name], notes[name] = self._learn(series, start, regimes, trajectories)
        drawn = draw_paths(learned, np.datetime64(start), trajectories)
        blends: dict[str, Blend] = {}
        for series in self.all_series:
            if (name := series.impact.name) in drawn:
                with _or_left_out(series, parts):
                    models = self._ensembles.known_at(series.impact, start)
                    blends[name] = with_ensembles(drawn[name], models, name)
        paths = with_followers(drawn, {name: blend.paths for name, blend in blends.items()})
        forecasts = ImpactForecasts()
        for series in self.all_series:
            if (name := series.impact.name) in blends:
                with _or_left_out(series, parts):
                    blend = replace(blends[name], paths=paths[name])
                    parts[name] = _views(series, blend, notes[name], held_out=regimes.held_out)
            forecasts.main_week.extend(parts[name].main_week)
            forecasts.periods.extend(parts[name].periods)
            forecasts.series.extend(parts[name].series)
            forecasts.paths.update(parts[name].paths)
            forecasts.signals.update(parts[name].signals)
        return forecasts

    def labelled(self, start: date, forecasts: ImpactForecasts) -> xr.DataArray | None:
        """The paths as `series.nc` has them, or None if every series is left out."""
        units = {name: self.units[name] for name in forecasts.paths}
        return label_series(start, forecasts.forecast, units) if units else None

    def save(self) -> None:
        """Keep each series' values, and its models' runs, for later cycles."""
        save_copies(self._store, self._unsaved_series)
        self._unsaved_series = []
        self._ensembles.save()

    def _learn(
        self, series: Series, start: date, regimes: RegimeHistory, trajectories: Trajectories | None
    ) -> tuple[tuple[SeriesModel, Anomalies], list[str | None]]:
        """The series' model and what was known of it at the start, and any notes."""
        impact = series.impact
        due = start - timedelta(impact.delay_days)
        checked = series.until(due)
        checked.require_known_level()
        known = at_newest_level(checked.sound, impact.breaks)
        all_known = min(due, as_date(regimes.delays.last_analysis_day(start)))
        last_day = all_known.replace(day=1) - timedelta(1)
        record = regimes.until(last_day) if trajectories else None
        model = self._model(series, known[: pd.Timestamp(last_day)], record)
        newest = known.index[-1].date()
        if (due - newest).days > MAX_LATE_DAYS:
            raise InsufficientData(f"its newest value is of {newest}, over a year before")
        anomalies = model.anomalies(known)
        require_stretches(model, anomalies, np.datetime64(start))
        return (model, anomalies), [series.lateness(start), *checked.notes()]

    def _model(self, series: Series, past: pd.Series, regimes: RegimeRecord | None) -> SeriesModel:
        """The starts of one month share it."""
        fit = self._fits.get(series.id)
        if not (fit and fit.regimes is regimes and fit.values.equals(past)):
            model = SeriesModel(past, regimes, series.impact.bounds)
            fit = self._fits[series.id] = _Fit(past, regimes, model)
        return fit.model


def _views(
    series: Series, blend: Blend, notes: list[str | None], *, held_out: bool
) -> ImpactForecasts:
    impact, paths, without_thirds = series.impact, blend.paths, []
    models = [published_model(impact, as_date(paths.start), part) for part in blend.parts]
    notes = [*notes, *(model.note for model in models)]
    if not np.isfinite(paths.anomaly).all():
        raise InsufficientData("its values could not be fitted")
    part = ImpactForecasts(paths={impact.name: paths}, signals={impact.name: blend.signals})
    for period in impact_periods(as_date(paths.start)):
        if not has_days(paths, period.leads):
            continue
        if (forecast := period_forecast(paths, period.leads)) is None:
            without_thirds.append(period.name)
            continue
        if not held_out:
            forecast = replace(forecast, skill=forecast.skill._replace(low=np.nan, high=np.nan))
        part.periods.append(published_period(impact, paths, period, forecast))
        if period.name == f"week{MAIN_WEEK}":
            part.main_week.append(published_week(part.periods[-1], paths))
    if without_thirds:
        reason = "at this time of year it often stays at its bound for so long"
        notes = [*notes, f"{impact.name} has no thirds for {', '.join(without_thirds)}: {reason}."]
    note, newest = " ".join(filter(None, notes)) or None, as_date(paths.known.last_day)
    part.series.append(
        schema.ImpactSeries(
            name=impact.name,
            id=series.id,
            known_until=newest,
            note=note,
            record=published_record(paths),
            models=models,
        )
    )
    return part


@contextmanager
def _or_left_out(series: Series, parts: dict[str, ImpactForecasts]) -> Iterator[None]:
    """No series, however odd, may stop the regime forecast."""
    try:
        yield
    except StoreUnavailable:
        raise
    except (InputError, InsufficientData) as reason:
        parts[series.impact.name] = _left_out(series, str(reason))
    except Exception:
        log.exception("The impact series %r failed", series.impact.name)
        parts[series.impact.name] = _left_out(series, "its values could not be fitted")


def _left_out(series: Series, reason: str) -> ImpactForecasts:
    impact = series.impact
    # The note is public, and the file's folder is not.
    reason = reason.replace(impact.file, Path(impact.file).name).removesuffix(".")
    note = f"{impact.name} is left out: {reason}."
    return ImpactForecasts(
        series=[schema.ImpactSeries(name=impact.name, id=series.id, known_until=None, note=note)]
    )

"""The impact forecasts of past starts, beside what happened."""

import logging
from datetime import date, datetime

import numpy as np
import pandas as pd

from postproc.errors import InputError
from postproc.trajectories.paths import LEADS, Trajectories
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.impacts.forecasting import ImpactForecaster, ImpactForecasts
from tasks.bulletin.impacts.parts import COLUMNS, table_row
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.impacts.runs import SeriesEnsembles
from tasks.bulletin.impacts.series import Series, read_series
from tasks.bulletin.views.impacts import ImpactPeriods
from tasks.bulletin.views.view import Paths

log = logging.getLogger(__name__)


class ImpactHindcast:
    """Forecasts as a bulletin does, and leaves the store as it is."""

    def __init__(self, settings: Settings, store: Objects) -> None:
        self._settings = settings
        self._forecaster = ImpactForecaster(
            store, read_series(settings, store), SeriesEnsembles(settings, store)
        )
        self.units = self._forecaster.units  # by the name of each series
        self._outcomes = {s.impact.name: _sound_values(s) for s in self._forecaster.all_series}
        self._noted: dict[str, tuple[bool, bool]] = {}

    def forecast(
        self, start: date, regimes: RegimeHistory, trajectories: Trajectories
    ) -> ImpactForecasts:
        """A series' note is logged when it first appears, and when the series is left out."""
        forecasts = self._forecaster.forecast(start, regimes, trajectories)
        for series in forecasts.series:
            state = bool(series.note), series.name in forecasts.paths
            if series.note and state != self._noted.get(series.name):
                log.warning("From %s: %s", start, series.note)
            self._noted[series.name] = state
        return forecasts

    def observed(self, start: date) -> dict[str, np.ndarray]:
        """By name, what followed the start, as one member."""
        days = pd.date_range(start, periods=len(LEADS))
        return {name: v.reindex(days).to_numpy(float)[None] for name, v in self._outcomes.items()}

    def rows(self, start: date, known_at: datetime, forecasts: ImpactForecasts) -> pd.DataFrame:
        """One start's periods, beside what happened."""
        until = {name: v.index[-1].date() for name, v in self._outcomes.items() if len(v)}
        observed = Paths(start, series=self.observed(start), series_until=until)
        rows = [
            table_row(start, known_at, period, ImpactPeriods().measure(observed, period)["mean"])
            for period in forecasts.periods
        ]
        table = pd.DataFrame(rows, columns=COLUMNS)
        return table.assign(data="simulated") if self._settings.simulated else table


def _sound_values(series: Series) -> pd.Series:
    """The values that can be trusted as outcomes."""
    try:
        checked = series.until(date.max)
    except InputError as error:
        log.warning("%s has no outcomes. %s", series.impact.name, error)
        return series.values[:0]
    for flag in checked.flags:
        log.warning("%s Those days give no outcome.", flag.describe(checked.name))
    return checked.sound

"""The impact forecasts of past starts, beside what happened."""

import logging
from datetime import date, datetime

import pandas as pd

from postproc.errors import InputError
from postproc.impacts.periods import RegimeOutlook
from postproc.trajectories.paths import LEADS
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.impacts.forecasting import ImpactForecaster
from tasks.bulletin.impacts.parts import COLUMNS, table_row
from tasks.bulletin.impacts.regimes import RegimeHistory
from tasks.bulletin.impacts.series import Series, read_series
from tasks.bulletin.views.impacts import ImpactPeriods
from tasks.bulletin.views.view import Paths

log = logging.getLogger(__name__)


class ImpactHindcast:
    """Forecasts as a bulletin does, and leaves the store as it is.

    Raises:
        InputError: If the settings name no series.
    """

    def __init__(self, settings: Settings, store: Objects) -> None:
        if not (all_series := read_series(settings, store)):
            raise InputError("--impacts: the settings name no series", "Add an [[impacts]] table.")
        self._settings, self._forecaster = settings, ImpactForecaster(store, all_series)
        self._observed = pd.DataFrame({s.impact.name: _sound_values(s) for s in all_series})
        self._notes: dict[str, str | None] = {}

    def rows(
        self, start: date, known_at: datetime, regimes: RegimeHistory, periods: list[RegimeOutlook]
    ) -> pd.DataFrame:
        """One start's rows. A series' note is logged when it first appears."""
        forecasts = self._forecaster.forecast(start, regimes, periods)
        for series in forecasts.series:
            if series.note and not self._notes.get(series.name):
                log.warning("From %s: %s", start, series.note)
            self._notes[series.name] = series.note
        days = self._observed.reindex(pd.date_range(start, periods=len(LEADS)))
        observed = Paths(
            start, series={name: days[name].to_numpy(float)[None] for name in days.columns}
        )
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

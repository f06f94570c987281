"""The chances of events at past starts, beside what happened."""

import logging
from collections.abc import Mapping
from datetime import date, datetime

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import values_on
from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from postproc.names import REGIMES
from postproc.trajectories.paths import LEADS, Trajectories
from tasks.base.settings import Settings
from tasks.base.spreadsheet import spreadsheet_text
from tasks.bulletin.impacts.forecasting import ImpactForecasts
from tasks.bulletin.view_schema import Event
from tasks.bulletin.views.events import Events, event_notes, event_targets
from tasks.bulletin.views.view import Paths

PUBLISHED = ["name", "period", "first_day", "last_day", "probability", "climatology"]
COLUMNS = ["start", "known_at", *PUBLISHED, "observed"]

log = logging.getLogger(__name__)


class EventHindcast:
    """Forecasts as a bulletin does. A note is logged when it first appears."""

    def __init__(self, settings: Settings) -> None:
        if not settings.events:
            raise InputError("--events: the settings name no event", "Add an [[events]] table.")
        self._settings, self._view = settings, Events()
        self._notes: list[str] = []
        self._has_rows = False

    def rows(
        self,
        known_at: datetime,
        trajectories: Trajectories,
        impacts: ImpactForecasts,
        observed: Paths,
    ) -> pd.DataFrame:
        """One start's events. `observed` is 1, 0, or empty while it is unknown."""
        start, rows = observed.start, []
        notes = event_notes(self._settings, impacts.series)
        for note in (note for note in notes if note not in self._notes):
            log.warning("From %s: %s", start, note)
        self._notes = notes
        forecast = Paths(start, trajectories.forecast, series=impacts.forecast)
        climatology = Paths(start, trajectories.climatology, series=impacts.climatology)
        for fields in event_targets(self._settings, start, impacts.series):
            target: Event = self._view.forecast(fields, forecast, climatology)
            row = target.model_dump(include=set(PUBLISHED)) | {
                "start": start,
                "known_at": f"{known_at:%Y-%m-%dT%H:%M:%SZ}",
                "name": spreadsheet_text(target.name),
                "observed": self._view.measure(observed, target),
            }
            rows.append(row)
        self._has_rows |= bool(rows)
        table = pd.DataFrame(rows, columns=COLUMNS).astype({"observed": "Int64"})
        return table.assign(data="simulated") if self._settings.simulated else table

    def require_rows(self) -> None:
        """Raise InputError if no event could be forecast at any start."""
        if not self._has_rows:
            raise InputError(f"--events: {' '.join(self._notes)}")


def observed_paths(inputs: Inputs, start: date, series: Mapping[str, np.ndarray]) -> Paths:
    """What followed a start, as one member."""
    index = values_on(inputs.index.values, inputs.days[0], np.datetime64(start) + LEADS)
    labels = {"member": [0], "lead": LEADS, "regime": list(REGIMES)}
    return Paths(start, xr.DataArray(index[None], labels), series=series)

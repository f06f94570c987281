"""The impact series that can be trusted as outcomes, and which of them a bulletin forecast."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import pandas as pd

from postproc.calendar import values_on
from postproc.errors import InputError
from postproc.quality.series import could_be_normal, disagreement
from postproc.trajectories.paths import LAST_LEAD, LEADS
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.impacts.series import read_copy, read_series, save_copies
from tasks.bulletin.schema import Bulletin

# It stands for a value that quality control refused, as NaN does for one that is absent.
LEFT_OUT = np.inf


class ObservedSeries:
    """The sound series up to a day, and `warnings` about the others."""

    def __init__(self, settings: Settings, store: Objects, last_day: date) -> None:
        self._store = store
        self._by_id: dict[str, pd.Series] = {}
        self._id_of_name: dict[str, str] = {}
        self._successor = cache(self._find_successor)
        self.warnings: list[str] = []
        save_copies(store, all_series := read_series(settings, store))
        for series in all_series:
            name = series.impact.name
            try:
                checked = series.until(last_day)
            except InputError as error:
                self.warnings.append(f"The outcomes of {name} have to wait. {error}")
            else:
                self._by_id[series.id], self._id_of_name[name] = checked.values, series.id
                self.warnings += filter(None, [series.lateness(last_day), *checked.notes()])
        self.ids = list(self._by_id)
        table = pd.DataFrame({i: v.fillna(LEFT_OUT) for i, v in self._by_id.items()}, dtype=float)
        self._table = table.set_axis(pd.DatetimeIndex(table.index)).asfreq("D")

    def after(self, start: date) -> np.ndarray:
        """By series, in the order of `ids`, and by lead."""
        first_day = np.datetime64(self._table.index[0].date() if len(self._table) else start)
        return values_on(self._table.to_numpy(), first_day, np.datetime64(start) + LEADS).T

    def newest_days(self, start: date) -> list[date]:
        """Of each series, as far as the start's paths reach."""
        end = start + timedelta(LAST_LEAD)
        return [min(v.index[-1].date(), end) if len(v) else start for v in self._by_id.values()]

    def forecast_by(self, bulletin: Bulletin) -> dict[str, int]:
        """By the bulletin's name for it, which of the `ids` holds each series that it forecast."""
        found = {
            series.name: identifier
            for series in bulletin.impact_series
            if (identifier := self._current_id(series.id))
        }
        for impact in (impact for impact in bulletin.impacts if impact.name in found):
            past = self._by_id[found[impact.name]][: pd.Timestamp(bulletin.start)]
            if not could_be_normal(past, (impact.lower_limit + impact.upper_limit) / 2):
                del found[impact.name]
                self.warnings.append(
                    f"{impact.name} is not verified for {bulletin.start}: the limits that were "
                    "published lie outside its values. Check its file, column and unit."
                )
        return {name: self.ids.index(identifier) for name, identifier in found.items()}

    def _current_id(self, published: str) -> str | None:
        """The id of the series that a bulletin knew by this id, which may be its bare name."""
        if published in self._by_id:
            return published
        return self._id_of_name.get(published) or self._successor(published)

    def _find_successor(self, identifier: str) -> str | None:
        """The id of a series with the very values that this one had: it was renamed or moved."""
        copy = read_copy(self._store, identifier)
        return next((i for i, v in self._by_id.items() if disagreement(copy, v) == 0), None)

"""The impact series in use, and their values.

The store keeps a copy of each series. It saves reading a file that has not changed, and shows when
a file has come to hold another quantity.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.errors import InputError
from postproc.impacts.changes import disagreement, scale_break
from postproc.impacts.model import RECORD_DAYS
from tasks.base.settings import Settings
from tasks.base.settings.site import ImpactSettings
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.objects import Objects
from tasks.bulletin.impacts.simulated import SIMULATED_IMPACTS, simulated_series
from tasks.readers.series import SeriesFile

# In standard deviations: how far a routine revision may move the typical day.
MAX_REVISION = 0.1
# A series is out of date once it is so many days older than its `delay_days` allow.
GRACE_DAYS = 7
REMEDY = "Restore the file or, if the change is meant, give the series another `name` or `unit`."


def _no_values() -> pd.Series:
    return pd.Series([], pd.DatetimeIndex([]), float)


@dataclass(frozen=True, eq=False)
class Series:
    impact: ImpactSettings
    values: pd.Series = field(default_factory=_no_values)  # by day, as the file has them now
    accepted: pd.Series = field(default_factory=_no_values)  # the store's copy
    fault: str | None = None  # why the file cannot be read
    # Of the file and the software that read it; None if the store's copy needs no update.
    digest: str | None = None

    @property
    def id(self) -> str:
        return series_id(self.impact)

    def until(self, last_day: date) -> pd.Series:
        """The values up to a day. No later value has a say in whether they are sound.

        Raises:
            InputError: If the file cannot be read, or no longer holds the quantity that it did.
        """
        if self.fault:
            raise InputError(self.fault)
        values, accepted = (
            s[as_days(s.index) <= np.datetime64(last_day)] for s in (self.values, self.accepted)
        )
        if (change := disagreement(accepted, values)) > MAX_REVISION:
            raise InputError(
                f"{self.impact.file}: its past values have changed by {change:.1f} standard "
                f"deviations, as they would in another unit. {REMEDY}"
            )
        if day := scale_break(values.combine_first(accepted).iloc[-RECORD_DAYS:]):
            raise InputError(
                f"{self.impact.file}: from {day.date()} its values lie outside all earlier ones, "
                f"as they would in another unit. {REMEDY}"
            )
        return values

    def lateness(self, day: date) -> str | None:
        """A sentence that says so, if by this day the series has stopped."""
        due = day - timedelta(self.impact.delay_days)
        known = self.values[: pd.Timestamp(due)]
        if len(known) and (due - known.index[-1].date()).days > GRACE_DAYS:
            newest = known.index[-1].date()
            return f"{self.impact.name} is out of date: its newest value is of {newest}."
        return None


def impacts_in_use(settings: Settings) -> tuple[ImpactSettings, ...]:
    """The operator's series. A simulated world that names none has its own."""
    if settings.simulated and "impacts" not in settings.model_fields_set:
        return SIMULATED_IMPACTS
    names = [impact.name for impact in settings.impacts]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"impacts: two series are called {twice[0]!r}. Rename one.")
    return settings.impacts


def series_id(impact: ImpactSettings) -> str:
    """An id of the quantity. It leaves out the file's folder, so that a deployment can move."""
    reading = (Path(impact.file).name, impact.column, impact.timezone, impact.decimal)
    return hashlib.sha256(repr((impact.name, impact.unit, *reading)).encode()).hexdigest()[:12]


def read_series(settings: Settings, store: Objects) -> list[Series]:
    """Every series in use, in the settings' order. Each file is parsed once, if it has changed."""
    impacts = impacts_in_use(settings)
    if impacts is SIMULATED_IMPACTS:
        return [Series(i, simulated_series(settings.simulation, i)) for i in impacts]
    digest_of, parse, found = cache(_digest), lru_cache(1)(_parse), {}
    for impact in sorted(impacts, key=lambda impact: impact.file):
        copy, digest = read_arrays(store, _key(series_id(impact))), digest_of(impact.file)
        accepted = _copied_values(copy)
        if copy and copy["digest"].item() == digest:
            found[impact] = Series(impact, accepted[copy["in_file"]], accepted)
            continue
        try:
            file = parse(impact.file)
            values = file.series(impact.column, timezone=impact.timezone, decimal=impact.decimal)
            found[impact] = Series(impact, _by_day(values.index, values), accepted, digest=digest)
        except InputError as error:
            found[impact] = Series(impact, fault=str(error))
    return [found[impact] for impact in impacts]


def save_copies(store: Objects, all_series: list[Series]) -> None:
    """Keep the values of each series that has changed and is sound."""
    for series in (series for series in all_series if series.digest):
        try:
            values = series.until(date.max)
        except InputError:
            continue
        # Days that have left the file stay, so that a short file is still compared with the past.
        copy = values.combine_first(series.accepted)
        arrays = {
            "day": as_days(copy.index),
            "value": copy.to_numpy(),
            "in_file": copy.index.isin(values.index),
            "digest": np.array(series.digest),
        }
        store.write(_key(series.id), encode_arrays(arrays))


def read_copy(store: Objects, identifier: str) -> pd.Series:
    """The values that the series with this id last had; empty if the store has no copy."""
    return _copied_values(read_arrays(store, _key(identifier)))


def _key(identifier: str) -> str:
    return f"impacts/series/{identifier}.npz"


def _copied_values(copy: Arrays | None) -> pd.Series:
    return _by_day(copy["day"], copy["value"]) if copy else _no_values()


def _by_day(days: pd.Index | np.ndarray, values: pd.Series | np.ndarray) -> pd.Series:
    return pd.Series(np.asarray(values, float), pd.DatetimeIndex(as_days(days)))


def _digest(path: str) -> str | None:
    """None for a file that cannot be opened, which the reader then reports."""
    with suppress(OSError), Path(path).open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {version('regimecast')}"
    return None


def _parse(path: str) -> SeriesFile:
    return SeriesFile(Path(path), path)

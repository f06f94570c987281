"""The impact series in use, and their values.

The store keeps a copy of each series. It has the days that have left the file, saves reading a file
that has not changed, and shows when a file has come to hold another quantity.
"""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.errors import InputError, ServiceError
from postproc.impacts.model import RECORD_DAYS
from postproc.quality.flags import Check, Flag, flag_days, is_flagged
from postproc.quality.series import disagreement, series_flags
from tasks.archive.local_paths import file_digest
from tasks.archive.strays import continue_series, with_blanks
from tasks.base.settings import Settings
from tasks.base.settings.site import SIMULATED_IMPACTS, ImpactSettings
from tasks.base.store.derived import digest, read_derived, write_derived
from tasks.base.store.formats import read_arrays
from tasks.base.store.kinds import SERIES
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.bulletin.impacts.simulated import simulated_series
from tasks.readers.series import SeriesFile
from tasks.sources.series import local_file, place_label

# In standard deviations: how far a routine revision may move the typical day.
MAX_REVISION = 0.1
# A series is out of date once it is so many days older than its `delay_days` allow.
GRACE_DAYS = 7
# Days that are left out are mentioned for so long.
NOTED_FOR = np.timedelta64(366, "D")
REMEDY = "Restore the file or, if the change is meant, give the series another `name` or `unit`."
BOUNDS_REMEDY = "Correct the file or the bounds."


def _no_values() -> pd.Series:
    return pd.Series([], pd.DatetimeIndex([]), float)


@dataclass(frozen=True, eq=False)
class Checked:
    """A series up to a day, after quality control."""

    name: str
    values: pd.Series  # by day; NaN on a day that is left out
    flags: list[Flag]

    @property
    def sound(self) -> pd.Series:
        return self.values.dropna()

    def require_known_level(self) -> None:
        """Raise if the series has jumped and stayed there, so that nobody knows its unit."""
        for flag in (flag for flag in self.flags if flag.check == Check.STEP):
            raise InputError(flag.cause, flag.remedy)

    def notes(self) -> list[str]:
        """A sentence on what each test has left out of the newest year, with its remedy."""
        recent = (
            replace(flag, days=flag.days[flag.days > as_days(self.values.index[-1]) - NOTED_FOR])
            for flag in self.flags
        )
        return [f"{flag.describe(self.name)} {flag.remedy}" for flag in recent if len(flag.days)]


@dataclass(frozen=True, eq=False)
class Series:
    impact: ImpactSettings
    values: pd.Series = field(default_factory=_no_values)  # by day: the copy, updated from the file
    fault: str | None = None  # why the file cannot be read
    # If the file has changed: its digest, the copy to be stored, and the old one on its days.
    inputs: str = ""
    new_copy: Arrays | None = None
    replaced: pd.Series = field(default_factory=_no_values)

    @property
    def id(self) -> str:
        return series_id(self.impact)

    def until(self, last_day: date) -> Checked:
        """The values up to a day. No later value has a say in whether they are sound.

        Raises:
            InputError: If the file cannot be read, or no longer holds the quantity that it did.
        """
        self.require_same_quantity(last_day)
        return self._checked(_until(self.values, last_day))

    def require_same_quantity(self, last_day: date = date.max) -> None:
        if self.fault:
            raise InputError(self.fault)
        before = _until(self.replaced, last_day)
        # To mend days that were left out is no change of quantity, however many they are.
        if disagreement(before, self.values) > MAX_REVISION and (
            (change := disagreement(self._checked(before).sound, self.values)) > MAX_REVISION
        ):
            raise InputError(
                f"{place_label(self.impact.file)}: its past values have changed by "
                f"{change:.1f} standard deviations, as they would in another unit",
                REMEDY,
            )

    def lateness(self, day: date) -> str | None:
        """A sentence that says so, if by this day the series has stopped."""
        due = day - timedelta(self.impact.delay_days)
        known = self.values[: pd.Timestamp(due)]
        if len(known) and (due - known.index[-1].date()).days > GRACE_DAYS:
            newest = known.index[-1].date()
            return f"{self.impact.name} is out of date: its newest value is of {newest}."
        return None

    def _checked(self, values: pd.Series) -> Checked:
        inside = values.between(*self.impact.bounds or (-np.inf, np.inf))
        if inside.mean() < 1 / 2:
            raise InputError("most of its values lie outside its `bounds`", BOUNDS_REMEDY)
        outside = as_days(values.index[~inside])
        flags = flag_days(Check.RANGE, outside, "it lies outside its `bounds`", BOUNDS_REMEDY)
        record = values[inside].iloc[-RECORD_DAYS:]
        flags += series_flags(record, self.impact.breaks, self.impact.unit or "")
        return Checked(
            self.impact.name, values.mask(is_flagged(as_days(values.index), flags)), flags
        )


def impacts_in_use(settings: Settings) -> tuple[ImpactSettings, ...]:
    """The settings' series, which must have different names."""
    names = [impact.name for impact in settings.series]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"impacts: two series are called {twice[0]!r}", "Rename one.")
    return settings.series


def series_id(impact: ImpactSettings) -> str:
    """An id of the quantity. It leaves out the file's folder, so that a deployment can move."""
    reading = (Path(place_label(impact.file)).name, impact.column, impact.timezone, impact.decimal)
    return hashlib.sha256(repr((impact.name, impact.unit, *reading)).encode()).hexdigest()[:12]


def read_series(settings: Settings, store: Objects) -> list[Series]:
    """Every series in use, in the settings' order. Each file is parsed once, if it has changed."""
    impacts = impacts_in_use(settings)
    if impacts is SIMULATED_IMPACTS:
        return [Series(i, simulated_series(settings.simulation, i)) for i in impacts]
    found: dict[str, Series] = {}
    for place in dict.fromkeys(impact.file for impact in impacts):
        in_file = [impact for impact in impacts if impact.file == place]
        try:
            with local_file(store, place) as path:
                found |= _read_file(store, path, in_file)
        except StoreUnavailable:
            raise
        except ServiceError as error:
            found |= {impact.name: Series(impact, fault=str(error)) for impact in in_file}
    return [found[impact.name] for impact in impacts]


def _read_file(store: Objects, path: Path, impacts: list[ImpactSettings]) -> dict[str, Series]:
    inputs, found = _inputs(path), {}
    parse = cache(lambda: SeriesFile(path, place_label(impacts[0].file)))
    for impact in impacts:
        key = SERIES.key(series=series_id(impact))
        if copy := read_derived(store, key, inputs):
            found[impact.name] = Series(impact, _copied_values(copy))
            continue
        old = read_arrays(store, key) or {}
        try:
            found[impact.name] = _updated(impact, parse(), old, inputs)
        except InputError as error:
            found[impact.name] = Series(impact, fault=str(error))
    return found


def _updated(impact: ImpactSettings, file: SeriesFile, copy: Arrays, inputs: str) -> Series:
    blanks: list[np.datetime64] = []
    values = file.series(
        impact.column, timezone=impact.timezone, decimal=impact.decimal, blanks=blanks
    )
    new = {"day": as_days(values.index), "values": values.to_numpy(float)}
    old = copy | {"values": copy["value"]} if copy else {}
    new_copy = continue_series(old, with_blanks(new, as_days(blanks)))
    new_copy["value"] = new_copy.pop("values")
    before = _copied_values(copy)
    replaced = before[np.isin(as_days(before.index), new["day"])]
    return Series(
        impact, _copied_values(new_copy), inputs=inputs, new_copy=new_copy, replaced=replaced
    )


def save_copies(store: Objects, all_series: list[Series]) -> None:
    """Keep the values of each series that has changed, and is still the same quantity."""
    for series in all_series:
        if series.new_copy:
            try:
                series.require_same_quantity()
            except InputError:
                continue
            write_derived(store, SERIES.key(series=series.id), series.new_copy, series.inputs)


def read_copy(store: Objects, identifier: str) -> pd.Series:
    """The values that the series with this id last had; empty if the store has no copy."""
    return _copied_values(read_arrays(store, SERIES.key(series=identifier)))


def _copied_values(copy: Arrays | None) -> pd.Series:
    return pd.Series(copy["value"], pd.DatetimeIndex(copy["day"])) if copy else _no_values()


def _until(values: pd.Series, last_day: date) -> pd.Series:
    return values[as_days(values.index) <= np.datetime64(last_day)]


def _inputs(path: Path) -> str:
    try:
        return digest(file_digest(path), version("regimecast"))
    except OSError:
        return "unreadable"  # the reader says why

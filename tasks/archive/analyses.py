"""Analyses in the archive: one object for each year and variable."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery, VariableName, read_catalogue
from tasks.archive.daily import daily_analyses
from tasks.archive.decoding import all_batches, join, take
from tasks.archive.strays import Version, find_strays, misdated_days, on_days, undo, with_blanks
from tasks.base.settings.source_facts import ERA5_SOURCES
from tasks.base.store.derived import digest
from tasks.base.store.formats import decode_arrays, encode_arrays, read_arrays, require_arrays
from tasks.base.store.kinds import ANALYSIS_YEAR, STRAYS
from tasks.base.store.objects import Objects
from tasks.readers.variables import VARIABLES

KEPT = ("day", "values", "hour", "preliminary")
NO_DAYS = np.zeros(0, "datetime64[D]")

log = logging.getLogger(__name__)


class ExaminedAnalysis:
    """A file that has been read to its end, with its fields waiting on disk, year by year."""

    def __init__(self, path: Path, delivery: Delivery, scratch: Path) -> None:
        self._delivery = delivery
        self._parts: dict[tuple[VariableName, str], list[Path]] = defaultdict(list)
        read: Counter[VariableName] = Counter()
        blanks: dict[VariableName, list[np.datetime64]] = {}
        for number, (variable, batch) in enumerate(all_batches(path, delivery, blanks)):
            read[variable] += len(batch["day"])
            batch = take(batch, batch["lead"] == 0)
            years = batch["day"].astype("datetime64[Y]")
            for year in np.unique(years):
                part = scratch / f"{delivery.sha256}-{number}-{year}"
                part.write_bytes(encode_arrays(take(batch, years == year)))
                self._parts[variable, str(year)].append(part)
        if not self._parts:
            raise InputError(
                f"{delivery.name} holds forecasts, not analyses", "List it under [ensemble]."
            )
        self._days: dict[VariableName, np.ndarray] = {}
        for variable, name in self._parts:
            fields = self._year(variable, name)
            read[variable] -= len(fields["day"])
            self._days[variable] = np.union1d(self._days.get(variable, NO_DAYS), fields["day"])
            delivery.preliminary |= bool(fields["preliminary"].any())
        if unused := read.total():
            log.info("%s: %d field(s) beyond one a day are left out.", delivery.name, unused)
        delivery.fields = list(self._days)
        delivery.starts = np.sort(np.concatenate([*self._days.values()]))[[0, -1]].tolist()
        # Only its owner can withdraw a day: a provider's blank is a gap in one copy.
        self._blanks = {
            variable: as_days(blanks[variable]) if delivery.source == "files" else NO_DAYS
            for variable in self._days
        }

    def admit(self, store: Objects) -> None:
        """Merge its days into the archive's. Days that it does not mention stay as they are."""
        deliveries = (*read_catalogue(store).deliveries, self._delivery)
        era5 = [delivery.name for delivery in deliveries if delivery.source in ERA5_SOURCES]
        # A year with no day is stored too, so that it is not taken for a lost one.
        first, last = as_days(self._delivery.starts).astype("datetime64[Y]")
        span = set(map(str, np.arange(first, last + 1)))
        for variable, blanks in self._blanks.items():
            if self._delivery.source == "files":
                self._follow_strays(store, variable)
            for year in sorted(span | _years_of(blanks)):
                new = self._year(variable, year)
                new["origin"] = np.full(len(new["day"]), self._delivery.name)
                _edit_year(store, variable, year, partial(self._merge, new, blanks, era5))

    def _follow_strays(self, store: Objects, variable: VariableName) -> None:
        """Undo the misdated days of the file's last version, and note what this one replaces."""
        key = STRAYS.key(variable=variable, file=digest(Path(self._delivery.name).name))
        earlier = read_arrays(store, key) or {}
        days = np.union1d(self._days[variable], self._blanks[variable])
        version = Version(days, partial(self._delivered, variable))
        archived = partial(_rows_on, variable, partial(_stored_year, store, variable))
        misdated = misdated_days(earlier, version, archived)
        for year in _years_of(misdated):
            in_year = misdated[misdated.astype("datetime64[Y]") == np.datetime64(year)]
            _edit_year(store, variable, year, partial(undo, strays=earlier, misdated=in_year))
        strays = find_strays(earlier, version, archived, last_archived_day(store, variable))
        # Emptied and not deleted, since the service's bucket policy lets it delete next to nothing.
        if strays or earlier:
            store.write(key, encode_arrays(strays))

    def _delivered(self, variable: VariableName, days: np.ndarray) -> Arrays:
        return with_blanks(_rows_on(variable, partial(self._year, variable), days), days)

    def _year(self, variable: VariableName, year: str) -> Arrays:
        paths = self._parts.get((variable, year), [])
        parts = [decode_arrays(path.read_bytes(), "") for path in paths]
        fields = daily_analyses(join(parts), self._delivery.name) if parts else empty_year(variable)
        return {name: fields[name] for name in KEPT}

    def _merge(self, new: Arrays, blanks: np.ndarray, era5: list[str], old: Arrays) -> Arrays:
        """One field a day. `era5` names the deliveries whose final days no other may replace."""
        mentioned = np.isin(old["day"], np.union1d(new["day"], blanks))
        revised = mentioned & (old["origin"] == self._delivery.name)
        both = join([new, take(old, ~revised) if self._delivery.source == "files" else old])
        final_era5 = np.isin(both["origin"], era5) & ~both["preliminary"]
        if self._delivery.name not in era5 and (
            kept := np.intersect1d(new["day"], both["day"][final_era5]).size
        ):
            log.warning(
                "%s: %d day(s) are left out, since the archive has final ERA5 for them. To replace "
                "ERA5, set `store` to a new place.",
                self._delivery.name,
                kept,
            )
        # Final ERA5 wins, then the nearest to 00 UTC, then final over preliminary, then the newer.
        both = take(both, np.lexsort((both["preliminary"], both["hour"], ~final_era5, both["day"])))
        return take(both, np.unique(both["day"], return_index=True)[1])


def _edit_year(
    store: Objects, variable: VariableName, year: str, edit: Callable[[Arrays], Arrays]
) -> None:
    def change(content: bytes | None) -> bytes:
        return encode_arrays(edit(decode_arrays(content, key) if content else empty_year(variable)))

    store.update(key := ANALYSIS_YEAR.key(variable=variable, year=year), change)


def _stored_year(store: Objects, variable: VariableName, year: str) -> Arrays:
    return read_arrays(store, ANALYSIS_YEAR.key(variable=variable, year=year)) or empty_year(
        variable
    )


def _rows_on(
    variable: VariableName, read_year: Callable[[str], Arrays], days: np.ndarray
) -> Arrays:
    years = [on_days(read_year(year), days) for year in sorted(_years_of(days))]
    return join(years) if years else empty_year(variable)


def _years_of(days: np.ndarray) -> set[str]:
    return set(map(str, np.unique(days.astype("datetime64[Y]"))))


def empty_year(variable: VariableName) -> Arrays:
    """A year's arrays with no day in them."""
    grid = VARIABLES[variable].grid.shape
    types = {"day": "datetime64[D]", "hour": "int64", "preliminary": "bool", "origin": "str"}
    labels = {name: np.zeros(0, dtype) for name, dtype in types.items()}
    return labels | {"values": np.zeros((0, *grid), np.float32)}


def archived_years(store: Objects, variable: VariableName, first_year: int = 0) -> Iterator[Arrays]:
    """Each year's `day`, `values`, `hour` and `preliminary`, in order."""
    for key in store.keys(ANALYSIS_YEAR.folder(variable=variable)):
        if int(Path(key).stem) >= first_year:
            yield require_arrays(store, key)


def last_archived_day(store: Objects, variable: VariableName = "height") -> np.datetime64 | None:
    """The newest day that the archive has, or None if it has none."""
    for key in reversed(store.keys(ANALYSIS_YEAR.folder(variable=variable))):
        if len(days := require_arrays(store, key)["day"]):
            return days[-1]
    return None

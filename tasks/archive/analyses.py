"""Analyses in the archive: one object for each year and variable."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from postproc.arrays import Arrays
from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.catalogue import Delivery, Variable, read_catalogue
from tasks.archive.daily import daily_analyses, require_moving
from tasks.archive.decoding import all_batches, join, take
from tasks.base.store.formats import decode_arrays, encode_arrays, require_arrays
from tasks.base.store.objects import Objects

KEPT = ("day", "values", "hour", "preliminary")
ERA5_SOURCES = ("era5", "open")

log = logging.getLogger(__name__)


class ExaminedAnalysis:
    """A file that has been read to its end, with its fields waiting on disk, year by year."""

    def __init__(self, path: Path, delivery: Delivery, scratch: Path) -> None:
        self._delivery = delivery
        self._parts: dict[tuple[Variable, str], list[Path]] = defaultdict(list)
        read: Counter[Variable] = Counter()
        blanks: list[np.datetime64] = []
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
                f"{delivery.name} holds forecasts, not analyses. List it under [ensemble]."
            )
        spans = []
        for variable, name in self._parts:
            fields = self._year(variable, name)
            read[variable] -= len(fields["day"])
            if variable == "height":
                require_moving(fields["day"], fields["values"], delivery.name)
            spans += fields["day"][:1].tolist() + fields["day"][-1:].tolist()
            delivery.preliminary |= bool(fields["preliminary"].any())
        if unused := read.total():
            log.info("%s: %d field(s) beyond one a day are left out.", delivery.name, unused)
        delivery.fields = list(dict.fromkeys(variable for variable, _ in self._parts))
        delivery.starts = [min(spans), max(spans)]
        self._span = np.sort(np.array([*spans, *blanks], dtype="datetime64[D]"))[[0, -1]]

    def admit(self, store: Objects) -> None:
        deliveries = (*read_catalogue(store).deliveries, self._delivery)
        era5 = [delivery.name for delivery in deliveries if delivery.source in ERA5_SOURCES]
        for variable, year in self._parts:
            key = year_key(variable, year)
            new = self._year(variable, year)
            new["origin"] = np.full(len(new["day"]), self._delivery.name)

            def change(content: bytes | None, key: str = key, new: Arrays = new) -> bytes:
                return encode_arrays(
                    self._merge(decode_arrays(content, key), new, era5) if content else new
                )

            store.update(key, change)
        first, last = self._span.astype("datetime64[Y]")
        for variable, year in product(self._delivery.fields, map(str, np.arange(first, last + 1))):
            if (variable, year) not in self._parts:
                key = year_key(variable, year)
                store.update(key, partial(self._withdraw_year, variable, key))

    def _withdraw_year(self, variable: Variable, key: str, content: bytes | None) -> bytes:
        """A year with no day is stored too, so that it is not taken for a lost one."""
        year = decode_arrays(content, key) if content else empty_year(variable)
        return encode_arrays(self._still_valid(year))

    def _year(self, variable: Variable, year: str) -> Arrays:
        parts = [decode_arrays(part.read_bytes(), "") for part in self._parts[variable, year]]
        fields = daily_analyses(join(parts), self._delivery.name)
        return {name: fields[name] for name in KEPT}

    def _still_valid(self, old: Arrays) -> Arrays:
        """A day that its owner has blanked, or taken out of the middle of a file, is withdrawn."""
        if self._delivery.source != "files":
            return old
        inside = (old["day"] >= self._span[0]) & (old["day"] <= self._span[1])
        return take(old, ~(inside & (old["origin"] == self._delivery.name)))

    def _merge(self, old: Arrays, new: Arrays, era5: list[str]) -> Arrays:
        """One field a day. `era5` names the deliveries whose final days no other may replace."""
        both = join([new, self._still_valid(old)])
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


def year_key(variable: Variable, year: int | str) -> str:
    return f"archive/{variable}/{year}.npz"


def empty_year(variable: Variable) -> Arrays:
    """A year's arrays with no day in them."""
    grid = (len(LATITUDES), len(LONGITUDES)) if variable == "height" else ()
    types = {"day": "datetime64[D]", "hour": "int64", "preliminary": "bool", "origin": "str"}
    labels = {name: np.zeros(0, dtype) for name, dtype in types.items()}
    return labels | {"values": np.zeros((0, *grid), np.float32)}


def archived_years(store: Objects, variable: Variable, first_year: int = 0) -> Iterator[Arrays]:
    """Each year's `day`, `values`, `hour` and `preliminary`, in order."""
    for key in store.keys(f"archive/{variable}/"):
        if int(Path(key).stem) >= first_year:
            yield require_arrays(store, key)


def last_archived_day(store: Objects, variable: Variable = "height") -> np.datetime64 | None:
    """The newest day that the archive has, or None if it has none."""
    for key in reversed(store.keys(f"archive/{variable}/")):
        if len(days := require_arrays(store, key)["day"]):
            return days[-1]
    return None

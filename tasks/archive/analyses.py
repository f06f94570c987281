"""Analyses in the archive: one object for each year and variable."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from postproc.arrays import Arrays
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery, Variable
from tasks.archive.decoding import all_batches, join, take
from tasks.base.store.formats import decode_arrays, encode_arrays, require_arrays
from tasks.base.store.objects import Objects

KEPT = ("day", "values", "hour", "preliminary")
# Two packings of one field differ by less than this, in metres or m/s.
SAME_FIELD = 1.0


class ExaminedAnalysis:
    """A file that has been read to its end, with its fields waiting on disk, year by year."""

    def __init__(self, path: Path, delivery: Delivery, scratch: Path) -> None:
        self._delivery = delivery
        self._parts: dict[tuple[Variable, str], list[Path]] = defaultdict(list)
        self._first: dict[Variable, tuple[int, int]] = {}
        blanks: list[np.datetime64] = []
        for number, (variable, batch) in enumerate(all_batches(path, delivery, blanks)):
            batch = take(batch, batch["lead"] == 0)
            years = batch["day"].astype("datetime64[Y]")
            for year in np.unique(years):
                own = take(batch, years == year)
                first = min(zip(own["hour"].tolist(), own["member"].tolist(), strict=True))
                self._first[variable] = min(self._first.get(variable, first), first)
                part = scratch / f"{delivery.sha256}-{number}-{year}"
                part.write_bytes(encode_arrays(own))
                self._parts[variable, str(year)].append(part)
        if not self._parts:
            raise InputError(
                f"{delivery.name} holds forecasts, not analyses. List it under [ensemble]."
            )
        spans = []
        for key in self._parts:
            fields = self._year(*key)
            spans += fields["day"][:1].tolist() + fields["day"][-1:].tolist()
            delivery.preliminary |= bool(fields["preliminary"].any())
        delivery.fields = list(self._first)
        delivery.starts = [min(spans), max(spans)]
        self._span = np.sort(np.array([*spans, *blanks], dtype="datetime64[D]"))[[0, -1]]

    def admit(self, store: Objects) -> None:
        for variable, year in self._parts:
            key = f"archive/{variable}/{year}.npz"
            new = self._year(variable, year)
            new["origin"] = np.full(len(new["day"]), self._delivery.name)

            def change(content: bytes | None, key: str = key, new: Arrays = new) -> bytes:
                return encode_arrays(
                    self._merge(decode_arrays(content, key), new) if content else new
                )

            store.update(key, change)
        first, last = self._span.astype("datetime64[Y]")
        for variable, year in product(self._first, map(str, np.arange(first, last + 1))):
            if (variable, year) not in self._parts:
                key = f"archive/{variable}/{year}.npz"
                store.update(key, partial(self._withdraw_year, key))

    def _withdraw_year(self, key: str, content: bytes | None) -> bytes | None:
        return content and encode_arrays(self._still_valid(decode_arrays(content, key)))

    def _year(self, variable: Variable, year: str) -> Arrays:
        parts = [decode_arrays(part.read_bytes(), "") for part in self._parts[variable, year]]
        fields = join(parts)
        hour, member = self._first[variable]
        fields = take(fields, (fields["hour"] == hour) & (fields["member"] == member))
        fields = take(fields, np.lexsort((fields["preliminary"], fields["day"])))
        labels = fields["day"], fields["preliminary"]
        for row in np.flatnonzero(np.all([x[1:] == x[:-1] for x in labels], axis=0)):
            if np.abs(fields["values"][row] - fields["values"][row + 1]).max() > SAME_FIELD:
                raise InputError(
                    f"{self._delivery.name} has two different fields for {fields['day'][row]}. "
                    "Remove one."
                )
        return take({n: fields[n] for n in KEPT}, np.unique(fields["day"], return_index=True)[1])

    def _still_valid(self, old: Arrays) -> Arrays:
        """A day that its owner has blanked, or taken out of the middle of a file, is withdrawn."""
        if self._delivery.source != "files":
            return old
        inside = (old["day"] >= self._span[0]) & (old["day"] <= self._span[1])
        return take(old, ~(inside & (old["origin"] == self._delivery.name)))

    def _merge(self, old: Arrays, new: Arrays) -> Arrays:
        both = join([new, self._still_valid(old)])
        # Nearest to 00 UTC wins, then final over preliminary, then new over old.
        both = take(both, np.lexsort((both["preliminary"], both["hour"], both["day"])))
        return take(both, np.unique(both["day"], return_index=True)[1])


def archived_years(store: Objects, variable: Variable, first_year: int = 0) -> Iterator[Arrays]:
    """Each year's `day`, `values`, `hour` and `preliminary`, in order."""
    for key in store.keys(f"archive/{variable}/"):
        if int(Path(key).stem) >= first_year:
            yield require_arrays(store, key)


def last_archived_day(store: Objects, variable: Variable = "height") -> np.datetime64 | None:
    for key in reversed(store.keys(f"archive/{variable}/")):
        if len(days := require_arrays(store, key)["day"]):
            return days[-1]
    return None

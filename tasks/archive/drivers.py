"""Drivers in the archive: every version as delivered, and one current series for each.

A series starts afresh if another file is named that disagrees on the days that they share, or if
most of its past is rewritten.
"""

from pathlib import Path

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery
from tasks.archive.strays import continue_series, with_blanks
from tasks.base.settings.drivers import IN_DRIVERS
from tasks.base.store.formats import decode_arrays, encode_arrays, read_arrays
from tasks.base.store.kinds import DRIVER
from tasks.base.store.objects import Objects
from tasks.readers.drivers import read_driver
from tasks.readers.slabs import naming
from tasks.readers.text import read_limited

ABOUT = ("index", "cadence", "causal")
# So many values show a table's cadence, and its typical day.
ENOUGH_VALUES = 24
# In standard deviations: how far a revision of the same index may move the typical day.
LARGEST_REVISION = 0.1
# The same for fewer values, since the newest are often preliminary.
LARGEST_SHORT_REVISION = 1.0


def read_driver_file(
    name: str, path: Path, label: str, blanks: list[np.datetime64] | None = None
) -> xr.DataArray:
    """A driver's series by `day`. Messages call the file `label`."""
    with naming(label):
        content = read_limited(path)
    return read_driver(name, content, label, blanks)


class ExaminedDriver:
    """A driver's file that has been read to its end."""

    def __init__(self, path: Path, delivery: Delivery, previous: Delivery | None) -> None:
        self._delivery = delivery
        blanks: list[np.datetime64] = []
        self.series = read_driver_file(str(delivery.driver), path, delivery.name, blanks)
        # Only its owner can withdraw a day: a provider's blank is a gap in one copy.
        self._blanks = as_days(blanks if delivery.source == "files" else [])
        delivery.starts = as_days(self.series["day"])[[0, -1]].tolist()
        delivery.index = self.series.attrs["index"]
        self._same_place = False
        if previous and delivery.source == "files":
            # The deployment's folder may have moved.
            self._same_place = Path(previous.name).name == Path(delivery.name).name
        if previous and delivery.source == "url" and previous.name == delivery.name:
            self._same_place = True
            if previous.index != delivery.index:
                raise InputError(
                    f"{delivery.name} used to hold the index {previous.index!r} and now holds "
                    f"{delivery.index!r}",
                    f"To change over, save it and name the file {IN_DRIVERS}.",
                )

    def admit(self, store: Objects) -> None:
        key = DRIVER.key(driver=self._delivery.driver)
        new = {"day": as_days(self.series["day"]), "values": self.series.values}
        about = {name: np.array(self.series.attrs[name]) for name in ABOUT}

        def change(content: bytes | None) -> bytes:
            old = decode_arrays(content, key) if content else {}
            if not old or self._is_another_index(old, new):
                return encode_arrays(continue_series({}, new) | about)
            same = {name: old[name] for name in ABOUT}
            series = continue_series(old, with_blanks(new, self._blanks))
            return encode_arrays(series | (about if len(new["day"]) >= ENOUGH_VALUES else same))

        store.update(key, change)

    def _is_another_index(self, old: Arrays, new: Arrays) -> bool:
        """Whether the series must start afresh. The old one's deliveries are kept all the same."""
        if old["index"] != self.series.attrs["index"]:
            return True
        if old["index"] != "table":
            return False
        # A plain table does not say what it holds, so its place and its values must vouch for it.
        if len(new["day"]) >= ENOUGH_VALUES and old["cadence"] != self.series.attrs["cadence"]:
            return True
        _, old_rows, rows = np.intersect1d(old["day"], new["day"], return_indices=True)
        if not len(rows):
            return False
        change = np.median(np.abs(new["values"][rows] - old["values"][old_rows]))
        largest = LARGEST_REVISION if len(rows) >= ENOUGH_VALUES else LARGEST_SHORT_REVISION
        most_is_shared = len(rows) > max(len(old["day"]) / 2, ENOUGH_VALUES)
        return bool(
            change > largest * old["values"].std() and (most_is_shared or not self._same_place)
        )


def archived_driver(store: Objects, name: str) -> xr.DataArray | None:
    """A driver's current series by `day`, or None if it was never delivered."""
    if (stored := read_arrays(store, DRIVER.key(driver=name))) is None:
        return None
    return xr.DataArray(
        stored["values"],
        dims=("day", "component")[: stored["values"].ndim],
        coords={"day": stored["day"].astype("datetime64[ns]")},
        attrs={about: stored[about].item() for about in ABOUT},
    )

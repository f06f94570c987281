"""Drivers in the archive: every version as delivered, and one current series for each."""

from pathlib import Path

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery
from tasks.archive.decoding import join, take
from tasks.base.redaction import redact
from tasks.base.settings.drivers import IN_DRIVERS
from tasks.base.store.formats import decode_arrays, encode_arrays, read_arrays
from tasks.base.store.objects import Objects
from tasks.readers.drivers import read_driver
from tasks.readers.slabs import naming
from tasks.readers.text import read_limited

ABOUT = ("index", "cadence", "causal")


def read_driver_file(name: str, path: Path, label: str) -> xr.DataArray:
    """A driver's series by `day`. Messages call the file `label`."""
    with naming(label):
        content = read_limited(path)
    return read_driver(name, content, label)


class ExaminedDriver:
    """A driver's file that has been read to its end."""

    def __init__(self, path: Path, delivery: Delivery, previous: Delivery | None) -> None:
        self._delivery = delivery
        self.series = read_driver_file(str(delivery.driver), path, delivery.name)
        delivery.starts = as_days(self.series["day"])[[0, -1]].tolist()
        delivery.index = self.series.attrs["index"]
        self._same_address = False
        if previous and delivery.source == "url" and redact(previous.name) == delivery.name:
            self._same_address = True
            if previous.index != delivery.index:
                raise InputError(
                    f"{delivery.name} used to hold the index {previous.index!r} and now holds "
                    f"{delivery.index!r}. To change over, save it and name the file {IN_DRIVERS}."
                )

    def admit(self, store: Objects) -> None:
        key = driver_key(str(self._delivery.driver))
        new = {"day": as_days(self.series["day"]), "values": self.series.values}
        about = {name: np.array(self.series.attrs[name]) for name in ABOUT}

        def change(content: bytes | None) -> bytes:
            old = decode_arrays(content, key) if content else None
            # A plain table does not say what it holds, so only its address can vouch for it.
            unknown = about["index"] == "table" and not self._same_address
            if old is None or old["index"] != about["index"] or unknown:
                return encode_arrays(new | about)
            return encode_arrays(self._continue({name: old[name] for name in new}, new) | about)

        store.update(key, change)

    def _continue(self, old: Arrays, new: Arrays) -> Arrays:
        """A user's file rules from its first day on. A provider's shorter copy loses nothing."""
        if self._delivery.source == "files":
            old = take(old, old["day"] < new["day"][0])
        both = join([new, old])
        return take(both, np.unique(both["day"], return_index=True)[1])


def archived_driver(store: Objects, name: str) -> xr.DataArray | None:
    """A driver's current series by `day`, or None if it was never delivered."""
    if (stored := read_arrays(store, driver_key(name))) is None:
        return None
    return xr.DataArray(
        stored["values"],
        dims=("day", "component")[: stored["values"].ndim],
        coords={"day": stored["day"].astype("datetime64[ns]")},
        attrs={about: stored[about].item() for about in ABOUT},
    )


def driver_key(name: str) -> str:
    return f"archive/drivers/{name}.npz"

"""`trajectories.nc` and `series.nc`, and the file that has both for a back-test."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from postproc.names import REGIMES
from postproc.trajectories.paths import LEADS, MEMBERS, RESOLUTION, Trajectories
from tasks.base.store import kinds
from tasks.base.store.objects import Objects
from tasks.bulletin.published import bulletin_key, members_key
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.series_file import ATTRIBUTES as SERIES_ATTRIBUTES
from tasks.bulletin.series_file import label_series

PACKING = {"scale_factor": np.float32(RESOLUTION), "add_offset": np.float32(RESOLUTION / 2)}
MISSING = np.int16(-(2**15))
# `lead` has no `units`, so that xarray leaves it an integer.
ATTRIBUTES = {
    "index": {
        "long_name": "daily regime index, standardised and low-passed",
        "units": "1",
        "comment": "Calibrated, equally likely paths. A regime is active above 1.",
    },
    "climatology": {"long_name": "mean regime index in today's climate", "units": "1"},
    "member": {"standard_name": "realization", "units": "1"},
    "lead": {"long_name": "days after the start"},
    "regime": {"long_name": "weather regime"},
    "day": {"standard_name": "time"},
} | SERIES_ATTRIBUTES
# Each file of paths waits under the second kind until its bulletin is known to be the start's.
STAGED = {kinds.TRAJECTORIES: kinds.STAGED_TRAJECTORIES, kinds.SERIES_PATHS: kinds.STAGED_SERIES}


def encode_trajectories(bulletin: Bulletin, trajectories: Trajectories) -> bytes:
    dataset = xr.Dataset(
        {
            "index": trajectories.forecast.copy(deep=False),
            "climatology": trajectories.climatology.mean("member"),
        }
    )
    days = (np.datetime64(bulletin.start) + LEADS).astype("datetime64[ns]")
    encoding = {"index": {"dtype": "int16", "_FillValue": MISSING, **PACKING}}
    title = "Euro-Atlantic weather regime paths"
    return _encode(bulletin, title, dataset.assign_coords(day=("lead", days)), encoding)


def encode_series(bulletin: Bulletin, series: xr.DataArray) -> bytes:
    return _encode(bulletin, "Paths of the impact series", series.to_dataset(), {})


def _encode(bulletin: Bulletin, title: str, dataset: xr.Dataset, encoding: dict) -> bytes:
    dataset = dataset.copy().assign_attrs(
        title=f"{title} from {bulletin.start} ({bulletin.kind})",
        source=f"regimecast {bulletin.provenance.software_version}",
        start=str(bulletin.start),
        kind=bulletin.kind,
        release=bulletin.provenance.release,
        index_definition=bulletin.provenance.index_definition,
    )
    for name in ATTRIBUTES.keys() & dataset.variables:
        dataset[name].attrs = ATTRIBUTES[name]
    # The classic format has no time stamps inside, so the same paths give the same bytes.
    return bytes(dataset.to_netcdf(engine="scipy", encoding=encoding))


def staging_key(start: date, bulletin: bytes, kind: kinds.Kind = kinds.TRAJECTORIES) -> str:
    """Where paths wait until it is decided whether this bulletin is the start's."""
    return members_key(start, bulletin, STAGED[kind])


def publish_staged(store: Objects, start: date) -> None:
    """Move the published bulletin's paths beside it, if they are still waiting."""
    bulletin = store.read(bulletin_key(start)) or b""
    for kind in STAGED:
        if content := store.read(staged := staging_key(start, bulletin, kind)):
            store.create(kind.key(start=start), content)
            discard_staged(store, staged)


def discard_staged(store: Objects, key: str) -> None:
    """It is emptied, since the service's bucket policy lets it delete next to nothing."""
    store.write(key, b"")


@contextmanager
def trajectory_writer(
    path: Path, units: Mapping[str, str | None], *, simulated: bool
) -> Iterator[Callable[[date, datetime, Trajectories, Mapping[str, np.ndarray]], None]]:
    """Gives a function that appends a start, the time it was known at, and its paths to a file.

    Args:
        units: Of each impact series, by name. One that a start has no paths of is missing there.
    """
    with netCDF4.Dataset(path, "w") as file:
        file.title = "Back-test of Euro-Atlantic weather regime paths"
        if simulated:
            file.data = "simulated"
        labels = {"member": np.arange(MEMBERS), "lead": LEADS, "regime": np.array(REGIMES)}
        for name, values in labels.items():
            file.createDimension(name, len(values))
            variable = file.createVariable(name, str if name == "regime" else "i4", name)
            variable.setncatts(ATTRIBUTES[name])
            variable[:] = values
        file.createDimension("start", None)
        for name, unit in {"start": "days", "known_at": "seconds"}.items():
            file.createVariable(name, "i8", "start").units = f"{unit} since 1970-01-01"
        one_start = (1, *map(len, labels.values()))
        index = file.createVariable(
            "index", "i2", ("start", *labels), fill_value=MISSING, chunksizes=one_start
        )
        index.setncatts(ATTRIBUTES["index"] | PACKING | {"coordinates": "known_at"})
        # Each start is written once, so a cache would only hold memory.
        index.set_var_chunk_cache(size=1)
        if units:
            _add_series(file, units)

        def append(
            start: date,
            known_at: datetime,
            trajectories: Trajectories,
            series: Mapping[str, np.ndarray],
        ) -> None:
            row = len(file.dimensions["start"])
            file["start"][row] = np.datetime64(start).astype(int)
            file["known_at"][row] = known_at.timestamp()
            index[row] = trajectories.forecast.values
            if units:
                file["value"][row] = label_series(start, series, units).values

        yield append


def _add_series(file: netCDF4.Dataset, units: Mapping[str, str | None]) -> None:
    file.createDimension("series", len(units))
    file.createVariable("series", str, "series")[:] = np.array(list(units))
    file["series"].setncatts(ATTRIBUTES["series"])
    file.createVariable("unit", str, "series")[:] = np.array([u or "" for u in units.values()])
    value = file.createVariable(
        "value",
        "f4",
        ("start", "member", "lead", "series"),
        fill_value=np.nan,
        chunksizes=(1, MEMBERS, len(LEADS), 1),
    )
    value.setncatts(ATTRIBUTES["value"] | {"coordinates": "known_at unit"})
    value.set_var_chunk_cache(size=1)

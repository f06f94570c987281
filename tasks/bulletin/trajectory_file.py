"""`trajectories.nc`, and the file of a back-test's trajectories."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from postproc.names import REGIMES
from postproc.trajectories.paths import LEADS, MEMBERS, RESOLUTION, Trajectories
from tasks.base.store.kinds import STAGED_TRAJECTORIES
from tasks.base.store.objects import Objects
from tasks.bulletin.published import TRAJECTORIES, bulletin_key, members_key
from tasks.bulletin.schema import Bulletin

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
}


def encode_trajectories(bulletin: Bulletin, trajectories: Trajectories) -> bytes:
    dataset = xr.Dataset(
        {
            "index": trajectories.forecast.copy(deep=False),
            "climatology": trajectories.climatology.mean("member"),
        },
        attrs={
            "title": f"Euro-Atlantic weather regime paths from {bulletin.start} ({bulletin.kind})",
            "source": f"regimecast {bulletin.provenance.software_version}",
            "start": str(bulletin.start),
            "kind": bulletin.kind,
            "release": bulletin.provenance.release,
            "index_definition": bulletin.provenance.index_definition,
        },
    )
    for name, attributes in ATTRIBUTES.items():
        dataset[name].attrs = attributes
    days = (np.datetime64(bulletin.start) + LEADS).astype("datetime64[ns]")
    dataset = dataset.assign_coords(day=("lead", days, {"standard_name": "time"}))
    encoding = {"index": {"dtype": "int16", "_FillValue": MISSING, **PACKING}}
    # The classic format has no time stamps inside, so the same paths give the same bytes.
    return bytes(dataset.to_netcdf(engine="scipy", encoding=encoding))


def staging_key(start: date, bulletin: bytes) -> str:
    """Where trajectories wait until it is decided whether this bulletin is the start's."""
    return members_key(start, bulletin, STAGED_TRAJECTORIES)


def publish_staged(store: Objects, start: date) -> None:
    """Move the published bulletin's trajectories beside it, if they are still waiting."""
    staged = staging_key(start, store.read(bulletin_key(start)) or b"")
    if content := store.read(staged):
        store.create(bulletin_key(start, TRAJECTORIES), content)
        discard_staged(store, staged)


def discard_staged(store: Objects, key: str) -> None:
    """It is emptied, since the service's bucket policy lets it delete next to nothing."""
    store.write(key, b"")


@contextmanager
def trajectory_writer(
    path: Path, *, simulated: bool
) -> Iterator[Callable[[date, datetime, Trajectories], None]]:
    """Gives a function that appends a start, the time it was known at, and its paths to a file."""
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

        def append(start: date, known_at: datetime, trajectories: Trajectories) -> None:
            row = len(file.dimensions["start"])
            file["start"][row] = np.datetime64(start).astype(int)
            file["known_at"][row] = known_at.timestamp()
            index[row] = trajectories.forecast.values

        yield append

"""The real record's files, altered."""

import numpy as np
import pandas as pd
import xarray as xr

from tests.shared_data import shared


def altered_heights(path, change):
    """Write the record after `change`, which takes and gives the field along `valid_time`."""
    record = xr.load_dataset(shared("record/z500.nc"))
    change(record["z"]).drop_encoding().to_dataset(name="z").to_netcdf(path)
    return path


def after(day, field):
    return field["valid_time"] >= np.datetime64(day) + 1


def other_heights_after(day):
    return lambda z: z.where(~after(day, z), z.copy(data=z.values[::-1]))


def other_vortex_after(path, day):
    table = pd.read_csv(shared("record/spv.csv"), index_col=0, parse_dates=True, comment="#")
    table[table.index > pd.Timestamp(day)] *= -1
    table.to_csv(path)
    return path


def other_romi_after(path, day):
    rows = [line.split() for line in shared("drivers/romi.cpcolr.1x.txt").read_text().splitlines()]
    for row in rows:
        if pd.Timestamp(*map(int, row[:3])) > pd.Timestamp(day):
            row[4], row[5] = row[5], row[4]
    path.write_text("\n".join(map(" ".join, rows)) + "\n")
    return path

"""`series.nc`: each member's value of every impact series on every day."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import xarray as xr

from postproc.trajectories.paths import LEADS, MEMBERS

ATTRIBUTES = {
    "value": {
        "long_name": "daily value of each impact series, in its `unit`",
        "comment": "Equally likely paths, with the members of the regime index. Missing on the "
        "weekdays that a series never has.",
    },
    "series": {"long_name": "impact series"},
}


def label_series(
    start: date, paths: Mapping[str, np.ndarray], units: Mapping[str, str | None]
) -> xr.DataArray:
    """By member, lead and each series of `units`, from (member, lead) paths; NaN without them."""
    values = np.full((MEMBERS, len(LEADS), len(units)), np.nan, np.float32)
    for column, name in enumerate(units):
        values[..., column] = paths.get(name, np.nan)
    labels = {"member": np.arange(MEMBERS), "lead": LEADS, "series": np.array(list(units), str)}
    return xr.DataArray(values, labels, name="value", attrs=ATTRIBUTES["value"]).assign_coords(
        unit=("series", np.array([unit or "" for unit in units.values()], str)),
        day=("lead", (np.datetime64(start) + LEADS).astype("datetime64[ns]")),
    )

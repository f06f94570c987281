"""NAO and PNA indices from sea-level pressure, as the signal-and-noise paper defines them."""

import numpy as np
import xarray as xr

from postproc.calendar import WINTER_MONTHS
from postproc.errors import InputError
from postproc.regimes.grid import GRID, area_weights

# South, north, west and east; the PNA's box crosses the date line.
BOXES = {"NAO": (20, 80, -90, 40), "PNA": (40, 75, 150, 270)}
ICELAND = {"latitude": 65, "longitude": -20}
MIN_MONTHS = 25
# Degrees by which a grid may fall short of a box.
SLACK = 10


def in_box(field: xr.DataArray, name: str) -> xr.DataArray:
    """The part of the field inside the box of that name. A grid that is too small is refused."""
    south, north, west, east = BOXES[name]
    latitudes, eastward = field["latitude"].values, (field["longitude"].values - west) % 360
    rows, columns = (latitudes >= south) & (latitudes <= north), eastward <= east - west
    for inside, ends in ((latitudes[rows], (south, north)), (eastward[columns], (0, east - west))):
        if np.diff(np.sort([*inside, *ends])).max() > SLACK:
            raise InputError(
                f"The grid does not cover the {name} box, {south} to {north}N and {west} to "
                f"{east}E, with a point at least every {SLACK} degrees",
                "Supply a larger area.",
            )
    return field.isel(latitude=rows, longitude=columns)


def nao_pattern(monthly: xr.DataArray) -> xr.DataArray:
    """The first EOF of November to March, with low pressure over Iceland; pressure by `time`."""
    anomaly = _winter_anomalies(in_box(monthly, "NAO"))
    weighted = (anomaly * np.sqrt(area_weights(anomaly))).values.reshape(len(anomaly), -1)
    leading = np.linalg.svd(weighted, full_matrices=False)[0][:, 0]
    pattern = _regression(anomaly, xr.DataArray(leading, dims="time"))
    return -pattern * np.sign(pattern.sel(ICELAND, method="nearest").item())


def pna_pattern(monthly: xr.DataArray, index: xr.DataArray) -> xr.DataArray:
    """The regression of November to March pressure on a published monthly index."""
    pressure, index = xr.align(in_box(monthly, "PNA"), index.dropna("time"))
    anomaly = _winter_anomalies(pressure)
    return _regression(anomaly, index.sel(time=anomaly["time"]))


def project_index(field: xr.DataArray, pattern: xr.DataArray) -> xr.DataArray:
    """The field in units of the pattern, whose observed monthly index has a variance of 1."""
    weighted = pattern * area_weights(pattern)
    return xr.dot(field, weighted, dim=GRID) / (pattern * weighted).sum()


def _winter_anomalies(monthly: xr.DataArray) -> xr.DataArray:
    winter = monthly.sel(time=monthly["time"].dt.month.isin(WINTER_MONTHS)).dropna("time")
    if winter.sizes["time"] < MIN_MONTHS:
        raise InputError(
            f"Too few cases for a pressure pattern: {winter.sizes['time']} whole months from "
            f"November to March, and {MIN_MONTHS} are needed",
            "Supply a longer observed record.",
        )
    by_month = winter.astype(float).groupby("time.month")
    return (by_month - by_month.mean()).drop_vars("month").transpose("time", *GRID)


def _regression(anomaly: xr.DataArray, index: xr.DataArray) -> xr.DataArray:
    pattern = (anomaly * (index - index.mean())).mean("time")
    return pattern * project_index(anomaly, pattern).std()

"""Which day a netCDF value stands for, by its axis's units, origin, bounds and cell methods.

In netCDF, the time's bounds decide: a daily mean belongs to the day in the middle of its period,
wherever it is stamped. The mean of an unfinished day is left out. Weekly and monthly means are
refused. An axis that counts from another zone's midnight keeps that zone's dates. Calendars without
leap days keep their dates, and a 360-day calendar is refused. The same rules hold for series.
"""

import logging
import re

import numpy as np
import pandas as pd
import xarray as xr

from postproc.errors import InputError

HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(24, "h")
NO_TIME = np.datetime64("NaT", "ns")
# A period from the first of a day's two samples to the second is the shortest daily mean.
SHORTEST_DAY, LONGEST_DAY = 12 * HOUR, 25 * HOUR
ZONE_IN_UNITS = re.compile(r"(?<=\d:\d\d)(?::\d\d(?:\.\d+)?)? ?([+-])(\d\d?):?(\d\d)?\s*$")

log = logging.getLogger(__name__)


def decode_times(coordinate: xr.DataArray) -> xr.Variable:
    """The coordinate's instants in UTC, on the coordinate's own dimensions."""
    values, attrs = coordinate.values.ravel(), coordinate.attrs
    units = str(attrs.get("units"))
    if re.match(r"\s*(month|year)s? since", units, re.I):
        raise not_daily(f"{coordinate.name!r} counts {units}")
    if str(attrs.get("calendar")).startswith("360"):
        raise _not_dates(coordinate, "a 360-day calendar has no real dates")
    try:
        if " since " in units:
            values = xr.decode_cf(xr.Dataset({"t": ("n", values, attrs)}))["t"].values
        elif values.dtype.kind in "iuf":
            # CDO's "day as %Y%m%d.%f" has the time as a fraction of the day.
            days = pd.to_datetime(values.astype(int).astype(str), format="%Y%m%d")
            values = (days + pd.to_timedelta(values % 1, "D")).values
        if values.dtype.kind != "M":
            values = pd.to_datetime(values.astype(str), format="ISO8601").values
        times = pd.DatetimeIndex(values).round("min").as_unit("ns")
    except (ValueError, OverflowError):
        found = np.array2string(coordinate.values.ravel(), threshold=4, edgeitems=2)
        raise _not_dates(coordinate, f"it has {found}, with units {attrs.get('units')!r}") from None
    if times.hasnans:
        raise _not_dates(coordinate, "some are missing")
    return xr.Variable(coordinate.dims, times.values.reshape(coordinate.shape))


def _not_dates(coordinate: xr.DataArray, reason: str) -> InputError:
    return InputError(
        f"{coordinate.name!r} does not hold dates ({reason})",
        "Give it real dates, with units such as 'hours since 1970-01-01'.",
    )


def origin_of(coordinate: xr.DataArray) -> np.datetime64 | None:
    """The instant that the axis counts from, if it has one in modern times."""
    if not re.search(r" since (19[5-9]|20)\d", str(coordinate.attrs.get("units"))):
        return None
    zero = xr.DataArray([0], name=coordinate.name, attrs=coordinate.attrs)
    return decode_times(zero).values[0]


def meant_times(dataset: xr.Dataset, field: xr.DataArray, coordinate: xr.DataArray) -> xr.Variable:
    """The time that each value stands for: 00:00 of its day for a daily mean, NaT if unfinished.

    Raises:
        InputError: If the values are for periods longer than a day.
    """
    times = decode_times(coordinate)
    methods = str(field.attrs.get("cell_methods", ""))
    method = re.search(rf"\b(?:time|{re.escape(str(coordinate.name))}): *(\w+)", methods)
    bounds = bounds_of(dataset, coordinate)
    if bounds is not None and not (method and method[1] == "point"):
        edges = np.sort(decode_times(bounds).values)
        begin, span = edges[..., 0], edges[..., 1] - edges[..., 0]
        if span.max() > LONGEST_DAY:
            raise not_daily(f"its values are for periods of {span.max() / DAY:.0f} days")
        if span.max() < SHORTEST_DAY:
            return times.copy(data=begin)
        # The middle of a day is in that day, whichever zone's day it is.
        days = (begin + span / 2).astype("datetime64[D]")
        return _without(span < min(span.max(), DAY) - HOUR, days, times)
    flat = np.unique(times.values)
    steps = np.diff(flat)
    if steps.size > 1 and ((steps >= 28 * DAY) & (steps <= 31 * DAY)).all():
        raise not_daily("its times are a month apart")
    local = times.values + _offset(coordinate)
    clock = local - local.astype("datetime64[D]")
    if steps.size > 1 and method and method[1] == "mean" and np.median(steps) == DAY:
        # A mean is stamped in the middle of its samples, so an unfinished day's stamp is off.
        median = np.sort(clock.ravel())[clock.size // 2]
        return _without(abs(clock - median) > HOUR, local - clock + median, times)
    return times if clock.any() else times.copy(data=local)


def bounds_of(dataset: xr.Dataset, coordinate: xr.DataArray) -> xr.DataArray | None:
    """The two edges of each entry, along a last dimension and in the coordinate's units."""
    name = coordinate.attrs.get("bounds", coordinate.attrs.get("climatology"))
    if name not in dataset.variables or dataset[name].shape != (*coordinate.shape, 2):
        return None
    units = {key: coordinate.attrs[key] for key in ("units", "calendar") if key in coordinate.attrs}
    return dataset[name].assign_attrs(units | dataset[name].attrs)


def not_daily(evidence: str) -> InputError:
    return InputError(f"it is not daily: {evidence}", "Supply daily values.")


def _offset(coordinate: xr.DataArray) -> np.timedelta64:
    """The zone of the axis's origin, as in "days since 2024-01-01 00:00 +01:00"."""
    zone = ZONE_IN_UNITS.search(str(coordinate.attrs.get("units")))
    minutes = int(f"{zone[1]}1") * (60 * int(zone[2]) + int(zone[3] or 0)) if zone else 0
    return np.timedelta64(minutes, "m")


def _without(unfinished: np.ndarray, meant: np.ndarray, times: xr.Variable) -> xr.Variable:
    if unfinished.any():
        first = meant[unfinished].min().astype("datetime64[D]")
        log.warning("%d unfinished day(s) are left out, the first on %s", unfinished.sum(), first)
    return times.copy(data=np.where(unfinished, NO_TIME, meant.astype("datetime64[ns]")))

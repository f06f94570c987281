"""What a bulletin says about the drivers."""

from datetime import date, timedelta

import xarray as xr

from postproc.calendar import as_days
from postproc.cases.drivers import day_of, drivers_of, mjo_amplitude, mjo_phase, value_of
from postproc.cases.inputs import Inputs
from postproc.cases.table import present
from postproc.names import DRIVERS
from tasks.bulletin.schema import Driver, MjoDay

MJO_TRACK_DAYS = 40


def published_drivers(case: xr.Dataset, inputs: Inputs) -> dict[str, Driver]:
    """By name, the drivers that this one case has."""
    known = (name for name in drivers_of(case) if present(case, name).all())
    return {name: _driver(name, case, inputs.drivers[name]) for name in known}


def _driver(name: str, case: xr.Dataset, series: xr.DataArray) -> Driver:
    day, value = day_of(case, name)[0], value_of(case, name)[0]
    about = {"index": series.attrs["index"], "day": as_days(day).item()}
    if name == "mjo":
        amplitude = round(float(mjo_amplitude(value)), 4)
        return Driver(**about, value=amplitude, phase=int(mjo_phase(value)))
    if name in DRIVERS:
        return Driver(**about, value=round(float(value), 4))
    return Driver(**about, value=series.sel(day=day).item(), anomaly=round(float(value), 4))


def unused_driver_notes(case: xr.Dataset, inputs: Inputs) -> list[str]:
    """A note for each of the user's drivers that the release has no use for."""
    return [
        f"The driver {name} is not used: it was added after the training, or had under three "
        "years of varying values by then."
        for name in inputs.drivers
        if name not in drivers_of(case)
    ]


def mjo_track(inputs: Inputs, last_day: date) -> list[MjoDay]:
    """The MJO's path in the RMM plane, up to this day."""
    first_day = last_day - timedelta(MJO_TRACK_DAYS - 1)
    track = inputs.drivers["mjo"].sel(day=slice(str(first_day), str(last_day)))
    return [
        MjoDay(day=day, x=x, y=y)
        for day, (x, y) in zip(as_days(track["day"]).tolist(), track.values.round(3), strict=True)
    ]

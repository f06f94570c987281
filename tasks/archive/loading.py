"""From the archive to the inputs that cases are built from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import DAY
from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from postproc.regimes.grid import GRID, LATITUDES, LONGITUDES
from postproc.regimes.index import REDUCED, Definition
from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import Delivery
from tasks.archive.daily import stuck_days
from tasks.archive.decoding import join, take
from tasks.archive.delays import source_delays
from tasks.archive.driver_places import driver_places
from tasks.archive.drivers import archived_driver
from tasks.archive.ensembles import needed_for, reduced_fields
from tasks.archive.models import archived_ensembles
from tasks.archive.runs import assemble_runs
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.store.objects import Damaged, Objects

log = logging.getLogger(__name__)


def load_heights(store: Objects, until: np.datetime64) -> xr.DataArray:
    """Whole fields on consecutive days, NaN where one is missing. Only fitting needs them."""
    record = _consecutive(take(year, year["day"] <= until) for year in _moving_years(store))
    coords = {"day": record["day"].astype("datetime64[ns]")}
    return xr.DataArray(
        record["values"], coords | dict(zip(GRID, (LATITUDES, LONGITUDES), strict=True))
    )


def load_analysis(store: Objects, definition: Definition) -> Inputs:
    """Inputs with the analysis alone, which is all that verification needs."""

    def reduced(year: Arrays) -> Arrays:
        fields = year["values"], year["day"]
        values = np.column_stack([definition.reduce(*fields), definition.mean_height(*fields)])
        return year | {"values": values}

    record = _consecutive(map(reduced, _moving_years(store)))
    days, values = record["day"], record["values"]
    mean_height = xr.DataArray(values[:, REDUCED], {"day": days.astype("datetime64[ns]")})
    return Inputs(
        definition, days, values[:, :REDUCED], record["preliminary"], mean_height=mean_height
    )


def load_inputs(
    settings: Settings,
    store: Objects,
    definition: Definition,
    starts: Sequence[date] | None = None,
    *,
    until: date = date.max,
    run_offsets: dict[str, int] | None = None,
) -> Inputs:
    """All that the settings name. `starts` or `until` leave out needless ensemble files.

    Args:
        run_offsets: Those of the release that will forecast `starts`. By default, the settings'.
    """
    delays = source_delays(settings)
    analysis = load_analysis(store, definition)
    deliveries = [d for d in archived_ensembles(settings, store) if d.starts[0] <= until]
    if starts is not None:
        offsets = set((run_offsets or delays.run_offsets).values())
        deliveries = needed_for(deliveries, [s + timedelta(n) for s in starts for n in offsets])
    runs = assemble_runs(_reduced(store, deliveries, definition))
    return replace(analysis, drivers=load_drivers(settings, store), runs=runs, delays=delays)


def _reduced(
    store: Objects, deliveries: list[Delivery], definition: Definition
) -> Iterator[tuple[Delivery, Arrays]]:
    for delivery in track(deliveries, "Loading", lambda delivery: delivery.name):
        try:
            yield delivery, reduced_fields(store, delivery, definition)
        except Damaged as fault:
            log.warning("%s is left out: %s", delivery.name, fault)


def load_drivers(settings: Settings, store: Objects) -> dict[str, xr.DataArray]:
    """The series of each driver in use that the archive has, by name."""
    drivers = {}
    for name, place in driver_places(settings).items():
        series = _archived_wind(store) if place is None else archived_driver(store, name)
        if series is not None:
            drivers[name] = series
    return drivers


def _moving_years(store: Objects) -> Iterator[Arrays]:
    """Each year's heights, less the days that only repeat the day before.

    Intake refuses such days within a file, but they can also arrive one file at a time.
    """
    years = (year for year in archived_years(store, "height") if len(year["day"]))
    before, year = None, next(years, None)
    while year:
        after = next(years, None)
        # A run of repeats may cross the turn of the year.
        ends = [(before, slice(-2, None)), (year, slice(None)), (after, slice(1))]
        days, heights = (
            np.concatenate([part[name][rows] for part, rows in ends if part])
            for name in ("day", "values")
        )
        stuck = stuck_days(days, heights)[np.isin(days, year["day"])]
        if stuck.any():
            log.warning(
                "The analysis only repeats the day before on %d day(s) from %s, so they are left "
                "out. Deliver those days again.",
                stuck.sum(),
                year["day"][stuck][0],
            )
        yield take(year, ~stuck) if stuck.any() else year
        before, year = year, after


def _archived_wind(store: Objects) -> xr.DataArray | None:
    years = [
        {name: year[name] for name in ("day", "values")} for year in archived_years(store, "wind")
    ]
    if not years:
        return None
    wind = join(years)
    about = {"index": "analysed-wind", "cadence": "daily", "causal": 1}
    days = {"day": wind["day"].astype("datetime64[ns]")}
    return xr.DataArray(wind["values"].astype(float), days, attrs=about)


def _consecutive(years: Iterable[Arrays]) -> Arrays:
    parts = [year for year in years if len(year["day"])]
    if not parts:
        raise InputError(
            "The archive holds no analysis for that time. Run `regimecast bootstrap`, or choose "
            "a later day."
        )
    days = np.arange(parts[0]["day"][0], parts[-1]["day"][-1] + DAY)
    values = np.full((len(days), *parts[0]["values"].shape[1:]), np.nan, dtype=np.float32)
    preliminary = np.zeros(len(days), dtype=bool)
    for part in parts:
        rows = (part["day"] - days[0]).astype(int)
        values[rows], preliminary[rows] = part["values"], part["preliminary"]
    return {"day": days, "values": values, "preliminary": preliminary}

"""From the archive to the inputs that cases are built from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import DAY
from postproc.cases.delays import Delays
from postproc.cases.inputs import Inputs, Screening
from postproc.cases.screening import (
    without_misdated_runs,
    without_repeated_members,
    without_spoiled_analyses,
    without_spoiled_drivers,
)
from postproc.errors import InputError
from postproc.quality.analyses import height_flags, repeated_field_flags
from postproc.quality.flags import Flag, is_flagged
from postproc.quality.runs import describe_run
from postproc.regimes.grid import GRID, LATITUDES, LONGITUDES
from postproc.regimes.index import REDUCED, Definition
from tasks.archive.analyses import archived_years, empty_year
from tasks.archive.catalogue import Delivery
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
    """Whole fields on consecutive days, NaN where missing or flagged. Only fitting needs them."""
    record = _consecutive(take(year, year["day"] <= until) for year in _moving_years(store, []))
    flags = height_flags(record["day"], record["values"])
    record["values"][is_flagged(record["day"], flags)] = np.nan
    coords = {"day": record["day"].astype("datetime64[ns]")}
    return xr.DataArray(
        record["values"], coords | dict(zip(GRID, (LATITUDES, LONGITUDES), strict=True))
    )


def load_analysis(store: Objects, definition: Definition) -> Inputs:
    """Inputs with the screened analysis alone, which is all that verification needs."""

    def reduced(year: Arrays) -> Arrays:
        fields = year["values"], year["day"]
        values = np.column_stack([definition.reduce(*fields), definition.mean_height(*fields)])
        return year | {"values": values}

    repeated: list[Flag] = []
    record = _consecutive(map(reduced, _moving_years(store, repeated)))
    days, values = record["day"], record["values"]
    mean_height = xr.DataArray(values[:, REDUCED], {"day": days.astype("datetime64[ns]")})
    inputs = Inputs(
        definition,
        days,
        values[:, :REDUCED],
        record["preliminary"],
        mean_height=mean_height,
        screening=Screening(analysis=tuple(repeated)),
    )
    inputs = without_spoiled_analyses(inputs)
    for flag in inputs.screening.analysis:
        log.warning("%s %s", flag.describe("The analysis"), flag.remedy)
    return inputs


def load_inputs(
    settings: Settings,
    store: Objects,
    definition: Definition,
    starts: Sequence[date] | None = None,
    *,
    until: date = date.max,
    run_offsets: dict[str, int] | None = None,
) -> Inputs:
    """All that the settings name, screened except for the runs' dates, which depend on the start.

    `starts` or `until` leave out needless ensemble files.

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
    inputs = replace(analysis, drivers=load_drivers(settings, store), runs=runs, delays=delays)
    inputs = without_repeated_members(without_spoiled_drivers(inputs))
    for name, flags in inputs.screening.drivers.items():
        for flag in flags:
            log.warning("%s %s", flag.describe(f"drivers.{name}"), flag.remedy)
    _log_runs(inputs.screening.runs)
    return inputs


def with_true_dates(inputs: Inputs, delays: Delays, starts: Sequence[date] | None = None) -> Inputs:
    """As `without_misdated_runs`, with a warning for each."""
    screened = without_misdated_runs(inputs, delays, starts)
    _log_runs(screened.screening.runs[len(inputs.screening.runs) :])
    return screened


def _log_runs(flags: Iterable[tuple[str, Flag]]) -> None:
    for model, flag in flags:
        log.warning("%s %s", describe_run(flag, model), flag.remedy)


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


def _moving_years(store: Objects, flags: list[Flag]) -> Iterator[Arrays]:
    """Each year's heights, less the days that only repeat the day before, which `flags` gets."""
    before = empty_year("height")
    for year in archived_years(store, "height"):
        # A run of repeats may cross the turn of the year.
        days, heights = (np.concatenate([before[n][-2:], year[n]]) for n in ("day", "values"))
        found = repeated_field_flags(days, heights)
        flags += found
        yield take(year, ~is_flagged(year["day"], found)) if found else year
        before = year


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
            "The archive holds no analysis for that time",
            "Run `regimecast bootstrap`, or choose a later day.",
        )
    days = np.arange(parts[0]["day"][0], parts[-1]["day"][-1] + DAY)
    values = np.full((len(days), *parts[0]["values"].shape[1:]), np.nan, dtype=np.float32)
    preliminary = np.zeros(len(days), dtype=bool)
    for part in parts:
        rows = (part["day"] - days[0]).astype(int)
        values[rows], preliminary[rows] = part["values"], part["preliminary"]
    return {"day": days, "values": values, "preliminary": preliminary}

"""The simulated world as a provider: it delivers files, which enter the archive like any other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import DAY, as_days, winter_year
from postproc.errors import InputError
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.catalogue import Delivery, read_catalogue
from tasks.archive.driver_places import SIMULATED_DRIVERS
from tasks.archive.intake import intake
from tasks.base import clock
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.settings.schedule import WEEKDAYS
from tasks.base.settings.sources import EnsembleSettings
from tasks.base.store.objects import Objects
from tasks.sources.simulated.world import SimulatedModel, World
from tasks.sources.source import Source

REFORECAST_MEMBERS = 11
# Coarse, to keep the demo small.
MODEL_GRID = {"latitude": np.arange(30, 91, 10.0), "longitude": np.arange(-80, 41, 10.0)}
# Its axes have other names, since it shares a file with that grid.
CIRCLE = {"lat": np.array([60.0]), "lon": np.arange(0, 360, 10.0)}
PACKED = {"dtype": "int16", "_FillValue": -32768, "scale_factor": np.float32(0.05)}
LABEL = {"title": "SIMULATED data from regimecast's test world"}
# A 06 UTC run finds the analysis of six days before.
ANALYSIS_LAG = timedelta(6)

Writer = Callable[[Path], None]


class Simulation(Source):
    is_local = True

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return settings.simulated

    def fill(self, *, quick: bool) -> list[str]:
        return self.top_up(())

    def top_up(self, starts: Sequence[date]) -> list[str]:
        deliver_simulated(self.settings, self.store)
        return []


def deliver_simulated(settings: Settings, store: Objects) -> None:
    """Deliver whatever a provider would have published by now, and the archive lacks."""
    provider = _Provider(settings)
    known = read_catalogue(store).names()
    if any(name.startswith("simulated") and not name.startswith(provider.title) for name in known):
        raise InputError(
            "The store holds another simulated world",
            "Restore the settings in [simulation], or set `store` to another place.",
        )
    missing = [(d, write) for d, write in provider.offers() if d.name not in known]
    for delivery, write in track(missing, "Delivering", lambda offer: offer[0].name):
        with intake(store) as arrivals:
            path = arrivals.scratch / "delivery"
            write(path)
            arrivals.examine(path, delivery)


class _Provider:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.simulation = settings, settings.simulation
        kind = "world" if self.simulation.predictable else "unpredictable world"
        if self.simulation.trend:
            kind += f" rising {self.simulation.trend} m a year,"
        self.title = f"simulated {kind} {self.simulation.seed} of {self.simulation.first_day}:"
        now = clock.now()
        end = self.simulation.last_day or date.max
        self.today = min(end, now.date())
        self.last_analysis = min(end, now.date() - ANALYSIS_LAG)
        self.last_start = min(end, settings.schedule.newest_start(now))
        if self.last_analysis <= self.simulation.first_day:
            raise InputError("simulation.first_day is not before the last day", "Move it back.")

    @cached_property
    def world(self) -> World:
        seed, first_day = self.simulation.seed, self.simulation.first_day
        return World(
            seed,
            first_day,
            self.today,
            predictable=self.simulation.predictable,
            trend=self.simulation.trend,
        )

    def offers(self) -> Iterator[tuple[Delivery, Writer]]:
        first_day = self.simulation.first_day
        for year in range(first_day.year, self.last_analysis.year + 1):
            last = min(date(year, 12, 31), self.last_analysis)
            yield self._delivery(f"analysis to {last}", "analysis"), partial(self._analysis, last)
        for name in SIMULATED_DRIVERS if self.settings.drivers is None else ():
            delivery = self._delivery(f"{name} to {self.today}", "driver", driver=name)
            yield delivery, partial(self._driver, name)
        for ensemble in self.settings.ensembles:
            yield from self._ensemble(ensemble)

    def _ensemble(self, ensemble: EnsembleSettings) -> Iterator[tuple[Delivery, Writer]]:
        """Reforecasts of past July-to-June years, and real-time runs in the current one."""
        model, prefix = SimulatedModel(last_lead=ensemble.length_days), ""
        if ensemble.id != "simulated":
            # Its id gives it errors and a drift of its own, wherever it is listed.
            stream, prefix = 1 + crc32(ensemble.id.encode()), f"{ensemble.id} "
            model = replace(model, stream=stream, drift_metres=stream % 61 - 30)
        last_run = min(self.today, self.last_start + timedelta(self.settings.run_offset(ensemble)))
        days = as_days(pd.date_range(self.simulation.first_day, last_run))
        age = winter_year(self.last_start) - winter_year(days)
        on_reforecast_day = _on_weekdays(days, ensemble.reforecast_weekdays)
        for back in range(min(self.simulation.reforecast_years, age.max()), 0, -1):
            if len(starts := days[(age == back) & on_reforecast_day]):
                what = f"{prefix}reforecasts from {starts[0]}"
                delivery = self._delivery(what, "reforecast", model=ensemble.id)
                yield delivery, partial(self._runs, model, starts, REFORECAST_MEMBERS)
        current = days[(age <= 0) & (days >= np.datetime64(self.simulation.first_forecast))]
        if ensemble.weekdays:
            runs = _on_weekdays(current, ensemble.weekdays)
        else:
            served = current - self.settings.run_offset(ensemble) * DAY
            runs = _on_weekdays(served, self.settings.schedule.weekdays)
        members = ensemble.members or self.simulation.members
        for start in current[runs]:
            what = f"{prefix}forecast of {start}"
            delivery = self._delivery(what, "forecast", model=ensemble.id)
            yield delivery, partial(self._runs, model, as_days([start]), members)

    def _delivery(self, what: str, kind: str, **labels: str) -> Delivery:
        labels |= {"source": "simulated", "kind": kind, "cycle": "simulated"}
        return Delivery.model_validate(labels | {"name": f"{self.title} {what}"})

    def _analysis(self, last: date, path: Path) -> None:
        days = self.world.days
        rows = (days >= np.datetime64(str(last.year))) & (days <= np.datetime64(last))
        coords = {"time": days[rows], "latitude": LATITUDES, "longitude": LONGITUDES}
        heights = xr.DataArray(self.world.heights(rows, LATITUDES, LONGITUDES), coords)
        xr.Dataset({"gh": heights.assign_attrs(units="m")}, attrs=LABEL).to_netcdf(path)

    def _driver(self, name: str, path: Path) -> None:
        world = self.world
        columns = {
            "mjo": dict(zip(("RMM1", "RMM2"), world.truth.mjo.T, strict=True)),
            "spv": {"value": world.wind()},
            "enso": {"value": world.unrelated_index()},
        }
        table = pd.DataFrame(columns[name], pd.Index(world.days, name="date"))
        table = table.iloc[:: 7 if name == "enso" else 1]
        path.write_text(f"# {LABEL['title']}\n{table.to_csv(float_format='%.4f')}")

    def _runs(self, model: SimulatedModel, starts: np.ndarray, members: int, path: Path) -> None:
        heights, wind = self.world.run(
            starts, members, MODEL_GRID["latitude"], MODEL_GRID["longitude"], model
        )
        lead = xr.Variable("lead", np.arange(model.last_lead + 1), {"units": "days"})
        runs: dict[str, Any] = {"init": starts, "member": np.arange(members), "lead": lead}
        circle = np.broadcast_to(wind[..., None, None], (*wind.shape, 1, len(CIRCLE["lon"])))
        fields = {
            "z500": xr.DataArray(heights, runs | MODEL_GRID, attrs={"units": "m"}),
            "u_10hPa": xr.DataArray(circle, runs | CIRCLE, attrs={"units": "m s-1"}),
        }
        packing = {"z500": PACKED | {"add_offset": np.float32(5500)}, "u_10hPa": PACKED}
        xr.Dataset(fields, attrs=LABEL).to_netcdf(path, engine="scipy", encoding=packing)


def _on_weekdays(days: np.ndarray, weekdays: Sequence[str]) -> np.ndarray:
    return np.is_busday(days, weekmask=[day in weekdays for day in WEEKDAYS])

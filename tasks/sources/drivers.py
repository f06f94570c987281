"""Driver indices from the web."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from postproc.calendar import DAY, as_date
from postproc.cases.delays import GRACE_DAYS, Protocol, first_usable_start
from postproc.errors import InputError, ServiceError
from tasks.archive.catalogue import Delivery
from tasks.archive.delays import source_delays
from tasks.archive.driver_places import driver_places
from tasks.archive.drivers import archived_driver, read_driver_file
from tasks.archive.intake import intake
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.settings.drivers import IN_DRIVERS
from tasks.base.settings.section import is_url
from tasks.base.store.objects import Objects
from tasks.sources.source import Check, Download, Source
from tasks.sources.web import download, without_secrets

TYPICAL_BYTES = 500_000

log = logging.getLogger(__name__)


class DriverIndices(Source):
    """Each index is one small file, fetched whole every time."""

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return bool(driver_urls(settings))

    def plan(self, *, quick: bool) -> list[Download]:
        names = list(driver_urls(self.settings))
        title = f"Driver indices ({', '.join(names)})"
        return [Download(title, len(names), len(names) * TYPICAL_BYTES)]

    def fill(self, *, quick: bool) -> list[str]:
        faults = fetch_drivers(self.settings, self.store)
        for message in stopped_drivers(self.settings, self.store):
            log.warning("%s", message)
        return faults

    def top_up(self, starts: Sequence[date]) -> list[str]:
        return fetch_drivers(self.settings, self.store) + stopped_drivers(self.settings, self.store)

    def checks(self, wait: timedelta) -> dict[str, Check]:
        urls = driver_urls(self.settings).items()
        return {f"{name} index": partial(self._check, name, url) for name, url in urls}

    def _check(self, name: str, url: str) -> str:
        with TemporaryDirectory(prefix="regimecast-") as scratch:
            download(url, path := Path(scratch) / name, IN_DRIVERS)
            series = read_driver_file(name, path, without_secrets(url))
        if not series.attrs["causal"]:
            raise InputError("it depends on later days", f"Name ROMI or RMM {IN_DRIVERS}.")
        if message := stopped(self.settings, name, series):
            raise ServiceError(message)
        return f"{series.attrs['index']}, up to {as_date(series['day'].values[-1])}."


def driver_urls(settings: Settings) -> dict[str, str]:
    """The address of each driver that is fetched from the web, by name."""
    places = driver_places(settings).items()
    return {name: place for name, place in places if place and is_url(place)}


def fetch_drivers(settings: Settings, store: Objects) -> list[str]:
    """Archive each driver's newest version. Returns the faults; earlier versions stay."""
    faults = []
    for name, url in driver_urls(settings).items():
        try:
            with intake(store) as arrivals:
                download(url, path := arrivals.scratch / name, IN_DRIVERS)
                label = without_secrets(url)
                arrivals.examine(
                    path, Delivery(name=label, source="url", kind="driver", driver=name)
                )
        except (InputError, ServiceError) as fault:
            faults.append(f"The {name} index was not updated. {fault}")
    return faults


def stopped_drivers(settings: Settings, store: Objects) -> list[str]:
    """The indices from the web that are too old for the newest start, as messages."""
    archived = {name: archived_driver(store, name) for name in driver_urls(settings)}
    messages = (
        stopped(settings, n, series) for n, series in archived.items() if series is not None
    )
    return [text for text in messages if text]


def stopped(settings: Settings, name: str, series: xr.DataArray) -> str | None:
    """A message if the series is too old for the newest start, or else None."""
    start = np.datetime64(settings.schedule.newest_start(clock.now()))
    delay = source_delays(settings).with_drivers({name: series}).drivers[name]
    usable = first_usable_start(name, series, Protocol.OPERATIONAL, delay)[-1]
    if start - usable <= GRACE_DAYS[series.attrs["cadence"]] * DAY:
        return None
    return (
        f"The {name} index has stopped: its last value is for {as_date(series['day'].values[-1])}, "
        f"so bulletins do without it. If it has moved, give its new address {IN_DRIVERS}."
    )

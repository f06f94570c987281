"""Driver indices from the web."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import httpx
import numpy as np
import xarray as xr
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from postproc.calendar import DAY, as_date
from postproc.cases.delays import GRACE_DAYS, Protocol, first_usable_start
from postproc.errors import InputError, ServiceError
from tasks.archive.catalogue import Delivery
from tasks.archive.delays import source_delays
from tasks.archive.driver_places import driver_places
from tasks.archive.drivers import archived_driver, read_driver_file
from tasks.archive.intake import intake
from tasks.base import clock
from tasks.base.redaction import redact
from tasks.base.settings import Settings
from tasks.base.settings.drivers import IN_DRIVERS
from tasks.base.settings.section import is_url
from tasks.base.store.objects import Objects
from tasks.readers.text import MAX_TABLE_BYTES
from tasks.sources.source import Check, Download, Source

SILENCE_SECONDS = 20
LONGEST_DOWNLOAD = timedelta(minutes=2)
TRIES = 3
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
            download(url, path := Path(scratch) / name)
            series = read_driver_file(name, path, without_secrets(url))
        if not series.attrs["causal"]:
            raise InputError(f"it depends on later days. Name ROMI or RMM {IN_DRIVERS}.")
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
                download(url, path := arrivals.scratch / name)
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


def without_secrets(url: str) -> str:
    """An address with no user, password or query, and with no known secret in its path."""
    parts = urlsplit(url)
    return redact(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{unquote(parts.path)}")


def download(url: str, path: Path) -> None:
    """Save an address's content, trying again after 2 and 8 seconds if the fault may pass."""
    retrying = Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(TRIES),
        wait=wait_exponential(2, exp_base=4),
        sleep=clock.sleep,
        reraise=True,
    )
    try:
        return retrying(_stream, url, path)
    # An error's own text may quote the whole address, with any key in it.
    except httpx.HTTPStatusError as error:
        cause = f"HTTP {error.response.status_code}"
        if not _may_pass(error):
            raise ServiceError(
                f"{without_secrets(url)} was refused ({cause}). If it has moved or bars programs, "
                f"give another address or a local copy {IN_DRIVERS}."
            ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = type(error).__name__
    raise ServiceError(
        f"{without_secrets(url)} could not be fetched ({cause}). Check the network, or try later."
    )


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        return status >= 500 or status == httpx.codes.TOO_MANY_REQUESTS
    # A timeout has cost enough time already.
    return isinstance(error, httpx.HTTPError) and not isinstance(error, httpx.TimeoutException)


def _stream(url: str, path: Path) -> None:
    deadline = clock.now() + LONGEST_DOWNLOAD
    headers = {"User-Agent": f"regimecast/{version('regimecast')}"}
    with (
        httpx.stream(
            "GET", url, headers=headers, timeout=SILENCE_SECONDS, follow_redirects=True
        ) as reply,
        path.open("wb") as file,
    ):
        for chunk in reply.raise_for_status().iter_bytes():
            file.write(chunk)
            # One byte past the limit is enough for the reader to refuse it.
            if file.tell() > MAX_TABLE_BYTES:
                return
            if clock.now() > deadline:
                raise httpx.ReadTimeout("too slow")

"""Impact series from the web."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import InputError, ServiceError
from tasks.base.settings import Settings
from tasks.base.settings.section import is_url
from tasks.base.settings.site import ImpactSettings
from tasks.base.store.derived import digest
from tasks.base.store.kinds import SERIES_DOWNLOAD
from tasks.base.store.objects import Objects, StoreUnavailable
from tasks.readers.series import SeriesFile
from tasks.sources.drivers import TYPICAL_BYTES
from tasks.sources.source import Check, Download, Source
from tasks.sources.web import download, without_secrets


class WebSeries(Source):
    """Each file is fetched whole every time. One that fails leaves the last good one in use."""

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return bool(_by_address(settings))

    def plan(self, *, quick: bool) -> list[Download]:
        count = len(_by_address(self.settings))
        return [Download("Impact series", count, count * TYPICAL_BYTES)]

    def fill(self, *, quick: bool) -> list[str]:
        return self.top_up(())

    def top_up(self, starts: Sequence[date]) -> list[str]:
        faults = []
        for url, impact in _by_address(self.settings).items():
            try:
                with _downloaded(url) as path:
                    if (content := path.read_bytes()) != self.store.read(_key(url)):
                        _require_series(path, impact)
                        self.store.write(_key(url), content)
            except StoreUnavailable:
                raise
            except (InputError, ServiceError) as fault:
                faults.append(f"{impact.name} was not updated. {fault}")
        return faults

    def checks(self, wait: timedelta) -> dict[str, Check]:
        return {"impact series' addresses": self._check}

    def _check(self) -> str:
        for url, impact in _by_address(self.settings).items():
            with _downloaded(url) as path:
                _require_series(path, impact)
        return "each gives its series."


def place_label(place: str) -> str:
    """What messages call a series' file or address."""
    return without_secrets(place) if is_url(place) else place


@contextmanager
def local_file(store: Objects, place: str) -> Iterator[Path]:
    """A series' file. For an address it is the last download, or a new one if there is none."""
    if not is_url(place):
        yield Path(place)
    elif store.signature(key := _key(place)):
        with store.as_file(key) as path:
            yield path
    else:
        with _downloaded(place) as path:
            yield path


def _by_address(settings: Settings) -> dict[str, ImpactSettings]:
    """Each address, with the first series that is read from it."""
    return {impact.file: impact for impact in settings.impacts[::-1] if is_url(impact.file)}


def _key(url: str) -> str:
    return SERIES_DOWNLOAD.key(address=digest(url))


@contextmanager
def _downloaded(url: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="regimecast-") as scratch:
        download(url, path := Path(scratch) / "series", "as `file` in [[impacts]]")
        yield path


def _require_series(path: Path, impact: ImpactSettings) -> None:
    file = SeriesFile(path, place_label(impact.file))
    file.series(impact.column, timezone=impact.timezone, decimal=impact.decimal)

"""The regime patterns that the settings name."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pooch

from postproc.errors import InputError, ServiceError
from postproc.regimes.fitting import OfficialScale
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.settings.providers import ProviderSettings
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.kinds import PATTERNS
from tasks.base.store.objects import Objects
from tasks.readers.package import read_package
from tasks.readers.patterns import read_patterns
from tasks.sources.source import Check, Source

LONGEST_DOWNLOAD = timedelta(hours=1)

log = logging.getLogger(__name__)


class OfficialPatterns(Source):
    """They never change, so they are fetched once."""

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return settings.patterns == "official"

    def fill(self, *, quick: bool) -> list[str]:
        try:
            load_patterns(self.settings, self.store)
        except ServiceError as fault:
            return [str(fault)]
        return []

    def top_up(self, starts: Sequence[date]) -> list[str]:
        return []

    def checks(self, wait: timedelta) -> dict[str, Check]:
        return {"official patterns": self._check}

    def _check(self) -> str:
        load_patterns(self.settings, self.store, keep=False)
        return "they pass their hash and their self-check."


class _Deadline:
    """Pooch bounds only silence, and a progress bar is all that it calls during a download."""

    def __init__(self) -> None:
        self._end = clock.now() + LONGEST_DOWNLOAD

    def update(self, _: int) -> None:
        if clock.now() > self._end:
            raise TimeoutError("the download took over an hour")

    def reset(self) -> None: ...

    def close(self) -> None: ...


def load_patterns(
    settings: Settings, store: Objects, *, keep: bool = True
) -> tuple[np.ndarray | None, OfficialScale | None]:
    """On the product grid and in regime order, or None if they are to be fitted.

    The official ones are downloaded once and, with `keep`, put in the store.
    """
    choice, providers = settings.patterns, settings.providers
    if choice == "fit":
        return None, None
    if choice != "official":
        return read_pattern_file(Path(choice))
    if stored := read_arrays(store, key := _key(providers)):
        return stored.pop("patterns"), OfficialScale(**stored)
    patterns, scale = _download(providers)
    if keep:
        store.write(key, encode_arrays({"patterns": patterns} | asdict(scale)))
    return patterns, scale


def are_at_hand(settings: Settings, store: Objects) -> bool:
    """Whether `load_patterns` would need no download."""
    return settings.patterns != "official" or bool(read_arrays(store, _key(settings.providers)))


def _key(providers: ProviderSettings) -> str:
    return PATTERNS.key(sha256=providers.patterns_sha256)


def read_pattern_file(path: Path) -> tuple[np.ndarray, OfficialScale | None]:
    """A copy of the official package, or a netCDF file of patterns."""
    if path.suffix.lower() == ".zip":
        return read_package(path, str(path))
    return np.asarray(read_patterns(path)), None


def _download(providers: ProviderSettings) -> tuple[np.ndarray, OfficialScale]:
    log.info("Downloading the official regime patterns")
    pooch.get_logger().setLevel(logging.WARNING)
    with TemporaryDirectory(prefix="regimecast-") as folder:
        try:
            url, digest = providers.patterns_url, providers.patterns_sha256
            path = pooch.retrieve(url, digest, path=folder, progressbar=_Deadline())
            return read_package(Path(path), "the package")
        except (OSError, ValueError, KeyError, InputError) as error:
            raise ServiceError(
                f"The official regime patterns could not be had: {str(error).rstrip('.')}",
                "Download wr_data_package_V1.1.zip from https://zenodo.org/records/18154492 and "
                'set regimes.patterns to its path, or set it to "fit".',
            ) from None

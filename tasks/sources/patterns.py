"""The regime patterns that the settings name."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from postproc.errors import InputError, ServiceError
from postproc.regimes.fitting import OfficialScale
from tasks.base.settings import Settings
from tasks.base.settings.providers import ProviderSettings
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.kinds import PATTERNS
from tasks.base.store.objects import Objects
from tasks.readers.package import read_package
from tasks.readers.patterns import read_patterns
from tasks.sources import zenodo
from tasks.sources.source import Check, Download, Source

# A guess: the package has not been downloaded from Zenodo itself.
PACKAGE_BYTES = 100 * 10**6
BY_HAND = (
    "Download wr_data_package_V1.1.zip from https://zenodo.org/records/18154492 and set "
    'regimes.patterns to its path, or set it to "fit".'
)

log = logging.getLogger(__name__)


class OfficialPatterns(Source):
    """They never change, so they are fetched once."""

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return settings.patterns == "official"

    def plan(self, *, quick: bool) -> list[Download]:
        if are_at_hand(self.settings, self.store):
            return []
        return [Download("Official regime patterns from Zenodo", 1, PACKAGE_BYTES)]

    def fill(self, *, quick: bool) -> list[str]:
        try:
            load_patterns(self.settings, self.store)
        except zenodo.Barred:
            raise
        except ServiceError as fault:
            log.warning("%s Meanwhile the rest is fetched.", fault)
            return [str(fault)]
        return []

    def top_up(self, starts: Sequence[date]) -> list[str]:
        return []

    def checks(self, wait: timedelta) -> dict[str, Check]:
        return {"official patterns": self._check}

    def _check(self) -> str:
        if not are_at_hand(self.settings, self.store):
            _download(self.settings.providers, patience=timedelta(seconds=5))
        return "they pass their hash and their self-check."


def load_patterns(
    settings: Settings, store: Objects
) -> tuple[np.ndarray | None, OfficialScale | None]:
    """On the product grid and in regime order, or None if they are to be fitted.

    The official ones are downloaded once, and put in the store.
    """
    choice, providers = settings.patterns, settings.providers
    if choice == "fit":
        return None, None
    if choice != "official":
        return read_pattern_file(Path(choice))
    if stored := read_arrays(store, key := _key(providers)):
        return stored.pop("patterns"), OfficialScale(**stored)
    patterns, scale = _download(providers, zenodo.PATIENCE)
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


def _download(providers: ProviderSettings, patience: timedelta) -> tuple[np.ndarray, OfficialScale]:
    log.info("Downloading the official regime patterns")
    with TemporaryDirectory(prefix="regimecast-") as folder:
        try:
            url, digest = providers.patterns_url, providers.patterns_sha256
            return read_package(zenodo.retrieve(url, digest, folder, patience), "the package")
        except (InputError, ServiceError) as fault:
            cause = f"The official regime patterns could not be had: {fault.cause}"
            if isinstance(fault, zenodo.Barred):
                raise zenodo.Barred(cause, f"{fault.remedy} Or else: {BY_HAND}") from None
            raise ServiceError(cause, BY_HAND) from None

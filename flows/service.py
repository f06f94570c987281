"""One deployment of regimecast: its settings and its store."""

from pathlib import Path

from tasks.archive.catalogue import read_catalogue
from tasks.base.settings import Settings
from tasks.base.settings.loading import load_settings
from tasks.base.store import open_store


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = open_store(settings)
        read_catalogue(self.store).require_world(simulated=settings.simulated)

    @classmethod
    def open(cls, config: Path | str | None) -> "Service":
        return cls(load_settings(config))

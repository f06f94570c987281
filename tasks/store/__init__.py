"""Everything that outlives a run."""

from pathlib import Path

from postproc.errors import InputError
from tasks.settings import Settings
from tasks.settings.section import is_url
from tasks.store.folder import Folder
from tasks.store.objects import Objects


def open_store(settings: Settings) -> Objects:
    if is_url(settings.store):
        raise InputError(f"store = {settings.store!r} is not a folder. Name a folder.")
    return Folder(Path(settings.store))

"""Everything that outlives a run."""

from pathlib import Path

from tasks.base.settings import Settings
from tasks.base.settings.section import is_url
from tasks.base.store.folder import Folder
from tasks.base.store.objects import Objects


def open_store(settings: Settings) -> Objects:
    """The folder or bucket that the settings name. Nothing is contacted or created yet."""
    if not is_url(settings.store):
        return Folder(Path(settings.store))
    # boto3 is slow to import, and a folder does without it.
    from tasks.base.store.bucket import Bucket

    return Bucket(settings.store, settings.s3)

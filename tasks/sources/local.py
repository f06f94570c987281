"""The user's own files, as a source."""

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import InputError
from tasks.archive.intake import Intake, intake
from tasks.base.settings import Settings
from tasks.sources.files import examine_local_files
from tasks.sources.source import Check, Source


class LocalFiles(Source):
    """A bad file is raised, since its owner can mend it at once.

    A missing file whose data are in the archive is returned as a fault, and stops no bulletin.
    """

    is_local = True

    @classmethod
    def is_used(cls, settings: Settings) -> bool:
        return True

    def fill(self, *, quick: bool) -> list[str]:
        return self.top_up(())

    def top_up(self, starts: Sequence[date]) -> list[str]:
        with intake(self.store) as arrivals:
            return examine_local_files(self.settings, arrivals)

    def checks(self, wait: timedelta) -> dict[str, Check]:
        return {"local files": self._check}

    def _check(self) -> str:
        with TemporaryDirectory(prefix="regimecast-") as scratch:
            if missing := examine_local_files(self.settings, Intake(self.store, Path(scratch))):
                raise InputError(" ".join(missing))
        return "any that the settings name can be read."

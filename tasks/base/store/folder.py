"""A store in a local folder."""

import errno
import fcntl
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from postproc.errors import InputError
from tasks.base.store.objects import Change, Objects, StoreUnavailable

ABANDONED_SECONDS = 86400


class Folder(Objects):
    """Each key is a file. Renaming makes writes atomic, and one lock orders updates."""

    def __init__(self, root: Path) -> None:
        existing = next(path for path in (root, *root.parents) if path.exists())
        if not existing.is_dir():
            raise InputError(
                f"The store {root} cannot be a folder: {existing} is a file", "Change it."
            )
        self.root = root

    def read(self, key: str) -> bytes | None:
        with self._explained(), suppress(FileNotFoundError):
            return (self.root / key).read_bytes()
        return None

    def signature(self, key: str) -> str:
        with self._explained(), suppress(FileNotFoundError):
            state = (self.root / key).stat()
            return f"{state.st_size} {state.st_mtime_ns}"
        return ""

    def write(self, key: str, content: bytes) -> None:
        with self._draft(key) as draft:
            draft.write_bytes(content)
            _synced(draft).replace(self.root / key)

    def create(self, key: str, content: bytes) -> bool:
        with self._locked():
            if (self.root / key).exists():
                return False
            self.write(key, content)
            return True

    def update(self, key: str, change: Change) -> None:
        with self._locked():
            old = self.read(key)
            new = change(old)
            if new is not None and new != old:
                self.write(key, new)

    def keys(self, prefix: str) -> list[str]:
        files = (path for path in (self.root / prefix).rglob("*") if path.is_file())
        return sorted(path.relative_to(self.root).as_posix() for path in files)

    def delete(self, key: str) -> None:
        with self._explained():
            (self.root / key).unlink(missing_ok=True)

    def upload(self, key: str, path: Path) -> None:
        with self._draft(key) as draft:
            shutil.copyfile(path, draft)
            _synced(draft).replace(self.root / key)

    @contextmanager
    def as_file(self, key: str) -> Iterator[Path]:
        if not (self.root / key).is_file():
            raise self.missing(key)
        yield self.root / key

    def check(self) -> None:
        # A folder that does not exist yet is not made for the sake of a check.
        existing = next(path for path in (self.root, *self.root.parents) if path.exists())
        with self._explained(), tempfile.TemporaryFile(dir=existing) as probe:
            fcntl.flock(probe, fcntl.LOCK_EX)

    def location(self, key: str) -> str:
        return str(self.root / key)

    @contextmanager
    def _draft(self, key: str) -> Iterator[Path]:
        """A file to fill and move to the key. It lies outside `public/`, where no reader looks."""
        draft = self.root / ".drafts" / uuid.uuid4().hex
        with self._explained():
            for folder in (draft.parent, (self.root / key).parent):
                folder.mkdir(parents=True, exist_ok=True)
            try:
                draft.touch()
                _sweep(draft)
                yield draft
            finally:
                draft.unlink(missing_ok=True)
            _synced((self.root / key).parent)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The system frees the lock when its holder dies, so a killed run blocks no other."""
        with self._explained():
            self.root.mkdir(parents=True, exist_ok=True)
            with (self.root / ".lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            lasting = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR)
            raise (InputError if lasting else StoreUnavailable)(
                f"The store {self.root} cannot be used: {error.strerror}",
                "Check its permissions and free space, or set `store` to another place.",
            ) from error


def _sweep(draft: Path) -> None:
    """Remove the drafts that killed runs left long before this one."""
    oldest = draft.stat().st_mtime - ABANDONED_SECONDS
    for other in draft.parent.iterdir():
        with suppress(FileNotFoundError):
            if other.stat().st_mtime < oldest:
                other.unlink()


def _synced(path: Path) -> Path:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    return path

"""A view of a store that takes writes and leaves the store as it is."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tasks.base.store.folder import Folder
from tasks.base.store.objects import Change, Objects


class Overlay(Objects):
    """Reads come from `base` until a key is written or deleted. It serves one writer at a time."""

    def __init__(self, base: Objects, changes: Objects) -> None:
        self._base, self._changes = base, changes
        self._changed: set[str] = set()

    def read(self, key: str) -> bytes | None:
        return self._holder(key).read(key)

    def signature(self, key: str) -> str:
        return self._holder(key).signature(key)

    def write(self, key: str, content: bytes) -> None:
        self._changes.write(key, content)
        self._changed.add(key)

    def create(self, key: str, content: bytes) -> bool:
        if is_new := self.read(key) is None:
            self.write(key, content)
        return is_new

    def update(self, key: str, change: Change) -> None:
        if (content := change(self.read(key))) is not None:
            self.write(key, content)

    def keys(self, prefix: str) -> list[str]:
        unchanged = set(self._base.keys(prefix)) - self._changed
        return sorted(unchanged.union(self._changes.keys(prefix)))

    def delete(self, key: str) -> None:
        self._changes.delete(key)
        self._changed.add(key)

    def upload(self, key: str, path: Path) -> None:
        self._changes.upload(key, path)
        self._changed.add(key)

    def as_file(self, key: str) -> AbstractContextManager[Path]:
        return self._holder(key).as_file(key)

    def check(self) -> None:
        self._changes.check()

    def location(self, key: str) -> str:
        return self._base.location(key)

    def _holder(self, key: str) -> Objects:
        return self._changes if key in self._changed else self._base


@contextmanager
def temporary_overlay(store: Objects) -> Iterator[Objects]:
    """A view of the store whose changes are thrown away when the block ends."""
    with TemporaryDirectory(prefix="regimecast-") as folder:
        yield Overlay(store, Folder(Path(folder)))

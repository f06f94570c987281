"""The small interface that every store offers: whole objects under keys like `a/b.json`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from postproc.errors import InputError, ServiceError
from tasks.base.store.kinds import kind_of

# From an object's content, or None if it is absent, to its new content, or None to leave it.
Change = Callable[[bytes | None], bytes | None]


class StoreUnavailable(ServiceError):
    """The store failed in a way that may pass, so trying again can help."""


class Damaged(InputError):
    """An object is missing or cannot be read. The message names it and gives its remedy."""

    @classmethod
    def at(cls, key: str) -> "Damaged":
        return cls(f"{key} in the store is damaged", kind_of(key).remedy)


class Objects(ABC):
    """Every write is atomic: a reader sees the old object or the new, never part of one."""

    @abstractmethod
    def read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def signature(self, key: str) -> str:
        """A text that changes with the object, had without reading it. Empty if it is absent."""

    @abstractmethod
    def write(self, key: str, content: bytes) -> None: ...

    @abstractmethod
    def create(self, key: str, content: bytes) -> bool:
        """Write unless the key exists. Of any writers that race, exactly one is told True."""

    @abstractmethod
    def update(self, key: str, change: Change) -> None:
        """Apply `change` with no other update in between. It may be called more than once."""

    @abstractmethod
    def keys(self, prefix: str) -> list[str]:
        """Every key below a prefix that ends in a slash, sorted."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def upload(self, key: str, path: Path) -> None:
        """Write a file that may be too large for memory."""

    @abstractmethod
    def as_file(self, key: str) -> AbstractContextManager[Path]:
        """The object as a local file, to be read only."""

    @abstractmethod
    def check(self) -> None:
        """Raise unless the store can be written and honours conditional writes. Leaves nothing."""

    @abstractmethod
    def location(self, key: str) -> str:
        """Where a person finds the object."""

    def missing(self, key: str) -> Damaged:
        return Damaged(f"{self.location(key)} is missing", kind_of(key).remedy)

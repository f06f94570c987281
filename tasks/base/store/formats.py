"""The two stored formats, JSON records and plain arrays. Each object carries its version."""

import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel

from postproc.arrays import Arrays
from postproc.errors import InputError
from tasks.base.store.objects import Damaged, Objects

# Of private objects. Published JSON has a version of its own. docs/storage.md lists the changes.
FORMAT_VERSION = 2


def require_known_version(version: int, newest: int, key: str) -> None:
    if version > newest:
        raise InputError(
            f"{key} in the store has format version {version}, and this regimecast reads up to "
            f"{newest}. Upgrade regimecast."
        )


@contextmanager
def _undamaged(key: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        raise Damaged.at(key) from error


Model = TypeVar("Model", bound=BaseModel)


def decode_json(
    kind: type[Model], content: bytes, key: str, version_field: str, newest: int
) -> Model:
    with _undamaged(key):
        values = json.loads(content)
        require_known_version(values[version_field], newest, key)
        return kind.model_validate(values)


class Record(BaseModel):
    """A JSON object in the store."""

    format_version: int = FORMAT_VERSION

    @classmethod
    def decode(cls, content: bytes, key: str) -> Self:
        return decode_json(cls, content, key, "format_version", FORMAT_VERSION)

    def encode(self) -> bytes:
        # A record that was read from an older version has today's fields by now.
        return self.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json().encode()


Stored = TypeVar("Stored", bound=Record)


def read_record(store: Objects, key: str, kind: type[Stored]) -> Stored:
    """The record at a key, or an empty one."""
    content = store.read(key)
    return kind() if content is None else kind.decode(content, key)


def edit_record(
    store: Objects, key: str, kind: type[Stored], edit: Callable[[Stored], object]
) -> None:
    """Change a record in place, safely against other writers."""

    def change(content: bytes | None) -> bytes:
        record = kind() if content is None else kind.decode(content, key)
        edit(record)
        return record.encode()

    store.update(key, change)


def encode_arrays(arrays: Arrays, *, compress: bool = False) -> bytes:
    buffer = io.BytesIO()
    save = np.savez_compressed if compress else np.savez
    save(buffer, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)
    return buffer.getvalue()


def decode_arrays(content: bytes, key: str) -> Arrays:
    with _undamaged(key), np.load(io.BytesIO(content), allow_pickle=False) as stored:
        require_known_version(int(stored["format_version"]), FORMAT_VERSION, key)
        return {name: stored[name] for name in stored if name != "format_version"}


def read_arrays(store: Objects, key: str) -> Arrays | None:
    content = store.read(key)
    return None if content is None else decode_arrays(content, key)


def require_arrays(store: Objects, key: str) -> Arrays:
    if (arrays := read_arrays(store, key)) is None:
        raise store.missing(key)
    return arrays

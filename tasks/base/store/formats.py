"""The two stored formats, JSON records and plain arrays. Each object carries its version."""

import io
import json
import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Self, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import BaseModel

from postproc.arrays import Arrays
from postproc.errors import InputError
from tasks.base.migrations import FORMAT_VERSION, Values, migrate
from tasks.base.store.kinds import Life, kind_of
from tasks.base.store.objects import Damaged, Objects

# The types of object that `is_intact` can judge.
JUDGED_TYPES = (".npz", ".json", ".csv")
DECODING_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    RuntimeError,
    BadZipFile,
    zlib.error,
)

log = logging.getLogger(__name__)


def require_known_version(version: int, newest: int, key: str) -> None:
    """Refuse an object that a later regimecast wrote."""
    if version > newest:
        raise InputError(
            f"{key} in the store has format version {version}, and this regimecast reads up to "
            f"{newest}",
            "Upgrade regimecast.",
        )


@contextmanager
def undamaged(key: str) -> Iterator[None]:
    """Turn a failure to decode an object into `Damaged`."""
    try:
        yield
    except InputError:
        raise
    except DECODING_ERRORS as error:
        raise Damaged.at(key) from error


@contextmanager
def _unless_made_again(key: str) -> Iterator[None]:
    """Pass over damage to an object that its reader makes again."""
    try:
        yield
    except Damaged as fault:
        if kind_of(key).life not in (Life.DISPOSABLE, Life.ACCUMULATED):
            raise
        log.warning("%s", fault)


Model = TypeVar("Model", bound=BaseModel)


def decode_json(
    kind: type[Model], content: bytes, key: str, version_field: str, newest: int
) -> Model:
    """JSON as a model, if its version is at most `newest`. Raises `Damaged` if it is not one."""
    with undamaged(key):
        values = json.loads(content)
        require_known_version(values[version_field], newest, key)
        migrate(key, values[version_field], values)
        return kind.model_validate(values)


class Record(BaseModel):
    """A JSON object in the store."""

    format_version: int = FORMAT_VERSION

    @classmethod
    def decode(cls, content: bytes, key: str) -> Self:
        return decode_json(cls, content, key, "format_version", FORMAT_VERSION)

    def encode(self) -> bytes:
        return self.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json().encode()


Stored = TypeVar("Stored", bound=Record)


def read_record(store: Objects, key: str, kind: type[Stored]) -> Stored:
    """The record at a key. It is empty if there is none, or a disposable one is damaged."""
    return _record(store.read(key), key, kind)


def _record(content: bytes | None, key: str, kind: type[Stored]) -> Stored:
    with _unless_made_again(key):
        if content is not None:
            return kind.decode(content, key)
    return kind()


def edit_record(
    store: Objects, key: str, kind: type[Stored], edit: Callable[[Stored], object]
) -> None:
    """Change a record in place, safely against other writers."""

    def change(content: bytes | None) -> bytes:
        record = _record(content, key, kind)
        edit(record)
        return record.encode()

    store.update(key, change)


def encode_arrays(arrays: Arrays, *, compress: bool = False) -> bytes:
    """The arrays and the format version, as the bytes of a `.npz` file."""
    buffer = io.BytesIO()
    save = np.savez_compressed if compress else np.savez
    save(buffer, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)
    return buffer.getvalue()


def decode_arrays(content: bytes, key: str, store: Objects | None = None) -> Arrays:
    """The arrays of a `.npz` file. Raises `Damaged`, naming `key`, if it cannot be read.

    Args:
        store: Where it came from, for an object whose migration needs one beside it.
    """
    with undamaged(key), np.load(io.BytesIO(content), allow_pickle=False) as stored:
        arrays = dict(stored)
        require_known_version(version := int(arrays.pop("format_version")), FORMAT_VERSION, key)
        migrate(key, version, arrays, partial(_json_beside, store, key) if store else None)
        return arrays


def _json_beside(store: Objects, key: str, name: str) -> Values:
    """The values of a JSON object in the same folder as `key`."""
    key = str(PurePosixPath(key).with_name(name))
    if (content := store.read(key)) is None:
        raise store.missing(key)
    with undamaged(key):
        values: Values = json.loads(content)
        migrate(key, values["format_version"], values)
        return values


def read_arrays(store: Objects, key: str) -> Arrays | None:
    """The arrays at a key. None means that there are none, or damaged ones to be made again."""
    with _unless_made_again(key):
        if (content := store.read(key)) is not None:
            return decode_arrays(content, key, store)
    return None


def require_arrays(store: Objects, key: str) -> Arrays:
    """The arrays at a key. Raises `Damaged` if there are none."""
    if (arrays := read_arrays(store, key)) is None:
        raise store.missing(key)
    return arrays


def fault_of(store: Objects, key: str) -> str | None:
    """Why an object cannot be read, with its remedy, or None if it can."""
    if (content := store.read(key)) is None:
        return str(store.missing(key))
    return None if is_intact(content, key) else str(Damaged.at(key))


def is_intact(content: bytes, key: str) -> bool:
    """Whether a `.npz` passes its checksums, JSON parses or a table ends in a newline."""
    with suppress(*DECODING_ERRORS):
        if key.endswith(".npz"):
            return ZipFile(io.BytesIO(content)).testzip() is None
        if key.endswith(".csv"):
            return content.endswith(b"\n")
        return not key.endswith(".json") or isinstance(json.loads(content), dict)
    return False


def write_once(store: Objects, key: str, content: bytes) -> None:
    """Write an object that never changes, unless it is there and intact."""
    store.update(key, lambda old: None if old is not None and is_intact(old, key) else content)

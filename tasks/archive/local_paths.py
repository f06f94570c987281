"""Users' files and Zarr folders: which a pattern names, and each as the one file that is kept."""

import hashlib
import io
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tasks.readers.zarr_folder import is_zarr


def matching_files(pattern: str) -> list[str]:
    """The files and Zarr folders that a path with wildcards names, in order."""
    root, rest = split_pattern(pattern)
    return list(map(str, _data_files(sorted(root.glob(str(rest))) if rest.parts else [root])))


def split_pattern(pattern: str) -> tuple[Path, Path]:
    """The part that exists, and the rest. Brackets in the first are not wildcards."""
    root = next(path for path in (Path(pattern), *Path(pattern).parents) if path.exists())
    return root, Path(pattern).relative_to(root)


def _data_files(paths: list[Path]) -> list[Path]:
    """The files and Zarr folders among these, less hidden ones and the folders' own contents."""
    folders = set(filter(is_zarr, paths))
    return [
        path
        for path in paths
        if (path in folders or path.is_file())
        and folders.isdisjoint(path.parents)
        and not path.name.startswith(".")
    ]


def file_signature(path: Path) -> str:
    """Its size and times, which show that it is unchanged without reading it."""
    states = [file.stat() for file in ([path, *_files(path)] if is_zarr(path) else [path])]
    written = sum(state.st_mtime_ns for state in states)
    changed = sum(state.st_ctime_ns for state in states)
    return f"{path} {sum(state.st_size for state in states)} {written} {changed}"


def file_digest(path: Path) -> str:
    """The SHA-256 of the file that `as_one_file` gives, in hexadecimal."""
    if is_zarr(path):
        digest = hashlib.sha256()
        _zip(path, digest.update)
        return digest.hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def as_one_file(path: Path) -> Iterator[Path]:
    if not is_zarr(path):
        yield path
        return
    with TemporaryDirectory(prefix="regimecast-") as scratch:
        with (zipped := Path(scratch) / "folder.zip").open("wb") as file:
            _zip(path, file.write)
        yield zipped


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file())


def _zip(folder: Path, write: Callable[[bytes], object]) -> None:
    """The same content always gives the same bytes: the zip has no dates or permissions."""
    with zipfile.ZipFile(_Stream(write), "w") as archive:
        for file in _files(folder):
            entry = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            with file.open("rb") as source, archive.open(entry, "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)


class _Stream(io.RawIOBase):
    """Hands on what is written, so that a large folder is hashed without a copy on disk."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write

    def write(self, content: Any) -> int:
        self._write(content)
        return len(content)

"""Files that a command writes for its user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from postproc.errors import InputError


@contextmanager
def output_folder(folder: Path, option: str = "--out") -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all are written.

    A place that cannot be written is found before the work, and a failure replaces nothing.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".regimecast-", dir=folder)
    except OSError as error:
        raise InputError(
            f"{option}: {folder} cannot be written: {error.strerror}", "Change it."
        ) from None
    with scratch:
        yield Path(scratch.name)
        for path in Path(scratch.name).iterdir():
            path.replace(folder / path.name)


@contextmanager
def output_file(path: Path, option: str = "--out") -> Iterator[Path]:
    """A scratch file that becomes `path` once it is whole. `option` is the one that named it."""
    if path.is_dir():
        raise InputError(f"{option}: {path} is a folder", "Name a file.")
    with output_folder(path.parent, option) as scratch:
        yield scratch / path.name


def append_csv(path: Path, table: pd.DataFrame) -> None:
    """Add rows to a file, with the header if they are its first."""
    table.to_csv(path, mode="a", header=not path.exists(), index=False)


def write_csv(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    """Write tables one after another under one header."""
    with output_file(path) as scratch:
        for part in parts:
            append_csv(scratch, part)

"""Files that a command writes for its user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from postproc.errors import InputError


@contextmanager
def output_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all are written.

    A place that cannot be written is found before the work, and a failure replaces nothing.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".regimecast-", dir=folder)
    except OSError as error:
        raise InputError(
            f"--out: {folder} cannot be written: {error.strerror}. Change it."
        ) from None
    with scratch:
        yield Path(scratch.name)
        for path in Path(scratch.name).iterdir():
            path.replace(folder / path.name)


def write_csv(path: Path, parts: Iterable[pd.DataFrame]) -> int:
    """Write tables one after another under one header, and count their rows."""
    if path.is_dir():
        raise InputError(f"--out: {path} is a folder. Name a file.")
    rows = 0
    with output_folder(path.parent) as scratch:
        for number, part in enumerate(parts):
            part.to_csv(scratch / path.name, mode="a", header=not number, index=False)
            rows += len(part)
    return rows

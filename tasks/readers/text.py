"""The text of a small file, and refusals that name one of its lines."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from postproc.errors import InputError
from tasks.readers.slabs import check_size, naming

MAX_TABLE_BYTES = 50 * 10**6
MAX_TABLE_LINES = 500_000


def read_limited(path: Path) -> bytes:
    """A table's bytes, up to one past the limit, which is enough for `text_of` to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}", "Check the path.") from None


def text_of(content: bytes) -> str:
    """The content as text, with plain spaces and line breaks."""
    check_size(len(content), MAX_TABLE_BYTES, "bytes in a table")
    check_size(max(content.count(b"\n"), content.count(b"\r")), MAX_TABLE_LINES, "lines in a table")
    text = content.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError("it is empty", "Fetch or export it again.")
    if "\0" in text:
        raise InputError("it is not UTF-8 text", "Save it as CSV in UTF-8.")
    if re.search(r"<(!doctype|html|head|body|\?xml)", text, re.I):
        raise InputError("it is a web page, probably an error page", "Check the address and retry.")
    text = re.sub("[\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}]", " ", text)
    return re.sub(r"\r\n?", "\n", text).rstrip("\x1a")


@contextmanager
def naming_table(label: str) -> Iterator[None]:
    """As `naming`. A refusal that quotes bytes which are not UTF-8 also says so."""
    try:
        with naming(label):
            yield
    except InputError as error:
        if "\N{REPLACEMENT CHARACTER}" not in str(error):
            raise
        raise InputError(
            f"{error} Its encoding is not UTF-8 (perhaps Latin-1 or Windows-1252), so some of its "
            "characters cannot be read",
            "Save it as CSV in UTF-8.",
        ) from None


def refuse_first(cells: pd.Series, faulty: pd.Series | np.ndarray, cause: str) -> None:
    """Raise for the first faulty cell. The cells are indexed by line number."""
    if faulty.any():
        first = cells[faulty]
        raise InputError(f"line {first.index[0]}: {str(first.iloc[0])[:60]!r} {cause}")

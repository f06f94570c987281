"""The files under `v1/`, from a folder or over HTTP."""

import io
import json
import os
import re
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import httpx
import pandas as pd
import xarray as xr

from regimecast import network
from regimecast.errors import NotPublished, RegimecastError

TIMEOUT_SECONDS = 60
# A bucket that may not be listed answers 403 for a file that it does not have.
ABSENT = (httpx.codes.NOT_FOUND, httpx.codes.FORBIDDEN)
DATE_COLUMNS = ("start", "day", "first_day", "last_day")
TIME_COLUMNS = ("issued_at", "known_at", "verified_at", "revised_at")
# These may look like numbers.
TEXT_COLUMNS = ("index_definition", "release", "series", "unit", "period", "withdrawn")
# The service puts this mark before words that a spreadsheet would take for a formula.
SPREADSHEET_GUARD = re.compile(r"^'(?='*[=+\-@\t\r])")

Content = TypeVar("Content")


class Files:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._root: httpx.URL | Path
        if not isinstance(location, str) or "://" not in location:
            self._root = Path(location).expanduser().absolute()
        elif (url := httpx.URL(location)).scheme in ("http", "https"):
            self._root = url
        else:
            raise ValueError(
                f"An address must begin with http:// or https://, not {url.scheme}://. For a "
                "bucket, give the address at which its `public` folder is served."
            )

    def __str__(self) -> str:
        """The location without any password or token."""
        root = self._root
        return str(root if isinstance(root, Path) else root.copy_with(userinfo=b"", query=None))

    def json(self, name: str) -> dict[str, Any]:
        document: dict[str, Any] = self._decoded(name, json.load)
        return document

    def json_of(self, start: date | str, name: str) -> dict[str, Any]:
        """A document in this start's folder, which must be about this start."""
        document = self.json(f"bulletins/{start}/{name}")
        if (found := document.get("start")) != str(start):
            raise RegimecastError(f"The {name} of {start} at {self} is that of {found}.")
        return document

    def table(self, name: str) -> pd.DataFrame:
        def decode(file: io.BytesIO) -> pd.DataFrame:
            text = dict.fromkeys(TEXT_COLUMNS, str)
            table = pd.read_csv(file, dtype=text, keep_default_na=False, na_values="")
            for column in table.columns.intersection(TEXT_COLUMNS):
                table[column] = table[column].str.replace(SPREADSHEET_GUARD, "", regex=True)
            return with_dates(table)

        return self._decoded(name, decode)

    def dataset(self, name: str) -> xr.Dataset:
        return self._decoded(name, lambda file: xr.load_dataset(file, engine="scipy"))

    def _decoded(self, name: str, decode: Callable[[io.BytesIO], Content]) -> Content:
        content = self._read(f"v1/{name}")
        try:
            return decode(io.BytesIO(content))
        except (ValueError, TypeError, IndexError) as error:
            raise RegimecastError(f"v1/{name} at {self} is damaged, or no such file.") from error

    def _read(self, name: str) -> bytes:
        absent = NotPublished(f"There is no {name} at {self}.")
        if isinstance(self._root, Path):
            try:
                return (self._root / name).read_bytes()
            except (FileNotFoundError, NotADirectoryError):
                raise absent from None
        url = self._root.copy_with(path=f"{self._root.path.rstrip('/')}/{name}")
        try:
            reply = network.get(url, TIMEOUT_SECONDS)
        except httpx.HTTPError as error:
            message = f"{name} could not be fetched from {self}: {error}"
            if "CERTIFICATE_VERIFY_FAILED" in message:
                message += ". If your network inspects TLS, name its authority in SSL_CERT_FILE."
            raise RegimecastError(message) from None
        if reply.status_code in ABSENT:
            raise absent
        if not reply.is_success:
            raise RegimecastError(f"{self} answered {reply.status_code} for {name}.")
        return reply.content


def with_dates(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its days as datetimes, and its times as datetimes in UTC."""
    for name in table.columns.intersection([*DATE_COLUMNS, *TIME_COLUMNS]):
        table[name] = pd.to_datetime(table[name], format="ISO8601", utc=name in TIME_COLUMNS)
    return table

"""As much of Zarr format 2 as the ERA5 copies use. Anything else is refused, not guessed at.

The zarr library reads whole chunks, which here are over 20 times the bytes: see benchmarks/era5.py.
"""

from math import prod
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from tasks.sources.buckets.client import Client, WrongReply
from tasks.sources.open_era5.blosc import read_values, unpack

# ARCO's time axis has 1.3 million hours.
MAX_AXIS_LENGTH = 10**7


class _Compressor(BaseModel):
    id: Literal["blosc"]


class ArrayMetadata(BaseModel):
    """An array's `.zarray` and `.zattrs`."""

    shape: tuple[PositiveInt, ...]
    chunks: tuple[PositiveInt, ...]
    dtype: str = Field(pattern=r"^[<>][fi][248]$")
    order: Literal["C"]
    compressor: _Compressor
    filters: tuple[()] | None = None
    dimension_separator: Literal[".", "/"] = "."
    dimensions: tuple[str, ...] = Field(alias="_ARRAY_DIMENSIONS")
    units: str = ""
    scale_factor: Literal[1] = 1
    add_offset: Literal[0] = 0


class _Consolidated(BaseModel):
    metadata: dict[str, dict[str, Any]]


class ZarrStore:
    """Its methods raise `NotInBucket`, `WrongReply` and `Unreachable`, as the client does."""

    def __init__(self, client: Client, url: str) -> None:
        self._client, self._url = client, url
        try:
            listed = _Consolidated.model_validate_json(client.get(f"{url}/.zmetadata"))
        except ValidationError:
            raise WrongReply("its .zmetadata is not Zarr's consolidated metadata") from None
        self._metadata = listed.metadata
        self.attributes = self._metadata.get(".zattrs", {})

    def array(self, name: str) -> ArrayMetadata:
        if (layout := self._metadata.get(f"{name}/.zarray")) is None:
            raise WrongReply(f"it has no array named {name}")
        try:
            return ArrayMetadata.model_validate(self._metadata.get(f"{name}/.zattrs", {}) | layout)
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise WrongReply(f"its array {name} has an unexpected `{key}`") from None

    def axis(self, name: str) -> np.ndarray:
        """All the values of an array of one dimension."""
        array = self.array(name)
        if len(array.shape) != 1 or max(*array.shape, *array.chunks) > MAX_AXIS_LENGTH:
            raise WrongReply(f"its array {name} is not an axis")
        (length,), (chunk,), dtype = array.shape, array.chunks, np.dtype(array.dtype)
        chunks = (
            unpack(self._client.get(f"{self._url}/{name}/{number}"), chunk * dtype.itemsize)
            for number in range(-(-length // chunk))
        )
        return np.frombuffer(b"".join(chunks), dtype, length)

    def values(self, name: str, positions: dict[str, np.ndarray]) -> np.ndarray:
        """The values at these positions along each dimension, which broadcast and share a chunk."""
        array = self.array(name)
        if set(array.dimensions) != set(positions) or len(array.chunks) != len(positions):
            raise WrongReply(f"its array {name} has the dimensions {', '.join(array.dimensions)}")
        numbers, within = [], []
        for dimension, size in zip(array.dimensions, array.chunks, strict=True):
            number, position = np.divmod(positions[dimension], size)
            if np.ptp(number):
                raise WrongReply(f"its array {name} is cut into chunks along {dimension}")
            numbers.append(str(number.flat[0]))
            within.append(position)
        url = f"{self._url}/{name}/{array.dimension_separator.join(numbers)}"
        flat = np.asarray(np.ravel_multi_index(within, array.chunks))
        return read_values(self._client, url, flat, np.dtype(array.dtype), prod(array.chunks))

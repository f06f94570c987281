"""Fitted things are plain named arrays, so that they can be stored without pickle."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from threadpoolctl import threadpool_limits

Arrays = dict[str, np.ndarray]
BLOCK_ROWS = 48


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays with `prefix/` put before each name."""
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names begin with `prefix/`, with that taken off."""
    start = f"{prefix}/"
    return {name.removeprefix(start): v for name, v in arrays.items() if name.startswith(start)}


def fingerprint(arrays: Arrays) -> str:
    """A short id that depends on the names and contents alone."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        values = np.ascontiguousarray(arrays[name])
        digest.update(f"{name} {values.dtype} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()[:12]


def in_blocks(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """A function that treats each row alone, applied to a few rows at a time.

    Its temporary arrays then fit the processor's cache, which is three times quicker for fields.
    """
    firsts = range(0, max(len(arrays[0]), 1), BLOCK_ROWS)
    return np.concatenate(
        [function(*(array[first : first + BLOCK_ROWS] for array in arrays)) for first in firsts]
    )


def one_thread() -> AbstractContextManager[object]:
    """The matrices are small, so BLAS threads only wait on one another: five times slower."""
    return threadpool_limits(1, user_api="blas")


def known_mean(values: np.ndarray, axis: int, *, least: float = 1) -> np.ndarray:
    """The mean of the values that are not missing; missing where fewer than `least` are left."""
    counts = np.isfinite(values).sum(axis=axis)
    return np.where(counts >= least, np.nansum(values, axis=axis) / np.maximum(counts, 1), np.nan)


def known_variance(values: np.ndarray, axis: int) -> np.ndarray:
    """The unbiased variance of the values that are not missing."""
    counts = np.isfinite(values).sum(axis=axis)
    squares = (values - np.expand_dims(known_mean(values, axis), axis)) ** 2
    return known_mean(squares, axis, least=2) * counts / np.maximum(counts - 1, 1)

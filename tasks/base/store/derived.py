"""The one way to notice a change: what is derived is stored with a digest of its inputs.

It is built again when that digest differs, or the object is lost or damaged. Store only what is
slow to compute.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from postproc.arrays import Arrays, fingerprint
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.objects import Objects


def digest(*inputs: bytes | str | np.ndarray) -> str:
    """A short text that changes with any of these."""
    whole = hashlib.sha256()
    for part in inputs:
        text = fingerprint({"": part}) if isinstance(part, np.ndarray) else part
        content = text.encode() if isinstance(text, str) else text
        whole.update(b"%d " % len(content) + content)
    return whole.hexdigest()[:16]


def derive(store: Objects, key: str, build: Callable[[], Arrays], inputs: str = "") -> Arrays:
    """The arrays at a key, which are built and stored unless they are up to date.

    Args:
        inputs: A `digest` of all that `build` depends on, beyond what the key itself names.
    """
    if (arrays := read_derived(store, key, inputs)) is None:
        write_derived(store, key, arrays := build(), inputs)
    return arrays


def read_derived(store: Objects, key: str, inputs: str = "") -> Arrays | None:
    """The first half of `derive`, for a caller that writes later or never."""
    arrays = read_arrays(store, key)
    return arrays if arrays is not None and str(arrays.pop("digest", "")) == inputs else None


def write_derived(store: Objects, key: str, arrays: Arrays, inputs: str = "") -> None:
    store.write(key, encode_arrays(arrays | {"digest": np.array(inputs)}))

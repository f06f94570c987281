"""Deliveries that hold fields already on the product grid, in place of the provider's files.

A GEFS field takes 210 kB as GRIB and 1.7 kB here, as heights in whole decimetres.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from postproc.arrays import Arrays, nest, unnest
from tasks.archive.catalogue import Delivery, VariableName
from tasks.base.store.formats import decode_arrays, encode_arrays
from tasks.readers.variables import VARIABLES


def write_gridded(path: Path, variable: VariableName, fields: Arrays) -> None:
    """Save fields of 00 UTC: `day` and `values`, and any of the other labels of a batch."""
    if steps := VARIABLES[variable].steps_per_unit:
        fields = fields | {"values": np.rint(steps * fields["values"]).astype(np.uint16)}
    path.write_bytes(encode_arrays(nest(variable, fields)))


def read_gridded(path: Path, delivery: Delivery, variable: VariableName) -> Iterator[Arrays]:
    """As `decoding.batches`: one batch, or none if the file is of another variable."""
    if not (fields := unnest(variable, decode_arrays(path.read_bytes(), delivery.key))):
        return
    count = len(fields["day"])
    zeros = np.zeros(count, dtype=int)
    defaults = dict.fromkeys(("start_hour", "lead", "hour", "member"), zeros) | {
        "process": zeros - 1,
        "preliminary": zeros.astype(bool),
        "is_forecast": np.full(count, delivery.kind != "analysis"),
        "set_date": np.full(count, np.datetime64("NaT", "D")),
    }
    scale = VARIABLES[variable].steps_per_unit or 1
    yield defaults | fields | {"values": (fields["values"] / scale).astype(np.float32)}

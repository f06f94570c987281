"""GEFS's fields of 2 m temperature, kept whole so that a new point needs no new download."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from postproc.errors import InputError
from postproc.regimes.points import Point, mean_at, window_at
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.kinds import GEFS_TEMPERATURE
from tasks.base.store.objects import Objects
from tasks.readers.run_steps import RunFile, steps_of
from tasks.readers.variables import TEMPERATURE

STEPS_PER_KELVIN = 10  # the fields are stored as whole numbers


def held_members(store: Objects) -> dict[tuple[str, date], list[int]]:
    """The members in the store, by kind of run and start."""
    held = defaultdict(list)
    for key in store.keys(GEFS_TEMPERATURE.folder()):
        if fields := GEFS_TEMPERATURE.fields(key):
            held[fields["kind"], date.fromisoformat(fields["start"])].append(int(fields["member"]))
    return dict(held)


def write_member(
    store: Objects, kind: str, start: date, member: int, fields: dict[int, np.ndarray]
) -> None:
    """Keep one member's fields, which are in kelvin and by lead."""
    values = np.round(np.array(list(fields.values())) * STEPS_PER_KELVIN).astype(np.int16)
    content = encode_arrays({"lead": np.array(list(fields)), "values": values}, compress=True)
    store.write(GEFS_TEMPERATURE.key(kind=kind, start=start, member=member), content)


def read_run(
    store: Objects, kind: str, start: date, members: Sequence[int], points: Sequence[Point]
) -> RunFile:
    """One run at these points. A damaged member is deleted, so that it is fetched again."""
    window, parts = window_at(points, *TEMPERATURE.grid.coords.values()), []
    for member in members:
        key = GEFS_TEMPERATURE.key(kind=kind, start=start, member=member)
        if (arrays := read_arrays(store, key)) is None:
            store.delete(key)
            raise InputError(f"its run of {start} was damaged", "Run `regimecast bootstrap`.")
        around = arrays["values"][:, window.rows.positions][:, :, window.columns.positions]
        values = mean_at(points, window, around / STEPS_PER_KELVIN)
        parts.append((np.full(len(values), member), 24 * arrays["lead"], values))
    member_numbers, hours, values = map(np.concatenate, zip(*parts, strict=True))
    steps = steps_of(
        start=pd.Timestamp(start),
        member=member_numbers,
        hours=hours,
        is_reforecast=kind == "reforecast",
        value=values,
    )
    return RunFile(steps, TEMPERATURE.units.symbol, {})

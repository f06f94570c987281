"""A delivery's fields, labelled by whole days."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery, VariableName
from tasks.archive.gridded import read_gridded
from tasks.base.settings.source_facts import SOURCE_FACTS
from tasks.readers.fields import Names, NoSuchField, read_fields
from tasks.readers.variables import VARIABLES

HOUR = np.timedelta64(1, "h")
PASSED_ON = ("member", "member_name", "process", "preliminary", "is_forecast", "mean")


def batches(
    path: Path,
    delivery: Delivery,
    variable: VariableName,
    blanks: list[np.datetime64] | None = None,
) -> Iterator[Arrays]:
    """The fields as `values`, with `day`, `lead`, `hour`, `member` and the file's other labels.

    `day` and `start_hour` give the start. The field is valid `lead` days later, at `hour` UTC.
    """
    if SOURCE_FACTS[delivery.source].is_gridded:
        yield from read_gridded(path, delivery, variable)
        return
    read = partial(read_fields, VARIABLES[variable])
    names = Names(**delivery.names.model_dump())
    forecast = delivery.kind != "analysis"
    for batch in read(path, names, label=delivery.name, forecast=forecast, blanks=blanks):
        start = batch["start"].values
        start_hour = (start - as_days(start)) // HOUR
        lead, hour = np.divmod(start_hour + batch["lead_hours"].values, 24)
        yield {name: batch[name].values for name in PASSED_ON if name in batch} | {
            "values": batch[variable].values.astype(np.float32, copy=False),
            "day": as_days(start),
            "start_hour": start_hour,
            "lead": lead,
            "hour": hour,
            "set_date": as_days(batch["set_date"].values),
        }


def all_batches(
    path: Path, delivery: Delivery, blanks: dict[VariableName, list[np.datetime64]] | None = None
) -> Iterator[tuple[VariableName, Arrays]]:
    """The batches of each variable that the file has.

    Args:
        blanks: Collects, for each variable, the start of each field that has missing values.
    """
    blanks = {} if blanks is None else blanks
    found: set[VariableName] = set()
    refusals = []
    for variable in VARIABLES:
        refusal = InputError(f"{delivery.name}: every field in it is missing", "Check the file.")
        try:
            for batch in batches(path, delivery, variable, blanks.setdefault(variable, [])):
                found.add(variable)
                yield variable, batch
        except InputError as fault:
            # A file of heights often has winds too, over the regime box alone. They are of no use.
            if variable in found or not (found or isinstance(fault, NoSuchField)):
                raise
            refusal = fault
        refusals.append(refusal)
    if not found:
        raise refusals[0]


def take(batch: Arrays, rows: np.ndarray) -> Arrays:
    """Some rows of every array."""
    return {name: values[rows] for name, values in batch.items()}


def join(parts: list[Arrays]) -> Arrays:
    """The parts' arrays, concatenated by name."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

"""Whether a provider's reply is what was ordered. A job can succeed and still fall short."""

import shutil
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import IO

import numpy as np

from postproc.errors import InputError
from tasks.archive.catalogue import Delivery
from tasks.archive.decoding import batches, join
from tasks.base import clock
from tasks.readers.containers import read_any
from tasks.readers.slabs import naming
from tasks.sources.ecmwf.faults import Spoiled
from tasks.sources.ecmwf.orders import Order

LABELS = ("day", "lead", "member", "hour", "set_date")
# CDS leaves out days that are not published yet. Older ones than this cannot be late.
LATEST_ANALYSIS = timedelta(60)


def require_as_ordered(path: Path, order: Order) -> None:
    """Leaves plain GRIB at the path, which can be joined end to end with other pieces."""
    delivery = Delivery(name="the reply", source="url", kind=order.kind)
    try:
        _as_plain_grib(path)
        parts = [{n: b[n] for n in LABELS} for b in batches(path, delivery, order.variable)]
    except InputError as fault:
        raise Spoiled(str(fault).partition(". ")[0]) from None
    if not parts:
        raise Spoiled("every field in the reply has missing values")
    labels = join(parts)
    sets = set(labels["set_date"][~np.isnat(labels["set_date"])].tolist())
    if other := sets - {order.set_date}:
        raise Spoiled(f"the reply is of the reforecast set {min(other)}, which was not asked for")
    if labels["hour"].any():
        raise Spoiled("the reply has fields for another time than 00 UTC")

    fields = list(zip(*(labels[name].tolist() for name in LABELS[:3]), strict=True))
    asked = set(product(_days_due(order, labels["day"]), order.leads, _members(order, labels)))
    if stray := set(fields) - asked:
        raise Spoiled(f"the reply holds {_field(order, min(stray))}, which was not asked for")
    if missing := asked - set(fields):
        raise Spoiled(
            f"the reply lacks {len(missing)} of {len(asked)} fields, "
            f"first {_field(order, min(missing))}"
        )
    # An analysis day may come both preliminary and final.
    if len(fields) > len(asked) and order.kind != "analysis":
        raise Spoiled("the reply holds some fields twice")


def _as_plain_grib(path: Path) -> None:
    def copy(stream: IO[bytes]) -> Iterator[None]:
        shutil.copyfileobj(stream, target)
        yield None

    def refuse(_: Path) -> Iterator[None]:
        raise InputError("it is netCDF, not GRIB")

    plain = path.with_suffix(".grib")
    with naming("the reply"), plain.open("wb") as target:
        list(read_any(path, copy, refuse))
    plain.replace(path)


def _days_due(order: Order, delivered: np.ndarray) -> list[date]:
    last = max(delivered.max().item(), clock.now().date() - LATEST_ANALYSIS, order.days[0])
    return [day for day in order.days if order.kind != "analysis" or day <= last]


def _members(order: Order, labels: dict[str, np.ndarray]) -> range:
    """An ensemble that has grown is welcome."""
    if 0 in order.members:
        return order.members
    return range(1, max(order.members.stop, labels["member"].max() + 1))


def _field(order: Order, field: tuple[object, ...]) -> str:
    day, lead, member = field
    return str(day) if order.kind == "analysis" else f"{day}, lead {lead}, member {member}"

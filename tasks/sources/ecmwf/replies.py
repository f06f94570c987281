"""Whether a provider's reply is what was ordered. A job can succeed and still fall short."""

import shutil
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import IO

import numpy as np

from postproc.arrays import Arrays
from postproc.errors import InputError
from tasks.archive.catalogue import Delivery
from tasks.archive.decoding import batches, join
from tasks.base import clock
from tasks.readers.containers import read_any
from tasks.readers.grib_messages import messages
from tasks.readers.slabs import naming
from tasks.sources.ecmwf.faults import JobFailed
from tasks.sources.ecmwf.orders import Order, Request

LABELS = ("day", "lead", "member", "hour", "set_date")
# CDS leaves out days that are not published yet. Older ones than this cannot be late.
LATEST_ANALYSIS = timedelta(60)


def extract_piece(reply: Path, request: Request, piece: Order) -> Path:
    """A file beside the reply with one piece's fields, as plain GRIB that can be concatenated.

    Raises:
        JobFailed: If they are not exactly the fields that were ordered.
    """
    starts_of_others = {day.timetuple()[:3] for p in request if p != piece for day in p.days}

    def copy(stream: IO[bytes]) -> Iterator[None]:
        if len(request) == 1:
            shutil.copyfileobj(stream, target)
        else:
            fields = messages(stream)
            target.writelines(f.content for f in fields if f.start[:3] not in starts_of_others)
        yield None

    def refuse(_: object) -> Iterator[None]:
        raise InputError("it is netCDF, not GRIB")

    path = reply.with_suffix(".grib")
    delivery = Delivery(name="the reply", source="url", kind=piece.kind)
    try:
        with naming("the reply"), path.open("wb") as target:
            list(read_any(reply, copy, refuse))
        parts = [{n: b[n] for n in LABELS} for b in batches(path, delivery, piece.variable)]
    except InputError as fault:
        raise JobFailed(fault.cause) from None
    if not parts:
        raise JobFailed("every field in the reply has missing values")
    _require_as_ordered(join(parts), piece)
    return path


def _require_as_ordered(labels: Arrays, order: Order) -> None:
    sets = set(labels["set_date"][~np.isnat(labels["set_date"])].tolist())
    if other := sets - {order.set_date}:
        raise JobFailed(f"the reply is of the reforecast set {min(other)}, which was not asked for")
    if labels["hour"].any():
        raise JobFailed("the reply has fields for another time than 00 UTC")

    fields = list(zip(*(labels[name].tolist() for name in LABELS[:3]), strict=True))
    asked = set(product(_days_due(order, labels["day"]), order.leads, _members(order, labels)))
    if stray := set(fields) - asked:
        raise JobFailed(f"the reply holds {_field(order, min(stray))}, which was not asked for")
    if missing := asked - set(fields):
        raise JobFailed(
            f"the reply lacks {len(missing)} of {len(asked)} fields, "
            f"first {_field(order, min(missing))}"
        )
    # An analysis day may come both preliminary and final.
    if len(fields) > len(asked) and order.kind != "analysis":
        raise JobFailed("the reply holds some fields twice")


def _days_due(order: Order, delivered: np.ndarray) -> list[date]:
    last = max(delivered.max().item(), clock.now().date() - LATEST_ANALYSIS, order.days[0])
    return [day for day in order.days if order.kind != "analysis" or day <= last]


def _members(order: Order, labels: Arrays) -> range:
    """An ensemble that has grown is welcome."""
    if order.members == range(1):
        return order.members
    return range(order.members.start, max(order.members.stop, labels["member"].max() + 1))


def _field(order: Order, field: tuple[object, ...]) -> str:
    day, lead, member = field
    return str(day) if order.kind == "analysis" else f"{day}, lead {lead}, member {member}"

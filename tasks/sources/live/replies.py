"""Whether a provider's reply is what was ordered. A job can succeed and still fall short."""

from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np

from postproc.errors import InputError
from tasks import clock
from tasks.archive.catalogue import Delivery
from tasks.archive.decoding import batches, join
from tasks.sources.live.faults import Spoiled
from tasks.sources.live.orders import Order

LABELS = ("day", "lead", "member", "hour", "set_date")
# CDS leaves out days that are not published yet. Older ones than this cannot be late.
LATEST_ANALYSIS = timedelta(60)


def require_as_ordered(path: Path, order: Order) -> None:
    delivery = Delivery(name="the reply", source="url", kind=order.kind)
    with path.open("rb") as file:
        # Pieces are joined end to end, which only GRIB allows.
        if (head := file.read(16))[:4] != b"GRIB":
            raise Spoiled(f"the reply is not GRIB (it begins {head!r})")
    try:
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


def _days_due(order: Order, delivered: np.ndarray) -> list[object]:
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

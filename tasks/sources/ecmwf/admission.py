"""From an order's checked pieces to one delivery in the archive."""

import logging
import shutil
from typing import Literal

from tasks.archive.catalogue import Delivery
from tasks.archive.ensembles import cycles_seen
from tasks.archive.intake import intake
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.sources.ecmwf.order_book import OrderBook, arriving_key
from tasks.sources.ecmwf.orders import Order

log = logging.getLogger(__name__)


def source_of(settings: Settings, order: Order) -> Literal["era5", "ecds", "mars"]:
    """The service that an order goes to."""
    if order.kind == "analysis":
        return "era5"
    return "mars" if settings.ensemble_from("mars") else "ecds"


def admit(settings: Settings, store: Objects, book: OrderBook, order: Order) -> None:
    """Join the pieces, so that the archive has a run or a set whole or not at all."""
    names = [piece.name for piece in book.pieces(order)]
    source = source_of(settings, order)
    delivery = Delivery(name=order.name, source=source, kind=order.kind, set_date=order.set_date)
    with intake(store) as arrivals:
        path = arrivals.scratch / "delivery"
        with path.open("wb") as whole:
            for name in names:
                with store.as_file(arriving_key(name)) as piece, piece.open("rb") as part:
                    shutil.copyfileobj(part, whole)
        is_new = arrivals.examine(path, delivery) is not None
    if delivery.preliminary or not is_new:
        book.defer_retry(order)
    book.forget(names)
    known = cycles_seen(d for d in arrivals.catalogue.deliveries if d.source in ("ecds", "mars"))
    for cycle in delivery.cycles:
        if known and cycle not in known:
            log.warning("The %s is from a model cycle new to the archive: %s.", order.title, cycle)

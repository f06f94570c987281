"""One tiny real request for each dataset, which tries the token, the licence and the reply."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from postproc.errors import ServiceError
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.sources.ecmwf.calendars import reforecast_sets
from tasks.sources.ecmwf.faults import Outage
from tasks.sources.ecmwf.orders import Order, forecast_order, reforecast_order
from tasks.sources.ecmwf.queues import open_provider
from tasks.sources.ecmwf.replies import extract_piece
from tasks.sources.source import Undecided

AGE = timedelta(10)
POLL_SECONDS = 2

log = logging.getLogger(__name__)


def trial_orders(settings: Settings, source: str) -> Iterator[Order]:
    """A field or two from each of a service's datasets."""
    day, providers = clock.now().date() - AGE, settings.providers
    if source == "era5":
        yield Order("analysis", "height", (day,))
        return
    start, set_date = settings.schedule.start_by(day), reforecast_sets(day - AGE, day)[-1]
    # One asks for the box and one for the circle, so that both areas are tried.
    for order in (
        forecast_order(providers, "height", start),
        reforecast_order(providers, "wind", set_date),
    ):
        yield replace(order, days=order.days[-1:], leads=(0, 1), members=range(1))


def check_order(settings: Settings, source: str, order: Order, wait: timedelta) -> str:
    """Place an order for `doctor`, and say how it went."""
    log.info("Asking for the %s", order.title)
    try:
        arrived = _try_order(settings, source, order, clock.now() + wait)
    except Outage as fault:
        raise ServiceError(
            f"no answer ({fault})",
            fault.advice or "Check the network and the provider's status page, or try later.",
        ) from None
    except ServiceError as fault:
        raise ServiceError(
            f"the {order.title} failed: {fault}",
            "Try later. If it lasts, compare the request in docs/providers.md with the dataset's "
            "own form.",
        ) from None
    if not arrived:
        raise Undecided(
            f"not refused, but still queued after {wait / timedelta(minutes=1):g} minutes. To see "
            "the reply, give a longer --wait."
        )
    return "the token and the licence are accepted, and the reply is as ordered."


def _try_order(settings: Settings, source: str, order: Order, deadline: datetime) -> bool:
    """Whether the reply came by the deadline. A fault is raised, and no job is left behind."""
    with closing(open_provider(settings, source)) as provider, TemporaryDirectory() as folder:
        job, reply = provider.submit((order,)), Path(folder) / "reply"
        try:
            while not provider.collect(job, reply):
                if clock.now() >= deadline:
                    return False
                clock.sleep(POLL_SECONDS)
        finally:
            provider.cancel(job)
        extract_piece(reply, (order,), order)
        return True

"""Back-fill verification."""

import logging
from collections.abc import Sequence
from datetime import date

from prefect import flow

from flows.steps import step
from tasks import clock
from tasks.bulletin.verifying import ANALYSIS_LAG, verify
from tasks.service import Service
from tasks.site import update_site
from tasks.sources import top_up

log = logging.getLogger(__name__)


@flow(name="verify")
def verify_flow(config: str | None = None, as_of: date | None = None) -> list[date]:
    service = Service.open(config)
    refresh_archive(service)
    return verify_and_draw(service, (as_of or clock.now().date()) - ANALYSIS_LAG)


def refresh_archive(service: Service, starts: Sequence[date] = ()) -> None:
    for fault in step("top up the archive", top_up)(service, starts):
        log.warning("%s", fault)


def verify_and_draw(service: Service, last_day: date, issued: Sequence[date] = ()) -> list[date]:
    verified = step("verify", verify)(service.store, last_day)
    for fault in step("draw the site", update_site)(service, sorted({*issued, *verified})):
        log.warning("%s", fault)
    return verified

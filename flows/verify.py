"""Back-fill verification."""

from collections.abc import Sequence
from datetime import date

from prefect import flow

from flows.runs import name_run, reported, show_scores, warn
from flows.service import Service
from flows.steps import step
from tasks.base import clock
from tasks.bulletin.impacts.verifying import verify_impacts
from tasks.bulletin.verifying import ANALYSIS_LAG, verify
from tasks.site import update_site
from tasks.sources import top_up


@flow(name="verify")
def verify_flow(config: str | None = None, as_of: date | None = None) -> list[date]:
    with reported("verify", config) as service:
        return top_up_and_verify(service, as_of or clock.now().date())


def top_up_and_verify(service: Service, as_of: date) -> list[date]:
    name_run(f"verify as of {as_of}")
    warn("top-up", refresh_archive(service))
    return verify_and_draw(service, as_of - ANALYSIS_LAG)


def refresh_archive(service: Service, starts: Sequence[date] = ()) -> list[str]:
    """Returns what could not be had."""
    return step("top up the archive", top_up)(service.settings, service.store, starts)


def verify_and_draw(service: Service, last_day: date, issued: Sequence[date] = ()) -> list[date]:
    verified: list[date] = []
    try:
        verified = step("verify", verify)(service.store, last_day)
        warn("impacts", step("verify the impacts", verify_impacts)(service.settings, service.store))
    finally:
        # A fault in an old bulletin must not keep a new one off the site.
        warn(
            "site",
            step("draw the site", update_site)(
                service.settings, service.store, sorted({*issued, *verified})
            ),
        )
    if verified:
        show_scores(service)
    return verified

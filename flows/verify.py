"""Back-fill verification."""

from collections.abc import Sequence
from datetime import date

from prefect import flow

from flows.jobs import has_release, report_crash, running_job
from flows.runs import is_deployed, name_run, show_table, warn
from flows.service import Service
from flows.steps import step
from tasks.base import clock
from tasks.bulletin.repair import repair_published
from tasks.operation.status import recent_scores, scores_title
from tasks.site import update_site
from tasks.sources import top_up
from tasks.verification.verify import ANALYSIS_LAG, verify


@flow(name="verify", on_crashed=[report_crash])
def verify_flow(config: str | None = None, as_of: date | None = None) -> list[date]:
    """Top up the archive, and back-fill every verification that has become possible.

    Args:
        config: The settings file.
        as_of: Use only the analyses that had appeared by this day.
    """
    with running_job("verify", config) as service:
        as_of = as_of or clock.now().date()
        name_run(f"verify as of {as_of}")
        if is_deployed() and not has_release(service):
            return []
        warn("top-up", refresh_archive(service))
        mend_published(service)
        return verify_and_draw(service, as_of - ANALYSIS_LAG, recheck=True)


def refresh_archive(service: Service, starts: Sequence[date] = ()) -> list[str]:
    """Top up the archive, and return the faults."""
    return step("top up the archive", top_up)(service.settings, service.store, starts)


def mend_published(service: Service) -> None:
    """Rebuild lost pointers and notices, and warn of any bulletin that is lost for good."""
    warn("store", step("mend what is published", repair_published)(service.store))


def verify_and_draw(
    service: Service, last_day: date, issued: Sequence[date] = (), *, recheck: bool = False
) -> list[date]:
    """Verify, draw what has changed, and return the starts whose verification did.

    Args:
        recheck: Also look for lost verifications. That reads every one, so `issue` does not.
    """
    verified: list[date] = []
    try:
        verified, warnings = step("verify", verify)(
            service.settings, service.store, last_day, recheck=recheck
        )
        warn("impacts", warnings)
    finally:
        # A fault in an old bulletin must not keep a new one off the site.
        warn(
            "site",
            step("draw the site", update_site)(
                service.settings, service.store, sorted({*issued, *verified})
            ),
        )
    if verified:
        show_table(service, "scores", scores_title(service.settings), recent_scores(service.store))
    return verified

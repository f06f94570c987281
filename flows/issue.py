"""The main job: forecast, publish and verify."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

from prefect import flow

from flows import runs
from flows.jobs import has_release, report_crash, running_job, start_if_owed
from flows.preview import preview_bulletin
from flows.publication import (
    fetch_inputs,
    issue_start,
    issue_starts,
    newest_complete_start,
    tell_readers,
)
from flows.runs import child_run, name_run, show_bulletin, show_result
from flows.service import Service
from flows.steps import step
from flows.verify import verify_and_draw
from tasks.archive.reach import newest_start
from tasks.base import clock
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.starts import check_request, named_starts
from tasks.bulletin.summary import summary
from tasks.operation import alerts
from tasks.operation.backlog import gaps
from tasks.sources import read_local_sources
from tasks.verification.verify import ANALYSIS_LAG

# How far this machine's clock may be behind the Prefect server's.
CLOCK_SKEW = timedelta(minutes=5)

log = logging.getLogger(__name__)


@flow(name="issue", on_crashed=[report_crash])
def issue_flow(
    config: str | None = None,
    start: date | None = None,
    through: date | None = None,
    preview: bool = False,
    wait: bool = True,
) -> Bulletin | None:
    """Forecast a start, publish its bulletin, and back-fill verification.

    Args:
        config: The settings file.
        start: The start to issue. Without one, the newest is issued and gaps are filled.
        through: Issue every scheduled start from `start` up to this day.
        preview: Show the headline as an artifact, and publish nothing.
        wait: If false, and the newest start's inputs are late, issue the start before it.
    """
    with running_job("issue", config) as service:
        if runs.is_deployed() and not (start or through or preview):
            return _issue_what_is_due(service)
        check_request(service.settings, service.store, start, through, preview=preview)
        if preview:
            return _preview(service, start)
        return _issue_as_asked(service, start, through, wait=wait)


def _issue_what_is_due(service: Service) -> Bulletin | None:
    """The newest start goes out first. Then come those that downtime left out."""
    scheduled = _scheduled_start(service)
    newest = service.settings.schedule.newest_start(clock.now())
    name_run(f"issue {newest}")
    if not has_release(service):
        return None
    bulletin = issue_starts(service, [newest])
    show_bulletin(service, bulletin)
    verify_and_draw(service, clock.now().date() - ANALYSIS_LAG)
    tell_readers(service)
    if missed := step("find the gaps", gaps)(service.settings, service.store, scheduled):
        _catch_up(service, missed, newest)
    # A new service fetches the rest of its archive once its first bulletin is out.
    start_if_owed(service, "bootstrap")
    return bulletin


def _issue_as_asked(
    service: Service, start: date | None, through: date | None, *, wait: bool
) -> Bulletin:
    settings, store, named = service.settings, service.store, start is not None
    if start is None:
        # The newest start depends on how far the local files reach.
        step("read the local files", read_local_sources)(settings, store)
        start = newest_start(settings, store)
        if not wait:
            start = newest_complete_start(service, start)
    starts = step("choose the starts", named_starts)(settings, store, start, through)
    name_run(f"issue {' to '.join(map(str, sorted({starts[0], starts[-1]})))}")
    bulletin = issue_starts(service, starts, named=named)
    show_bulletin(service, bulletin)
    verify_and_draw(service, starts[-1] - timedelta(service.settings.analysis_delay), starts)
    tell_readers(service)
    return bulletin


def _preview(service: Service, start: date | None) -> Bulletin:
    bulletin = step("forecast", preview_bulletin)(service, start)
    name_run(f"preview {bulletin.start}")
    text = f"This is a preview: nothing was published.\n\n{summary(bulletin)}"
    show_result(service, "preview", f"Preview of {bulletin.start}", text)
    return bulletin


def _catch_up(service: Service, missed: Sequence[date], newest: date) -> None:
    """Give each missed start a run of its own, with one top-up before and one drawing after."""
    log.info("Catching up on %d missed start(s), from %s.", len(missed), missed[0])
    fetch_inputs(service, missed)
    forecaster = Forecaster(service.settings, service.store, missed)
    try:
        for start in missed:
            # The next live bulletin needs this job's only slot.
            if service.settings.schedule.newest_start(clock.now()) != newest:
                break
            child_run("catch up", f"issue {start}", partial(_fill_gap, service, forecaster, start))
    finally:
        verify_and_draw(service, clock.now().date() - ANALYSIS_LAG)


def _fill_gap(service: Service, forecaster: Forecaster, start: date) -> None:
    show_bulletin(service, issue_start(service, forecaster, start))


def _scheduled_start(service: Service) -> date:
    """The start that this run was scheduled for, however late it has begun."""
    schedule, now = service.settings.schedule, clock.now()
    start = schedule.newest_start(min(runs.scheduled_time() or now, now + CLOCK_SKEW))
    alerts.working_on(start)
    clock.sleep(max(0, (schedule.issue_time(start) - now).total_seconds()))
    return start

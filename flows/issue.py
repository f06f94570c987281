"""The main job: forecast, publish and verify."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta

from prefect import flow

from flows.runs import name_run, reported, show_bulletin
from flows.service import Service
from flows.steps import step
from flows.verify import refresh_archive, verify_and_draw
from postproc.cases.delays import ANALYSIS_DELAY
from tasks.archive.reach import newest_start
from tasks.base import clock
from tasks.base.progress import track
from tasks.bulletin.drafting import Draft, Forecaster
from tasks.bulletin.published import read_bulletin
from tasks.bulletin.publishing import point_to, publish
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.starts import named_starts
from tasks.operation import alerts
from tasks.releases.index import read_releases
from tasks.sources import read_local_sources
from tasks.sources.source import Refusal

log = logging.getLogger(__name__)


@flow(name="issue")
def issue_flow(
    config: str | None = None,
    start: date | None = None,
    through: date | None = None,
    preview: bool = False,
) -> Bulletin:
    """Issue the newest start, a given one or a range, and return the last one's bulletin."""
    with reported("issue", config) as service:
        starts = choose_starts(service, start, through)
        span = " to ".join(map(str, sorted({starts[0], starts[-1]})))
        name_run(f"{'preview' if preview else 'issue'} {span}")
        if preview:
            _refresh(service, starts)
            return _forecast(
                Forecaster(service.settings, service.store, starts), starts[-1], preview=True
            ).bulletin
        bulletin = issue_starts(service, starts)
        show_bulletin(service, bulletin)
        verify_and_draw(service, starts[-1] - timedelta(ANALYSIS_DELAY), starts)
        return bulletin


def choose_starts(service: Service, start: date | None, through: date | None) -> list[date]:
    """The named starts, or else the newest, which depends on how far the local files reach."""
    settings, store = service.settings, service.store
    if start is None and through is None:
        read_releases(store).current()
        step("read the local files", read_local_sources)(settings, store)
        start = newest_start(settings, store)
    return step("choose the starts", named_starts)(settings, store, start, through)


def issue_starts(service: Service, starts: Sequence[date]) -> Bulletin:
    """Publish those that are not out yet, and return the last one's bulletin."""
    alerts.working_on(starts[0])
    new = [start for start in starts if read_bulletin(service.store, start) is None]
    for fault in _refresh(service, new):
        # Until the deadline, a person can still save the bulletin.
        if isinstance(fault, Refusal):
            alerts.warn(fault, "refused")
    forecaster = Forecaster(service.settings, service.store, new)
    for start in track(starts, "Issuing"):
        alerts.working_on(start)
        if start not in new:
            log.info("%s is published already, and stays as it is", start)
        elif draft := _draft_when_ready(service, forecaster, start):
            _warn_if_degraded(draft.bulletin)
            _publish(service, start, draft)
        bulletin = point_to(service.store, start)
    return bulletin


def _draft_when_ready(service: Service, forecaster: Forecaster, start: date) -> Draft | None:
    """Wait for late data until the deadline, then go without. None if another run published."""
    schedule = service.settings.schedule
    deadline = schedule.deadline(start)
    draft = _forecast(forecaster, start)
    while draft.awaited and (left := (deadline - clock.now()).total_seconds()) > 0:
        late = " and ".join(draft.awaited)
        log.info("Waiting for %s of %s, until %s UTC", late, start, f"{deadline:%Y-%m-%d %H:%M}")
        clock.sleep(min(left, 60 * schedule.retry_minutes))
        if read_bulletin(service.store, start):
            return None
        _refresh(service, [start])
        draft = _forecast(Forecaster(service.settings, service.store, [start]), start)
    return draft


def _refresh(service: Service, starts: Sequence[date]) -> list[str]:
    # No alert yet: a fault that matters ends in a degraded bulletin, which has its own.
    for fault in (faults := refresh_archive(service, starts)):
        log.warning("%s", fault)
    return faults


def _warn_if_degraded(bulletin: Bulletin) -> None:
    """Sent before publication, so that no death of the run can lose it."""
    alerts.working_on(release=bulletin.provenance.release)
    if bulletin.degraded:
        message = (
            f"The bulletin of {bulletin.start} goes out degraded. {' '.join(bulletin.degraded)}"
        )
        log.info("%s", message)
        alerts.warn(message, "degraded", bulletin.start)


_forecast = step(
    "forecast",
    lambda forecaster, start, preview=False: forecaster.draft(start, preview=preview),
    task_run_name="forecast {start}",
)
_publish = step(
    "publish",
    lambda service, start, draft: publish(service.store, draft.bulletin, draft.members),
    task_run_name="publish {start}",
)

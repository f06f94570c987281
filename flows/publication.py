"""The steps from a start to its published bulletin: fetch, wait, forecast, publish and tell."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta

from flows.runs import warn
from flows.service import Service
from flows.steps import step
from flows.verify import mend_published, refresh_archive
from tasks.base import clock
from tasks.base.progress import track
from tasks.base.redaction import notify_addresses
from tasks.bulletin.drafting import Draft, Forecaster
from tasks.bulletin.published import read_bulletin
from tasks.bulletin.publishing import point_to, publish
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.starts import require_near_data
from tasks.operation import alerts
from tasks.operation.notifications import notify
from tasks.sources.source import Refusal

log = logging.getLogger(__name__)


def issue_starts(service: Service, starts: Sequence[date], *, named: bool = False) -> Bulletin:
    """Publish those that are not out yet, and return the last one's bulletin.

    Args:
        named: A person chose them, so one that lies far past all data is taken for a mistake.
    """
    alerts.working_on(starts[0])
    mend_published(service)
    new = [start for start in starts if read_bulletin(service.store, start) is None]
    fetch_inputs(service, new)
    if named:
        require_near_data(service.settings, service.store, new)
    forecaster = Forecaster(service.settings, service.store, new)
    for start in track(starts, "Issuing"):
        bulletin = issue_start(service, forecaster, start)
    return bulletin


def newest_complete_start(service: Service, start: date) -> date:
    """The newest start up to this one that can be issued without waiting."""
    schedule = service.settings.schedule
    while clock.now() < schedule.deadline(start) and not read_bulletin(service.store, start):
        fetch_inputs(service, [start])
        draft = _forecast(Forecaster(service.settings, service.store, [start]), start)
        if not draft.awaited:
            break
        log.info("The start %s still lacks %s.", start, " and ".join(draft.awaited))
        start = schedule.start_by(start - timedelta(1))
    return start


def fetch_inputs(service: Service, starts: Sequence[date]) -> None:
    """Top up the archive for these starts."""
    for fault in _refresh(service, starts):
        # Until the deadline, a person can still save the bulletin.
        if isinstance(fault, Refusal):
            alerts.warn(fault, "refused")


def issue_start(service: Service, forecaster: Forecaster, start: date) -> Bulletin:
    """Publish a start unless it is out already, and return the bulletin that stands."""
    alerts.working_on(start)
    if read_bulletin(service.store, start):
        log.info("%s is published already, and stays as it is", start)
    elif draft := _draft_when_ready(service, forecaster, start):
        _warn_if_degraded(draft.bulletin)
        _publish(service, start, draft)
    return point_to(service.store, start)


def tell_readers(service: Service) -> None:
    """Send the messages that are due. One that fails is a warning, and `watch` tries it again."""
    if notify_addresses():
        warn("notifications", step("tell readers", notify)(service.settings, service.store))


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
        log.warning("%s", message)
        alerts.warn(message, "degraded", bulletin.start)


def _forecast(forecaster: Forecaster, start: date) -> Draft:
    return _draft(forecaster, start, _update_state(forecaster, start))


_update_state = step(
    "update the regime state",
    lambda forecaster, start: forecaster.regime_state(start),
    task_run_name="update the regime state {start}",
)
_draft = step(
    "forecast",
    lambda forecaster, start, state: forecaster.draft(start, state),
    task_run_name="forecast {start}",
)
_publish = step(
    "publish",
    lambda service, start, draft: publish(service.store, draft.bulletin, draft.members),
    task_run_name="publish {start}",
)

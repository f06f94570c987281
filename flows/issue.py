"""The main job: forecast, publish and verify."""

import logging
from datetime import date, timedelta

from prefect import flow

from flows.steps import step
from flows.verify import refresh_archive, verify_and_draw
from postproc.cases.delays import ANALYSIS_DELAY
from tasks import clock
from tasks.bulletin.drafting import Draft, Forecaster
from tasks.bulletin.published import read_bulletin
from tasks.bulletin.publishing import point_to, publish
from tasks.bulletin.schema import Bulletin
from tasks.progress import track
from tasks.service import Service
from tasks.starts import requested_starts

log = logging.getLogger(__name__)


@flow(name="issue")
def issue_flow(
    config: str | None = None,
    start: date | None = None,
    through: date | None = None,
    preview: bool = False,
) -> Bulletin:
    """Issue the newest start, a given one or a range, and return the last one's bulletin."""
    service = Service.open(config)
    starts = step("choose the starts", requested_starts)(service, start, through)
    new = [s for s in starts if preview or read_bulletin(service.store, s) is None]
    refresh_archive(service, new)
    forecaster = Forecaster(service, new)
    if preview:
        return _draft(forecaster, starts[-1], preview=True).bulletin

    for day in track(starts, "Issuing"):
        if day in new:
            draft = _draft_when_ready(service, forecaster, day)
            step("publish", publish)(service.store, draft.bulletin, draft.members)
        else:
            log.info("%s is published already, and stays as it is", day)
        bulletin = point_to(service.store, day)
    verify_and_draw(service, starts[-1] - timedelta(ANALYSIS_DELAY), starts)
    return bulletin


_draft = step("forecast", lambda forecaster, start, **how: forecaster.draft(start, **how))


def _draft_when_ready(service: Service, forecaster: Forecaster, start: date) -> Draft:
    """Wait for late data until the deadline; after it, go without."""
    schedule = service.settings.schedule
    draft = _draft(forecaster, start)
    while draft.awaited and (left := (schedule.deadline(start) - clock.now()).total_seconds()) > 0:
        late = " and ".join(draft.awaited)
        log.info("Waiting for %s of %s, until %s", late, start, schedule.deadline(start))
        clock.sleep(min(left, 60 * schedule.retry_minutes))
        refresh_archive(service, [start])
        draft = _draft(Forecaster(service, [start]), start)
    return draft

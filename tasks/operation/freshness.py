"""Read what is published as a consumer would, and say what is overdue or broken."""

from datetime import date, timedelta
from typing import TypeVar

import httpx

from postproc.errors import InputError, ServiceError
from postproc.names import WEEKS, week_leads
from postproc.regimes.lowpass import HALF_WIDTH
from tasks.base import clock
from tasks.base.network_faults import connection_fault
from tasks.base.settings import Settings
from tasks.base.store.formats import decode_json
from tasks.base.store.kinds import SITE_FILE
from tasks.base.store.objects import Objects
from tasks.bulletin.parts import SCHEMA_VERSION, Document
from tasks.bulletin.published import INDEX, LATEST, bulletin_key
from tasks.bulletin.schema import Bulletin, BulletinIndex
from tasks.verification.verify import ANALYSIS_LAG

# A degraded bulletin is begun at the deadline, and takes a while.
BULLETIN_GRACE = timedelta(hours=1)
VERIFICATION_GRACE = timedelta(5)
# A gap in the record can leave an older bulletin unverified for good.
WATCHED = timedelta(90)

Kind = TypeVar("Kind", bound=Document)


def problems(settings: Settings, store: Objects) -> dict[str, str]:
    """A message for each thing that readers lack, under a key that stays the same until mended."""
    try:
        latest, index = (
            _fetch(settings, store, LATEST, Bulletin),
            _fetch(settings, store, INDEX, BulletinIndex),
        )
        _fetch(settings, store, bulletin_key(latest.start), Bulletin)
    except (InputError, ServiceError) as error:
        return {"unreadable": str(error)}
    schedule, now = settings.schedule, clock.now()
    found = {}
    owed = schedule.newest_start(now - timedelta(hours=schedule.wait_hours) - BULLETIN_GRACE)
    if latest.start < owed:
        found[f"stale {latest.start}"] = (
            f"The latest bulletin is from {latest.start}, and that of {owed} was due by "
            f"{schedule.deadline(owed):%Y-%m-%d %H:%M} UTC. Look at the last run of `issue`."
        )
    if late := _unverified(index, now.date()):
        found["unverified"] = (
            f"Verification is overdue for {len(late)} bulletin(s), from {min(late)}. Look at the "
            "last run of `verify`, and at whether the analysis still arrives."
        )
    return found


def _unverified(index: BulletinIndex, today: date) -> set[date]:
    seen = today - ANALYSIS_LAG - VERIFICATION_GRACE - timedelta(HALF_WIDTH)
    return {
        listing.start
        for listing in index.bulletins
        for week in set(WEEKS) - set(listing.verified_weeks)
        if listing.start >= today - WATCHED
        and listing.start + timedelta(week_leads(week)[-1]) <= seen
    }


def _fetch(settings: Settings, store: Objects, key: str, kind: type[Kind]) -> Kind:
    if (public_url := settings.operation.public_url) is None:
        if (content := store.read(key)) is None:
            raise ServiceError(f"{store.location(key)} is missing", "Run `regimecast issue`.")
        return decode_json(kind, content, key, "schema_version", SCHEMA_VERSION)
    url = f"{public_url}/{key.removeprefix(SITE_FILE.folder())}"
    remedy = "Check `operation.public_url`, the bucket policy and the web server."
    try:
        reply = httpx.get(url, timeout=30, follow_redirects=True)
    except httpx.HTTPError as error:
        fault = connection_fault(url, error)
        cause = f"Readers cannot reach {url} ({fault.cause})"
        raise ServiceError(cause, fault.remedy or remedy) from None
    if not reply.is_success:
        raise ServiceError(f"Readers get status {reply.status_code} for {url}", remedy)
    try:
        return decode_json(kind, reply.content, key, "schema_version", SCHEMA_VERSION)
    except InputError:
        raise ServiceError(f"Readers get something other than {key} at {url}", remedy) from None

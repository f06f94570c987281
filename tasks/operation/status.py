"""The service at a glance. `regimecast status` and Prefect's artifacts show the same tables."""

from contextlib import suppress
from datetime import timedelta
from statistics import fmean

from postproc.names import MAIN_WEEK
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.model_forecasts import NewestMethodNames
from tasks.bulletin.published import (
    read_index,
    read_verification,
    read_withdrawal,
    require_bulletin,
)
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.summary import summary
from tasks.bulletin.views.weeks import Weeks
from tasks.releases.index import ReleaseEntry, read_releases

Rows = list[dict[str, str]]
# Half a year of bulletins.
SCORED = 52
# A release is normally replaced every month.
OLD_RELEASE = timedelta(days=366)


def overview(settings: Settings, store: Objects) -> dict[str, str]:
    """The store, the release, the latest bulletin and the next, by label."""
    schedule = settings.schedule
    coming = schedule.next_start(schedule.newest_start(clock.now()))
    listings, promoted = (
        read_index(store).bulletins,
        read_releases(store).promoted(),
    )
    latest = "none"
    for listing in listings[:1]:
        marks = [listing.kind, listing.degraded and "degraded", listing.withdrawn and "withdrawn"]
        latest = f"{listing.start} ({', '.join(mark for mark in marks if mark)})"
    return {
        "Store": store.location(""),
        "Release": _with_age(promoted[-1]) if promoted else "none",
        "Bulletins": str(len(listings)),
        "Latest": latest,
        "Next": f"{coming}, due {schedule.issue_time(coming):%a %Y-%m-%d %H:%M} UTC",
    }


def _with_age(release: ReleaseEntry) -> str:
    if clock.now().date() - release.cut_off <= OLD_RELEASE:
        return release.id
    return f"{release.id} (old: it has seen nothing of the last year. Run `regimecast train`)"


def headline(store: Objects, bulletin: Bulletin) -> str:
    """A published bulletin's summary as Markdown, below its notice if it is withdrawn."""
    if notice := read_withdrawal(store, bulletin.start):
        warning = f"The bulletin of {bulletin.start} is withdrawn. Do not use it."
        return f"{warning}\n\nReason: {notice.reason}\n\n{summary(bulletin)}"
    return summary(bulletin)


def input_freshness(bulletin: Bulletin) -> Rows:
    """A row for each of a bulletin's inputs, with its last day and its age."""
    return [
        {
            "input": name,
            "last day": str(day or "missing"),
            "days before the start": str((bulletin.start - day).days) if day else "",
        }
        for name, day in bulletin.provenance.inputs.items()
    ]


def recent_scores(store: Objects) -> Rows:
    """Each method's error in `share_active`, beside climatology's on the same starts."""
    listings = [b for b in read_index(store).bulletins if MAIN_WEEK in b.verified_weeks][:SCORED]
    names, scores = NewestMethodNames(), []
    for listing in listings:
        # A damaged start is left out. `verify` and `doctor` name it.
        with suppress(Damaged):
            newest = names.of(require_bulletin(store, listing.start))
            if outcome := Weeks().entries(read_verification(store, listing.start)).get(MAIN_WEEK):
                scores.append({newest.get(name, name): s for name, s in outcome.scores.items()})
    rows = []
    for method in sorted({method for week in scores for method in week}):
        scored = [week for week in scores if method in week]
        error, reference = (
            fmean(w[name]["share_active"] for w in scored) for name in (method, "climatology")
        )
        rows.append(
            {
                "method": method,
                "bulletins": str(len(scored)),
                "squared error": f"{error:.4f}",
                "climatology's": f"{reference:.4f}",
            }
        )
    return rows


def scores_title(settings: Settings) -> str:
    """The heading of `recent_scores`, which says if the data are simulated."""
    label = ", on SIMULATED data" if settings.simulated else ""
    return f"Week-{MAIN_WEEK} share of active days, in up to {SCORED} recent bulletins{label}"

"""The messages that readers are due. They follow from what is published, so none is lost."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from tasks.base import clock
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.published import read_bulletin, read_index, read_withdrawal, require_bulletin
from tasks.bulletin.schema import Bulletin, Listing
from tasks.site.drawing import page_key

# For this long a withdrawal is still news to an address that it has not reached.
WITHDRAWAL_IS_NEWS = timedelta(7)


@dataclass(frozen=True)
class Notification:
    """One notification, with an id that stays the same across runs."""

    id: str  # the same for as long as the message is due
    title: str
    body: str
    is_warning: bool


def messages_due(settings: Settings, store: Objects) -> list[Notification]:
    """Recent withdrawals, then the newest bulletin if it is news. Replays are never news."""
    schedule = settings.schedule

    def replaced_at(listing: Listing) -> datetime:
        return schedule.issue_time(schedule.next_start(listing.start))

    # A simulated bulletin's `kind` does not say whether it was issued in its time.
    live = [b for b in read_index(store).bulletins if b.issued_at < replaced_at(b)]
    messages = [_withdrawal(settings, store, listing) for listing in live if listing.withdrawn]
    if live and not live[0].withdrawn and clock.now() < replaced_at(live[0]):
        newest = require_bulletin(store, live[0].start)
        standing = (read_bulletin(store, b.start) for b in live[1:2] if not b.withdrawn)
        messages.append(_bulletin(settings, newest, next(standing, None)))
    return [message for message in messages if message]


def _bulletin(
    settings: Settings, bulletin: Bulletin, previous: Bulletin | None
) -> Notification | None:
    outlook, week = bulletin.outlook, bulletin.week()
    has_changed = previous is None or previous.outlook.title != outlook.title
    if not (has_changed or bulletin.degraded or settings.operation.notify_every_bulletin):
        return None
    lines = [
        f"The bulletin of {bulletin.start}, for {week.first_day} to {week.last_day}:",
        " ".join(
            filter(None, [f"{outlook.title}.", outlook.detail, outlook.meaning, outlook.trust])
        ),
    ]
    if previous and has_changed:
        lines.append(f"The headline of {previous.start} was: {previous.outlook.title}.")
    lines += [f"Degraded: {reason}" for reason in bulletin.degraded]
    subject = f"{bulletin.start}{' (degraded)' * bool(bulletin.degraded)}: {outlook.title}"
    return Notification(
        f"{bulletin.start}-bulletin",
        _title(settings, subject),
        _body(settings, bulletin.start, lines),
        is_warning=bool(bulletin.degraded),
    )


def _withdrawal(settings: Settings, store: Objects, listing: Listing) -> Notification | None:
    notice = read_withdrawal(store, listing.start)
    if notice is None or clock.now() - notice.withdrawn_at > WITHDRAWAL_IS_NEWS:
        return None
    lines = [f"The bulletin of {notice.start} is withdrawn. Do not use it.", notice.reason]
    return Notification(
        f"{notice.start}-withdrawal",
        _title(settings, f"{notice.start}: withdrawn"),
        _body(settings, notice.start, lines),
        is_warning=True,
    )


def _title(settings: Settings, subject: str) -> str:
    return f"{settings.site.title}{' (SIMULATED data)' * settings.simulated}, {subject}"


def _body(settings: Settings, start: date, lines: list[str]) -> str:
    # `operation.public_url` may be an address that only the service can reach.
    if site := settings.site.url:
        lines = [*lines, f"{site}{page_key(start).removeprefix('public')}"]
    return "\n".join(["These are SIMULATED data."] * settings.simulated + lines)

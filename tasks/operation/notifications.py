"""Send each message once to each Apprise address in REGIMECAST_NOTIFY."""

import hashlib
import logging
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from postproc.errors import InputError, ServiceError
from tasks.base import clock
from tasks.base.network_faults import untrusted_certificate
from tasks.base.redaction import NOTIFY, notify_addresses
from tasks.base.settings import Settings
from tasks.base.store.formats import Record, edit_record, read_record
from tasks.base.store.kinds import RECEIPTS
from tasks.base.store.objects import Objects
from tasks.operation.messages import Notification, messages_due

if TYPE_CHECKING:
    from apprise import Apprise

# A run that has claimed a message and not reported back by then has died, so another sends it.
TIME_TO_SEND = timedelta(minutes=10)

log = logging.getLogger(__name__)
# Its log can quote any part of an address, so only `_send_once` reads it, for a failure's cause.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)


class _Untrusted(ServiceError):
    """An address has a certificate that this machine does not trust."""


class Receipts(Record):
    """Where one message has gone. Addresses are secret, so they are known by a short digest."""

    sent: list[str] = []
    claimed_at: dict[str, datetime] = {}


def notify(settings: Settings, store: Objects) -> list[str]:
    """Send what is due and has not been sent. Returns the faults; what failed stays due."""
    if not (addresses := notify_addresses()):
        return []
    faults = []
    for message in messages_due(settings, store):
        for number, address in enumerate(addresses, start=1):
            try:
                arrivals = [
                    _send_once(store, message, digest, recipient, number)
                    for digest, recipient in _recipients(address, number).items()
                ]
                if not all(arrivals):
                    faults.append(
                        f'Address {number} of {NOTIFY} did not take "{message.title}". It is '
                        "tried again each hour. `apprise -vv -b test ADDRESS` shows the cause."
                    )
            except (InputError, _Untrusted) as fault:
                faults.append(str(fault))
    return faults


def check_addresses() -> str:
    """Raise unless Apprise understands every address. Nothing is sent."""
    for number, address in enumerate(addresses := notify_addresses(), start=1):
        _recipients(address, number)
    return f"Apprise understands the {len(addresses)} address(es) in {NOTIFY}."


def _send_once(
    store: Objects, message: Notification, digest: str, recipient: "Apprise", number: int
) -> bool:
    """False means that this run tried and failed."""
    key = RECEIPTS.key(message=message.id)
    if digest in read_record(store, key, Receipts).sent:
        return True
    if not _claim(store, key, digest):
        return True
    kind = "warning" if message.is_warning else "info"
    said: list[str] = []
    arrived = bool(
        recipient.notify(
            message.body,
            message.title,
            kind,
            body_format="text",
            log_callback=lambda entry, _: said.append(entry.message),
            log_level=logging.DEBUG,
        )
    )

    def settle(receipts: Receipts) -> None:
        receipts.claimed_at.pop(digest, None)
        if arrived:
            receipts.sent.append(digest)

    edit_record(store, key, Receipts, settle)
    if arrived:
        log.info('Sent "%s" to address %d of %s.', message.title, number, NOTIFY)
    elif fault := untrusted_certificate("\n".join(said)):
        raise _Untrusted(f"Address {number} of {NOTIFY} was not told: {fault.cause}", fault.remedy)
    return arrived


def _claim(store: Objects, key: str, digest: str) -> bool:
    """Of the runs that race to send a message to an address, one is told True."""
    now, is_ours = clock.now(), False

    def claim(receipts: Receipts) -> None:
        nonlocal is_ours
        earlier = receipts.claimed_at.get(digest)
        is_ours = digest not in receipts.sent and (not earlier or now - earlier > TIME_TO_SEND)
        if is_ours:
            receipts.claimed_at[digest] = now

    edit_record(store, key, Receipts, claim)
    return is_ours


def _recipients(address: str, number: int) -> dict[str, "Apprise"]:
    """Each mailbox or channel of an address, by its digest.

    Apprise reports a failure if one of several fails, and sending again would repeat the rest.
    """
    # It loads over a hundred plugins, which most runs do not need.
    from apprise import Apprise

    if not (services := Apprise()).add(address):
        raise InputError(
            f"Address {number} of {NOTIFY} is not one that Apprise understands",
            "Write it like mailtos://user:password@example.org or jsons://example.org/hook, and "
            "put a space between addresses.",
        )
    # A service's own address lists its targets in one way, however the operator wrote them.
    service = services[0]
    parts = type(service).parse_url(service.url()) or {}
    singles = {
        _digest(f"{address} {target}"): Apprise.instantiate(parts | {"targets": [target]})
        for target in parts.get("targets") or ()
    }
    if len(singles) == len(service) > 1 and all(one and len(one) == 1 for one in singles.values()):
        return {digest: Apprise(single) for digest, single in singles.items()}
    return {_digest(address): services}


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:8]

"""Withdraw a bulletin. It stays as it was published, with a notice beside it."""

from datetime import date

from postproc.errors import InputError
from tasks.base import clock
from tasks.base.store.kinds import WITHDRAWAL
from tasks.base.store.objects import Objects
from tasks.bulletin.published import Withdrawal, bulletin_key, read_withdrawal
from tasks.bulletin.publishing import point_to

LONGEST_REASON = 500


def withdraw(store: Objects, start: date, reason: str) -> None:
    """Withdrawing again corrects the reason, and keeps the time of the withdrawal."""
    reason = " ".join(reason.split())
    if not (0 < len(reason) <= LONGEST_REASON and reason.isprintable()):
        raise InputError(
            f"--reason must tell readers why, in 1 to {LONGEST_REASON} printable characters."
        )
    if store.read(bulletin_key(start)) is None:
        raise InputError(f"--start: no bulletin of {start} is published", "Check the day.")
    now = clock.now().replace(microsecond=0)
    notice = read_withdrawal(store, start)
    if notice is None:
        notice = Withdrawal(start=start, withdrawn_at=now, reason=reason)
    elif notice.reason != reason:
        notice.reason, notice.corrected_at = reason, now
    store.write(WITHDRAWAL.key(start=start), notice.encode())
    point_to(store, start)

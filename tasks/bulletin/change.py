"""What changed since the bulletin before, for the same valid days.

An earlier start's weeks cover other days. Its departures from climatology are therefore weighted by
the days that each of its weeks shares with the new week 3: for a start three days earlier, 4/7 of
its week 3 and 3/7 of its week 4.

The comparison is with the newest bulletin of the seven days before that is not withdrawn and has
the same index definition.
"""

from contextlib import suppress
from datetime import date, timedelta

from postproc.names import HEADLINE
from tasks.base.store.objects import Damaged, Objects
from tasks.bulletin.parts import DECIMALS
from tasks.bulletin.published import read_bulletin, read_index
from tasks.bulletin.schema import Bulletin, Change, Week
from tasks.bulletin.wording import departures

# The weeks 3 and 4 of a start older than this no longer cover the new week 3.
REACH = timedelta(7)


def bulletin_before(store: Objects, start: date, definition: str) -> Bulletin | None:
    """The newest earlier bulletin that is recent, not withdrawn and about the same index."""
    for listing in read_index(store).bulletins:
        comparable = listing.withdrawn is None and listing.index_definition == definition
        if comparable and start - REACH <= listing.start < start:
            # An old bulletin's damage must not stop a new one.
            with suppress(Damaged):
                return read_bulletin(store, listing.start)
    return None


def change_since(earlier: Bulletin, week: Week) -> Change:
    """How this week differs from the earlier bulletin's weeks, weighted by the days they share."""
    shared = {w.week: 7 - abs((w.first_day - week.first_day).days) for w in earlier.weeks}
    shared = {number: days for number, days in shared.items() if days > 0}
    earlier_departures = {number: departures(earlier.week(number)) for number in shared}
    forecast, climatology = (week.methods[name].share_active for name in (HEADLINE, "climatology"))
    # Departures are compared, so that a new release's climatology does not pass for news.
    before = {
        regime: min(
            1, max(0, share + sum(earlier_departures[n][regime] * shared[n] / 7 for n in shared))
        )
        for regime, share in climatology.items()
    }
    return Change(
        since=earlier.start,
        shared_days=shared,
        share_active={regime: round(share, DECIMALS) for regime, share in before.items()},
        difference={
            regime: round(forecast[regime] - before[regime], DECIMALS) for regime in before
        },
    )

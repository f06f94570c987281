"""What to do about each of a provider's faults: wait, ask for less, ask again or give up.

- 5xx or no answer: Growing pauses for `outage_minutes`, or four tries if it has not answered once.
  Jobs keep their place, and the other provider carries on.
- 429: Waits as long as `Retry-After` says, within `outage_minutes`. The job keeps its place.
- The queue is full: Waits for 1 to 15 minutes at a time, up to `job_hours`, and uses up no try. It
  keeps fewer jobs queued, and one more after each that finishes.
- A job queued past `job_hours`: Cancelled and reported. The next run orders it afresh.
- Cost limits exceeded: Split in halves until it fits: by sets, years, months, days, then leads.
- A combined request fails in any other way: Asked for again one set at a time, then with the
  control apart. Sets that came whole are kept.
- An invalid request: Reported. It counts as absent data only if the store's `constraints` know the
  fields and lack the date.
- Licence not accepted, or token refused: Stops with exit status 2 and the link. A bulletin that is
  due goes out degraded instead.
- A start or set not yet published, or under embargo: Asked for again at the next try. If it is over
  three days old, it is reported, and a set is left for a week.
- Fewer days, members or steps than asked: Discarded and ordered again, three tries in all. Only
  ERA5's last 60 days may end early, and extra members are kept.
- Another date, set or hour than asked: The same.
- A failed job, or expired results: The same.
- A download cut short, or taking over an hour for each 100 MB: Downloaded again from the same job,
  three tries in all.
- A kill, or a submission whose answer is lost: The job is found again by its id or its request.
- Two runs want the same fields: One claims the job, and both wait for it. A claim lapses when its
  process ends, or after 10 minutes of silence.
- Ten orders lost in a row: No more are placed with that provider in this run.
- An index file refused, cut short or replaced by another index: Reported. The last good version
  serves while it is fresh.
- An index that has stopped: Reported, and bulletins do without it and say so, once it is late by
  over 3 days (daily), 13 (weekly) or 61 (monthly).
"""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tasks.sources.ecmwf import faults
from tasks.sources.ecmwf.open_orders import Attempt, OpenOrders
from tasks.sources.ecmwf.orders import Order, request_name
from tasks.sources.source import Refusal

TRIES = 3

log = logging.getLogger(__name__)


class Recovery:
    def __init__(self, orders: OpenOrders) -> None:
        self._orders = orders
        self._tries: Counter[Order] = Counter()

    @contextmanager
    def handling(self, attempt: Attempt) -> Iterator[None]:
        """Deal with any provider's fault that the block raises."""
        orders, queue, title = self._orders, attempt.queue, attempt.queue.provider.title
        try:
            yield
        except faults.Outage as outage:
            if not queue.wait_out(outage):
                advice = outage.advice or "Queued jobs keep their place; try later."
                orders.abandon(queue, f"{title} is not answering ({outage}). {advice}")
            return
        except faults.Refused as refusal:
            orders.abandon(queue)
            orders.shortfall.refusals.append(Refusal(refusal))
            if attempt.job_id is None:
                orders.cancel(attempt)
        except faults.QueueFull as fault:
            orders.cancel(attempt)
            queued = sum(a.queue is queue for a in orders.attempts() if orders.is_queued(a))
            if not queue.wait_for_room(queued):
                advice = f"Cancel old jobs of this account on {title}'s website, or try later."
                orders.abandon(queue, f"The queue at {title} stays full ({fault}). {advice}")
        except (faults.JobGone, faults.CutShort) as fault:
            self._try_again(attempt, fault)
        except (faults.Absent, faults.InvalidRequest, faults.TooLarge, faults.JobFailed) as fault:
            orders.cancel(attempt)
            if self._split(attempt, fault):
                log.info("Asking for the %s in parts: %s", request_name(attempt.request), fault)
                orders.has_progressed = True
            elif isinstance(fault, faults.Absent):
                orders.close_as_absent(attempt.orders[attempt.request[0]], fault)
            elif isinstance(fault, faults.JobFailed):
                self._try_again(attempt, fault)
            else:
                orders.close_as_failed(attempt.orders.values(), str(fault))
        queue.note_answer()

    def _split(self, attempt: Attempt, fault: Exception) -> bool:
        """Arrange to ask for less at once. False means that this could not help."""
        piece, sets = attempt.request[0], len(attempt.request)
        if sets > 1 and isinstance(fault, faults.TooLarge):
            attempt.queue.sets_in_a_request = min(attempt.queue.sets_in_a_request, sets // 2)
        elif sets > 1:
            self._orders.ask_alone.update(attempt.request)
        elif isinstance(fault, faults.TooLarge) and piece.halves():
            self._orders.book.note_too_large(piece)
        elif not isinstance(fault, faults.Absent) and len(piece.member_parts()) > 1:
            self._orders.book.note_members_apart(piece)
        else:
            return False
        return True

    def _try_again(self, attempt: Attempt, fault: Exception) -> None:
        self._tries.update(attempt.request)
        if max(self._tries[piece] for piece in attempt.request) >= TRIES:
            # A lost job or a broken transfer does not show that the provider's copy is faulty.
            in_transit = isinstance(fault, faults.JobGone | faults.CutShort)
            self._orders.close_as_failed(attempt.orders.values(), str(fault), defer=not in_transit)
            return
        if isinstance(fault, faults.JobGone):
            self._orders.cancel(attempt)
        log.info("Asking again for the %s: %s", request_name(attempt.request), fault)

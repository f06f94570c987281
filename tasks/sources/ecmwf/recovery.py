"""What to do about each of a provider's faults: wait, ask for less, ask again or give up."""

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

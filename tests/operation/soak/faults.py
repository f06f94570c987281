"""What goes wrong in the soak, and when. Faults enter at the provider's and the store's edges."""

import itertools
import math
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from unittest.mock import patch

import boto3
from botocore.exceptions import EndpointConnectionError

from tasks.base import clock
from tasks.sources.simulated.source import _Provider
from tests.operation.world import HOUR, issue_time

# Each kind's share of the cycles, and the range of its length in hours.
KINDS = {
    "late ensemble": (0.08, (1, 11)),
    "ensemble after the deadline": (0.04, (14, 40)),
    "broken ensemble": (0.05, (1, 5)),
    "short store outage": (0.04, (1, 3)),
    "long store outage": (0.015, (20, 40)),
    "host down": (0.015, (110, 160)),
}
# The first is the one that is upgraded.
MODELS = ("simulated", "shorter")
NEW_CYCLE = "simulated upgrade"


@dataclass
class Fault:
    kind: str
    start: date
    until: datetime
    # A store outage begins within the cycle, after this many requests.
    requests: int
    model: str | None  # the one ensemble that fails

    def __str__(self):
        return f"{self.kind} ({self.model})" if self.model else self.kind

    def holds(self, moment):
        return issue_time(self.start) <= moment < self.until


class Plan:
    def __init__(self, starts, chance):
        self.faults = []
        self.upgrade = issue_time(starts[len(starts) // 2])
        # The first start is sound, so that there is a bulletin to go stale.
        free = set(range(1, len(starts)))
        models = itertools.cycle(MODELS)
        for kind, (share, hours) in reversed(KINDS.items()):
            span = 2 if kind == "host down" else 1
            # Even a short soak has each model miss a deadline.
            least = len(MODELS) if "deadline" in kind else 1
            for _ in range(max(least, math.ceil(share * len(starts)))):
                room = [n for n in free if {*range(n, n + span)} <= free]
                first = chance.choice(sorted(room))
                free -= {*range(first, first + span)}
                until = issue_time(starts[first]) + chance.uniform(*hours) * HOUR
                model = next(models) if "ensemble" in kind else None
                self.faults.append(Fault(kind, starts[first], until, chance.randrange(40), model))
        self.sound = [starts[n] for n in sorted({0, *free})]

    def now(self, *words):
        """The fault that holds now, if its kind has one of these words."""
        holding = (fault for fault in self.faults if fault.holds(clock.now()))
        return next((f for f in holding if any(word in f.kind for word in words)), None)

    @contextmanager
    def injected(self):
        offers, session = _Provider.offers, boto3.Session()
        session.events.register("before-send.s3", self._cut_off)
        with (
            patch.object(_Provider, "offers", lambda provider: self._spoiled(offers(provider))),
            patch.object(boto3, "Session", lambda: session),
        ):
            yield

    def _cut_off(self, request, **_):
        if fault := self.now("store"):
            fault.requests -= 1
            if fault.requests < 0:
                raise EndpointConnectionError(endpoint_url=request.url)

    def _spoiled(self, offers):
        fault = self.now("ensemble")
        for delivery, write in offers:
            day = delivery.name[-10:]
            is_upgraded = delivery.model == MODELS[0] and clock.now() >= self.upgrade
            if is_upgraded and (
                delivery.kind == "reforecast"
                or (
                    delivery.kind == "forecast"
                    and issue_time(date.fromisoformat(day)) >= self.upgrade
                )
            ):
                # A new cycle comes with reforecasts of its own.
                delivery.cycle, delivery.name = NEW_CYCLE, f"{delivery.name} again"
            is_hit = fault and (delivery.model, day) == (fault.model, str(fault.start))
            if not (is_hit and delivery.kind == "forecast"):
                yield delivery, write
            elif fault.kind == "broken ensemble":
                yield delivery, lambda path, write=write: _cut_short(path, write)


def _cut_short(path, write):
    write(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

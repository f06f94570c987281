"""Plays Prefect's part for simulated months: it starts each job when it is due, and kills some."""

import gc
import heapq
import os
import signal
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import psutil

from flows.deployments import FLOWS
from postproc.errors import InputError, ServiceError
from tests.operation.world import HOUR, issue_time

JOBS = {flow.name: flow.fn for flow in FLOWS}
# Long enough for the last bulletin's last week to be verified.
AFTERWARDS = timedelta(45)


class Year:
    def __init__(self, config, starts, plan, clock, run, audit, chance, kills):
        self.config, self.starts, self.plan, self.clock = str(config), starts, plan, clock
        self.run, self.audit, self.chance = run, audit, chance
        self.kill_at = Counter(chance.choices(plan.sound[1:], k=kills))
        self.kills_owed, self.kills = 0, 0
        self.runs, self.failures, self.megabytes, self.seconds = Counter(), Counter(), [], 1.0
        self.queue = sorted(self._timetable())

    def _timetable(self):
        """Thinner than the service's: `verify` weekly, and `watch` daily while all is well."""
        first, last = issue_time(self.starts[0]), issue_time(self.starts[-1])
        yield from ((issue_time(start), "issue") for start in self.starts)
        for day in (first + timedelta(n) for n in range((last - first).days + 3)):
            yield day + 13.5 * HOUR, "watch"
            if day.weekday() == 0:
                yield day + 15 * HOUR, "verify"
            if day.day == 1:
                yield day + 16 * HOUR, "train"

    def play(self):
        while self.queue:
            scheduled, job = heapq.heappop(self.queue)
            self.clock.moment = max(self.clock.moment, scheduled)
            while down := self.plan.now("host"):
                self.clock.moment = down.until
            if job == "issue":
                self.kills_owed += self.kill_at.pop(scheduled.date() - timedelta(2), 0)
            self._attend(job, scheduled)
        self.clock.moment += AFTERWARDS
        self._attend("verify", self.clock.moment)

    def _attend(self, job, scheduled):
        self.run.scheduled_start_time, self.run.asked[:] = scheduled, []
        self.runs[job] += 1
        if job == "issue" and self.kills_owed and not self.plan.now(""):
            completed = self._run_to_be_killed()
        else:
            completed = self._run(job)
        if not completed and job in ("issue", "watch"):
            # The real service has this round every hour.
            self._add(self.clock.moment + HOUR, "watch", unless_within=HOUR)
        for asked in self.run.asked:
            self._add(self.clock.moment, asked, unless_within=timedelta(0))
        if not self.plan.now("store"):
            self.audit.after(job, completed)

    def _add(self, moment, job, unless_within):
        soon = self.clock.moment + unless_within
        if not any(other == job and due <= soon for due, other in self.queue):
            heapq.heappush(self.queue, (moment, job))

    def _run(self, job):
        began, sound = time.monotonic(), not self.plan.now("")
        try:
            JOBS[job](self.config)
        except (InputError, ServiceError):
            self.failures[job] += 1
            return False
        if job == "issue" and sound:
            self.seconds = time.monotonic() - began
        # The first training loads code that stays loaded, which is no leak.
        if job == "verify" and self.runs["train"]:
            gc.collect()
            self.megabytes.append(round(psutil.Process().memory_info().rss / 1e6))
        return True

    def _run_to_be_killed(self):
        """In a copy of this process, until a random moment within a usual cycle's length."""
        began = time.monotonic()
        if not (child := os.fork()):
            with suppress(BaseException):
                JOBS["issue"](self.config)
                os._exit(0)
            os._exit(1)
        deadline = began + self.chance.uniform(0, self.seconds)
        while not (ended := os.waitpid(child, os.WNOHANG))[0] and time.monotonic() < deadline:
            time.sleep(0.002)
        if not ended[0]:
            os.kill(child, signal.SIGKILL)
            ended = os.waitpid(child, 0)
        if not os.WIFSIGNALED(ended[1]):
            assert ended[1] == 0, "A run failed with no fault to explain it"
            # It was over before its moment came, so the kill passes to the next run.
            self.seconds = time.monotonic() - began
            return True
        self.kills_owed, self.kills = self.kills_owed - 1, self.kills + 1
        self.audit.killed()
        return False

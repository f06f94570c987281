"""Fetch many fields at once, hand them over in order, and say how it is going."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from tasks.sources.buckets.client import Client

Result = TypeVar("Result")
REPORT_SECONDS = 5.0
# Jobs begun ahead of the one awaited, for each connection. An interruption loses these.
JOBS_AHEAD = 2

log = logging.getLogger(__name__)


def in_parallel(
    title: str, client: Client, jobs: Iterable[Callable[[], Result]], count: int, connections: int
) -> Generator[Result, None, None]:
    """The results of `count` jobs, in order. Close it to abandon those not yet begun."""
    progress = _Progress(title, client, count)
    waiting = iter(jobs)
    pool = ThreadPoolExecutor(connections, thread_name_prefix="fetch")
    try:
        begun: deque[Future[Result]] = deque(
            map(pool.submit, islice(waiting, JOBS_AHEAD * connections))
        )
        while begun:
            result = begun.popleft().result()
            begun.extend(map(pool.submit, islice(waiting, 1)))
            progress.advance()
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


class _Progress:
    def __init__(self, title: str, client: Client, count: int) -> None:
        self._title, self._client, self._count = title, client, count
        self._done, self._bytes_before = 0, client.bytes_received
        self._began = self._reported = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        if self._done < self._count and now - self._reported < REPORT_SECONDS:
            return
        self._reported, seconds = now, max(now - self._began, 1e-3)
        megabytes = (self._client.bytes_received - self._bytes_before) / 1e6
        left = seconds * (self._count - self._done) / self._done
        log.info(
            "%s: %s of %s fields, %s MB at %.1f MB/s, %s",
            self._title,
            f"{self._done:,}",
            f"{self._count:,}",
            f"{megabytes:,.1f}",
            megabytes / seconds,
            f"{_duration(left)} left" if left else f"done in {_duration(seconds)}",
        )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"

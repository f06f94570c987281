"""Progress as log lines, which read the same in a terminal, a file and the Prefect UI."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
QUIET_SECONDS = 2.0

log = logging.getLogger(__name__)


def track(
    items: Sequence[Item], doing: str, name: Callable[[Item], object] = str
) -> Iterator[Item]:
    """Yield the items, saying which is next whenever the work has been silent for a while."""
    logged_at = -QUIET_SECONDS
    for number, item in enumerate(items, start=1):
        if time.monotonic() - logged_at >= QUIET_SECONDS:
            log.info("%s %s (%d of %d)", doing, name(item), number, len(items))
            logged_at = time.monotonic()
        yield item

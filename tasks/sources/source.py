"""The shape that every source has. Queues, byte ranges and local files stay below it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import ClassVar

from tasks.base.settings import Settings
from tasks.base.store.objects import Objects

# Data newer than this are fetched by each cycle's top-up, so a bootstrap is complete without them.
RECENT = timedelta(14)

# One of `doctor`'s checks. It returns what it found, or raises an error that gives the remedy.
Check = Callable[[], str]


class Undecided(Exception):
    """A check found nothing wrong, but could not finish."""


class Refusal(str):
    """A fault that only a person can mend, by renewing a token or accepting a licence."""


@dataclass(frozen=True)
class Download:
    """One line of a bootstrap's plan."""

    title: str
    requests: int
    size: int  # bytes
    note: str = ""


class Source(ABC):
    """A provider of analyses, ensembles, drivers or patterns.

    A source reads the archive to see what is lacking, so any call may be killed and repeated.
    Methods that fetch return their faults as sentences, so that the other sources can carry on.
    """

    # It needs no network, so even training and replays bring it up to date first.
    is_local: ClassVar[bool] = False
    # Its requests may wait for hours, so a bootstrap turns to it last.
    has_queue: ClassVar[bool] = False
    # Releases learn from it, so one is trained once all such sources are filled.
    is_trained_on: ClassVar[bool] = True

    def __init__(self, settings: Settings, store: Objects) -> None:
        self.settings, self.store = settings, store

    @classmethod
    @abstractmethod
    def is_used(cls, settings: Settings) -> bool:
        """Whether the settings ask for anything that this source delivers."""

    @classmethod
    def require_tokens(cls, settings: Settings) -> None:
        """Raise if a token is needed and missing. Nothing is contacted."""
        return

    def plan(self, *, quick: bool) -> list[Download]:
        """What `fill` would download now. Nothing is contacted."""
        return []

    @abstractmethod
    def fill(self, *, quick: bool) -> list[str]:
        """Archive all that is lacking, or with `quick` just what a first bulletin needs."""

    def is_filled(self, *, quick: bool) -> bool:
        """Whether `fill` has nothing left to fetch but recent data and the provider's gaps."""
        return True

    @abstractmethod
    def top_up(self, starts: Sequence[date]) -> list[str]:
        """Archive what is new, and what the bulletins of these starts need."""

    def top_up_without_deferring(self, starts: Sequence[date]) -> list[str]:
        """`top_up`, after which the next run asks again for whatever did not come."""
        return self.top_up(starts)

    def checks(self, wait: timedelta) -> dict[str, Check]:
        """Small real requests, by subject, that leave the store as it is.

        Args:
            wait: How long each may stay in a queue.
        """
        return {}

"""What every provider's queue offers. No call waits for a job."""

from abc import ABC, abstractmethod
from pathlib import Path

from tasks.sources.ecmwf.orders import Order

# Above the largest order even if it came for the whole globe.
MAX_REPLY_BYTES = 2 * 10**9


class Provider(ABC):
    """Its methods raise only the faults in `faults.py`."""

    title: str

    @abstractmethod
    def submit(self, order: Order) -> str:
        """Queue an order and return its job's id."""

    @abstractmethod
    def find(self, order: Order) -> str | None:
        """The job of an order whose submission may have gone through unacknowledged."""

    @abstractmethod
    def collect(self, job: str, path: Path) -> bool:
        """Download the result, or return False if the job has not finished."""

    @abstractmethod
    def cancel(self, job: str) -> None:
        """Free the job's place, if that can be done."""

    @abstractmethod
    def close(self) -> None: ...

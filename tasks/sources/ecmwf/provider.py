"""What every provider's queue offers. No call waits for a job."""

from abc import ABC, abstractmethod
from pathlib import Path

from tasks.sources.ecmwf.orders import Request

# No order is this large, even if the provider ignores its area and sends the whole globe.
MAX_REPLY_BYTES = 2 * 10**9


class Provider(ABC):
    """Its methods raise only the faults in `faults.py`."""

    title: str
    # Whether any run can collect a job by its id, and not only the run that submitted it.
    shares_jobs: bool

    @abstractmethod
    def submit(self, request: Request) -> str:
        """Queue a request and return its job's id."""

    @abstractmethod
    def find(self, request: Request) -> str | None:
        """The job of a request whose submission may have gone through unacknowledged."""

    @abstractmethod
    def can_collect(self, job: str) -> bool:
        """False for a job that ends with the run that submitted it, if that is another."""

    @abstractmethod
    def collect(self, job: str, path: Path) -> bool:
        """Download the result, or return False if the job has not finished."""

    @abstractmethod
    def cancel(self, job: str) -> None:
        """Free the job's place, if that can be done."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection, and stop any job that cannot outlive this run."""

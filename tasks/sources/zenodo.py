"""Download a file by its DOI or its address, and wait as long as a busy server asks."""

import logging
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from itertools import count
from pathlib import Path

import pooch
import requests
from tenacity import RetryCallState, Retrying, retry_if_exception

from postproc.errors import ServiceError
from tasks.base import clock
from tasks.base.network_faults import ConnectionFault, connection_fault
from tasks.sources.web import HEADERS, may_pass

LONGEST_DOWNLOAD = timedelta(hours=1)
# For all the pauses together. Zenodo counts requests by the minute and by the hour.
PATIENCE = timedelta(minutes=10)
# A host that gives no answer at all is more likely barred than busy.
TRIES_FOR_SILENT_HOST = 3

log = logging.getLogger(__name__)


class Barred(ServiceError):
    """A certificate or a proxy stands in the way, as it probably will for every download."""


class _Deadline:
    """Pooch bounds only silence, and a progress bar is all that it calls during a download."""

    def __init__(self) -> None:
        self._end = clock.now() + LONGEST_DOWNLOAD

    def update(self, _: int) -> None:
        if clock.now() > self._end:
            raise TimeoutError("the download took over an hour")

    def reset(self) -> None: ...

    def close(self) -> None: ...


def retrieve(url: str, sha256: str, folder: str, patience: timedelta = PATIENCE) -> Path:
    """Save the file in a folder, if it has this hash.

    Raises:
        ServiceError: Its cause is a clause, and it has a remedy if the network is at fault.
    """
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = (pooch.DOIDownloader if url.startswith("doi:") else pooch.HTTPDownloader)(
        progressbar=_Deadline(),
        # Zenodo holds back clients that do not name themselves.
        headers=HEADERS,
        # Pooch would read a 429 from Zenodo's API as if it were the record.
        hooks={"response": lambda reply, **_: reply.raise_for_status()},
    )

    silences = count(1)

    def is_spent(state: RetryCallState) -> bool:
        if _reply(state) is None and next(silences) == TRIES_FOR_SILENT_HOST:
            return True
        return state.idle_for + state.upcoming_sleep > patience.total_seconds()

    retrying = Retrying(
        retry=retry_if_exception(
            lambda error: isinstance(error, requests.RequestException) and _fault(error).may_pass
        ),
        wait=_pause,
        stop=is_spent,
        sleep=clock.sleep,
        before_sleep=lambda state: log.info("Trying again in %.0f s", state.upcoming_sleep),
        reraise=True,
    )
    try:
        return Path(retrying(pooch.retrieve, url, sha256, path=folder, downloader=downloader))
    except requests.RequestException as error:
        fault = _fault(error)
        raise (Barred if fault.remedy else ServiceError)(fault.cause, fault.remedy) from None
    except (OSError, ValueError, KeyError) as error:
        raise ServiceError(str(error).rstrip(".")) from None


def _fault(error: requests.RequestException) -> ConnectionFault:
    if (reply := error.response) is not None:
        return ConnectionFault(f"HTTP {reply.status_code}", may_pass=may_pass(reply.status_code))
    return connection_fault(str(error.request.url if error.request else ""), error)


def _reply(state: RetryCallState) -> requests.Response | None:
    return getattr(state.outcome and state.outcome.exception(), "response", None)


def _pause(state: RetryCallState) -> float:
    """Seconds: 2, 4, 8 and so on, or longer if the server says so."""
    told = 0.0
    if (reply := _reply(state)) is not None:
        with suppress(KeyError, ValueError):
            if "Retry-After" in reply.headers:
                told = _seconds_until(reply.headers["Retry-After"])
            else:
                told = int(reply.headers["X-RateLimit-Reset"]) - clock.now().timestamp()
    return max(told, 2**state.attempt_number)


def _seconds_until(retry_after: str) -> float:
    if retry_after.isdecimal():
        return int(retry_after)
    return parsedate_to_datetime(retry_after).timestamp() - clock.now().timestamp()

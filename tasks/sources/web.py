"""Download a table from the web, and name its address without giving away a key."""

from datetime import timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from postproc.errors import ServiceError
from tasks.base import clock
from tasks.base.network_faults import ConnectionFault, connection_fault
from tasks.base.redaction import redact
from tasks.readers.text import MAX_TABLE_BYTES

HEADERS = {"User-Agent": f"regimecast/{version('regimecast')}"}
SILENCE_SECONDS = 20
LONGEST_DOWNLOAD = timedelta(minutes=2)
TRIES = 3


def without_secrets(url: str) -> str:
    """An address with no user, password or query, and with no known secret in its path."""
    parts = urlsplit(url)
    return redact(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{unquote(parts.path)}")


def may_pass(status: int) -> bool:
    """Whether a request that got this HTTP error is worth repeating."""
    return status >= 500 or status in (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.REQUEST_TIMEOUT)


def require_passage(reply: httpx.Response) -> None:
    """Over plain HTTP, a proxy's demand for a password comes as if it were the host's reply."""
    if reply.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
        raise httpx.ProxyError(str(reply.status_code))


def download(url: str, path: Path, where: str) -> None:
    """Save an address's table, trying again after 2 and 8 seconds if the fault may pass.

    Args:
        where: Where the settings give the address, such as "in [drivers]".
    """
    retrying = Retrying(
        retry=retry_if_exception(partial(_is_worth_repeating, url)),
        stop=stop_after_attempt(TRIES),
        wait=wait_exponential(2, exp_base=4),
        sleep=clock.sleep,
        reraise=True,
    )
    # An error's own text is not shown: it may quote the whole address, with any key in it.
    try:
        return retrying(_stream, url, path)
    except httpx.HTTPStatusError as error:
        fault = ConnectionFault(f"HTTP {error.response.status_code}")
        if not may_pass(error.response.status_code):
            raise ServiceError(
                f"{without_secrets(url)} was refused ({fault.cause})",
                f"If it has moved or bars programs, give another address or a local copy {where}.",
            ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        fault = connection_fault(url, error)
    raise ServiceError(
        f"{without_secrets(url)} could not be fetched ({fault.cause})",
        fault.remedy or "Check the network, or try later.",
    )


def _is_worth_repeating(url: str, error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return may_pass(error.response.status_code)
    # A timeout is not repeated, since a bulletin may be waiting.
    if isinstance(error, httpx.TimeoutException) or not isinstance(error, httpx.HTTPError):
        return False
    return connection_fault(url, error).may_pass


def _stream(url: str, path: Path) -> None:
    deadline = clock.now() + LONGEST_DOWNLOAD
    with (
        httpx.stream(
            "GET", url, headers=HEADERS, timeout=SILENCE_SECONDS, follow_redirects=True
        ) as reply,
        path.open("wb") as file,
    ):
        require_passage(reply)
        for chunk in reply.raise_for_status().iter_bytes():
            file.write(chunk)
            # One byte past the limit is enough for the reader to refuse it.
            if file.tell() > MAX_TABLE_BYTES:
                return
            if clock.now() > deadline:
                raise httpx.ReadTimeout("too slow")

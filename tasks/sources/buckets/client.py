"""Whole objects and byte ranges from public buckets, over plain HTTP and from many threads."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import httpx
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    wait_exponential,
    wait_random,
)

from postproc.errors import ServiceError
from tasks.base import clock
from tasks.base.network_faults import ConnectionFault, connection_fault
from tasks.sources.web import HEADERS, may_pass, require_passage, without_secrets

# The largest object that is ever read whole is a chunk of ARCO, at most 154 MB.
MAX_REPLY_BYTES = 200 * 10**6
# The pauses between this many tries add up to about a minute.
PATIENT_TRIES = 8
# A host that has never answered is more likely misspelt or barred than busy.
TRIES_FOR_SILENT_HOST = 3
# A host that has failed is left alone for this long, so that its mirrors take over at once.
REST = timedelta(minutes=5)


class Unreachable(ServiceError):
    """A host is down, too busy or refuses us. That says nothing of whether the data exist."""


class NotInBucket(Exception):
    """The host has no such object."""


class WrongReply(Exception):
    """The reply is not what was asked for. The message says how."""


class _NoAnswer(Exception):
    def __init__(self, fault: ConnectionFault) -> None:
        self.fault = fault


@dataclass(frozen=True)
class ObjectPart:
    """Some bytes of an object. Parts of one version of it agree in `object_size` and `etag`."""

    content: bytes
    object_size: int
    etag: str


class Client:
    def __init__(self, *, tries: int = PATIENT_TRIES, silence_seconds: float = 30) -> None:
        self.bytes_received = 0
        self._tries, self._silence_seconds = tries, silence_seconds
        self._tls = httpx.create_ssl_context()
        self._lock = threading.Lock()
        self._idle_sessions: list[httpx.Client] = []
        self._answered: set[str] = set()
        self._resting: dict[str, tuple[datetime, str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for session in self._idle_sessions:
            session.close()

    def get(self, url: str) -> bytes:
        """A whole object.

        Raises:
            NotInBucket, WrongReply, Unreachable: As their names say.
        """
        return self._with_retries(url, None).content

    def get_range(self, url: str, first: int, stop: int | None) -> ObjectPart:
        """The bytes from `first` up to `stop` or the object's end. It raises as `get` does."""
        return self._with_retries(url, (first, stop))

    def _with_retries(self, url: str, span: tuple[int, int | None] | None) -> ObjectPart:
        host = "/".join(url.split("/", 3)[:3])
        if (rest := self._resting.get(host)) and clock.now() < rest[0]:
            raise Unreachable(rest[1])

        def is_spent(state: RetryCallState) -> bool:
            tries = self._tries if host in self._answered else TRIES_FOR_SILENT_HOST
            return state.attempt_number >= min(tries, self._tries)

        retrying = Retrying(
            retry=retry_if_exception(lambda e: isinstance(e, _NoAnswer) and e.fault.may_pass),
            wait=wait_exponential(0.5, max=30) + wait_random(0, 0.5),
            stop=is_spent,
            sleep=clock.sleep,
            reraise=True,
        )
        try:
            return retrying(self._request, host, url, span)
        except _NoAnswer as last:
            advice = "Check the network and the address in [providers], or try later."
            cause, remedy = last.fault.cause, last.fault.remedy or advice
            words = f"{without_secrets(url)} could not be fetched ({cause}). {remedy}"
            self._resting[host] = clock.now() + REST, words
            raise Unreachable(words) from None

    def _request(self, host: str, url: str, span: tuple[int, int | None] | None) -> ObjectPart:
        headers = {}
        if span:
            last = "" if span[1] is None else span[1] - 1
            headers = {"Range": f"bytes={span[0]}-{last}", "Accept-Encoding": "identity"}
        try:
            with self._session() as session, _stream(session, url, headers) as reply:
                require_passage(reply)
                self._answered.add(host)
                if not reply.is_success:
                    # Reading an error's few bytes keeps the connection open.
                    self._read(reply)
                    raise _fault(url, reply.status_code)
                if span is None:
                    content = self._read(reply)
                    return ObjectPart(content, len(content), reply.headers.get("ETag", ""))
                length, object_size = _checked_range(reply, *span)
                if len(content := self._read(reply)) != length:
                    raise WrongReply(f"{len(content)} bytes came where {length} were promised")
                return ObjectPart(content, object_size, reply.headers.get("ETag", ""))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # An error's own text may quote the whole address, with any key in it.
            raise _NoAnswer(connection_fault(url, error)) from None

    def _read(self, reply: httpx.Response) -> bytes:
        pieces, size = [], 0
        for piece in reply.iter_bytes():
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_REPLY_BYTES:
                raise WrongReply(f"it is past the limit of {MAX_REPLY_BYTES:,} bytes")
        with self._lock:
            self.bytes_received += reply.num_bytes_downloaded
        return b"".join(pieces)

    @contextmanager
    def _session(self) -> Iterator[httpx.Client]:
        """Lend one out, so that there are never more of them than requests at one time.

        Threads do not share one, since a shared pool searches all its connections at every request.
        """
        try:
            session = self._idle_sessions.pop()
        except IndexError:
            session = httpx.Client(
                verify=self._tls, timeout=self._silence_seconds, follow_redirects=True
            )
        try:
            yield session
        finally:
            self._idle_sessions.append(session)


def _stream(session: httpx.Client, url: str, headers: dict[str, str]) -> closing[httpx.Response]:
    """As `session.stream`, less its slow merging of cookies and addresses, which buckets lack."""
    request = httpx.Request("GET", url, headers=HEADERS | headers)
    return closing(session.send(request, stream=True))


def _fault(url: str, status: int) -> Exception:
    if status == httpx.codes.NOT_FOUND:
        return NotInBucket(f"{without_secrets(url)} is not there")
    if status == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
        return WrongReply("the range lies past the end of the file")
    if may_pass(status):
        return _NoAnswer(ConnectionFault(f"HTTP {status}"))
    return Unreachable(
        f"{without_secrets(url)} was refused (HTTP {status})",
        "If it has moved, give its new address in [providers].",
    )


def _checked_range(reply: httpx.Response, first: int, stop: int | None) -> tuple[int, int]:
    """The length of the part and the size of its object, if it is the part that was asked for."""
    stated = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", reply.headers.get("Content-Range", ""))
    if reply.status_code != httpx.codes.PARTIAL_CONTENT or not stated:
        raise WrongReply("the server does not serve byte ranges")
    begins, last, object_size = map(int, stated.groups())
    if (begins, last + 1) != (first, min(stop or object_size, object_size)):
        raise WrongReply(f"the server sent {stated[0]}, which is another range")
    return last + 1 - begins, object_size


def impatient_client() -> Client:
    """For `doctor`, which must answer in seconds."""
    return Client(tries=2, silence_seconds=5)

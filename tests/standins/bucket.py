"""A public bucket on loopback, as S3 and Google Cloud Storage serve unsigned readers."""

import re
import threading
import time
from collections import Counter
from contextlib import suppress
from http import HTTPStatus
from itertools import takewhile
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import unquote, urlsplit

ERRORS = {403: "AccessDenied", 404: "NoSuchKey", 416: "InvalidRange", 503: "SlowDown"}


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256


class Bucket:
    """Subclasses give `find`. Objects need only `len` and slices, so they may be virtual."""

    def __init__(self):
        self.latency = 0.0
        self.serves_ranges = True
        self.requests = []  # key and status
        self.bytes_sent = Counter()  # by key
        self.edits = {}  # a key's pattern, and a function from the object to another or None
        self._failures = []
        self._lock = threading.RLock()

    def find(self, key):
        """The object, or None."""
        raise NotImplementedError

    def fail(self, status, pattern="", *, times=float("inf"), after=0):
        """Answer requests for matching keys with a status, or with "cut" hang up half way."""
        self._failures.append([re.compile(pattern), status, times, after])

    def remove(self, pattern):
        self.edits[pattern] = lambda _: None

    def recover(self):
        self._failures.clear()
        self.edits.clear()

    @property
    def total_bytes(self):
        return self.bytes_sent.total()

    def answer(self, key, wanted_range):
        """The status, headers and body."""
        content = self.find(key)
        for pattern, edit in self.edits.items():
            if content is not None and re.search(pattern, key):
                content = edit(content)
        if content is None:
            return _error(404)
        size = len(content)
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", wanted_range or "")
        if not (span and self.serves_ranges):
            return 200, {}, content[:size]
        first, last = int(span[1]), min(int(span[2] or size), size - 1)
        if first >= size:
            return _error(416)
        return 206, {"Content-Range": f"bytes {first}-{last}/{size}"}, content[first : last + 1]

    def _failure(self, key):
        for failure in self._failures:
            if failure[0].search(key) and failure[2] > 0:
                failure[3] -= 1
                if failure[3] < 0:
                    failure[2] -= 1
                    return failure[1]
        return None

    def __enter__(self):
        owner = self

        class Handler(StreamRequestHandler):
            """HTTP/1.1 with connections kept open. http.server would cost more than the client."""

            disable_nagle_algorithm = True

            def handle(self):
                with suppress(ConnectionError):  # the client hung up, or was killed
                    while (line := self.rfile.readline()) and self.respond(line.decode()):
                        pass

            def respond(self, line):
                lines = takewhile(bytes.strip, self.rfile)
                asked = dict(header.decode().strip().lower().split(": ", 1) for header in lines)
                key = unquote(urlsplit(line.split()[1]).path).lstrip("/")
                time.sleep(owner.latency)
                with owner._lock:
                    failure = owner._failure(key)
                    status, headers, body = (
                        _error(failure)
                        if isinstance(failure, int)
                        else owner.answer(key, asked.get("range"))
                    )
                    owner.requests.append((key, status))
                    owner.bytes_sent[key] += len(body)
                head = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}"]
                head += map(
                    "{0[0]}: {0[1]}".format, (headers | {"Content-Length": len(body)}).items()
                )
                sent = body[: len(body) // 2] if failure == "cut" else body
                self.wfile.write("\r\n".join([*head, "", ""]).encode() + sent)
                return failure != "cut"

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Files(Bucket):
    def __init__(self, objects):
        super().__init__()
        self.find = objects.get


def _error(status):
    return status, {}, f"<Error><Code>{ERRORS.get(status, 'InternalError')}</Code></Error>".encode()

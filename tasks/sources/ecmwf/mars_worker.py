"""One MARS retrieval, as a script. It reads its task from standard input, and prints any fault."""

import json
import os
import signal
import socket
import sys
from http.client import HTTPConnection
from urllib.error import HTTPError
from urllib.request import urlopen

from ecmwfapi.api import APIRequest
from python_socks import ProxyError
from python_socks.sync import Proxy

from tasks.base.network import SOCKS, proxy_for
from tasks.base.network_faults import connection_fault

SILENCE_SECONDS = 300


def retrieve() -> None:
    """Download one request, or exit with its fault as the message."""
    (key, url, email), request, target, longest_seconds = json.load(sys.stdin)
    socket.setdefaulttimeout(SILENCE_SECONDS)
    # The alarm ends this process even if its parent has been killed.
    for stop in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(stop, lambda *_: sys.exit("the job did not finish in time"))
    signal.alarm(int(longest_seconds) + 1)
    errors: list[str] = []

    def note(line: str) -> None:
        if "ERROR" in str(line):
            errors.append(line)

    client = None
    try:
        if proxy := proxy_for(url):
            _go_through(proxy)
        if proxy or url.startswith("https"):
            _require_way(url)
        client = APIRequest(url, "services/mars", email=email, key=key, log=note, news=False)
        client.execute(request, target)
    except BaseException as error:
        if client:
            client.connection.cleanup()
        sys.exit(" ".join([*errors[:3], str(error) or type(error).__name__]))


def _go_through(proxy: str) -> None:
    """The client makes its own urllib openers, which know neither ALL_PROXY nor SOCKS."""
    is_socks = proxy.startswith(SOCKS)
    os.environ["http_proxy"] = os.environ["https_proxy"] = "" if is_socks else proxy

    def connect(self: HTTPConnection) -> None:
        socks = Proxy.from_url(proxy.replace(SOCKS, "socks5", 1), rdns=True)
        try:
            self.sock = socks.connect(self.host, self.port, SILENCE_SECONDS)
        except ProxyError as refusal:
            raise OSError(refusal) from None

    if is_socks:
        HTTPConnection.connect = connect  # type: ignore[method-assign]


def _require_way(url: str) -> None:
    """The client would try for ten minutes, even where a certificate or a proxy bars the way."""
    try:
        urlopen(url).close()
    except HTTPError:
        pass
    except OSError as error:
        if connection_fault(url, error).remedy:
            raise


if __name__ == "__main__":
    retrieve()

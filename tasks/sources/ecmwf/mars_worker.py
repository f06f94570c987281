"""One MARS retrieval, as a script. It reads its task from standard input, and prints any fault."""

import json
import signal
import socket
import sys

from ecmwfapi.api import APIRequest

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
        client = APIRequest(url, "services/mars", email=email, key=key, log=note, news=False)
        client.execute(request, target)
    except BaseException as error:
        if client:
            client.connection.cleanup()
        sys.exit(" ".join([*errors[:3], str(error) or type(error).__name__]))


if __name__ == "__main__":
    retrieve()

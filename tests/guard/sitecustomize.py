"""Refuses every connection that is not to loopback, in the tests and in each Python they start."""

import ipaddress
import os
import sys
from pathlib import Path


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "", "localhost")


def _guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_loopback(host):
        # The caller may swallow the error, so the attempt is also written down.
        with Path(os.environ["OUTSIDE_CONNECTIONS"]).open("a") as attempts:
            attempts.write(f"{event} {host}\n")
        raise OSError(f"The tests may reach loopback alone, not {host}")


sys.addaudithook(_guard)

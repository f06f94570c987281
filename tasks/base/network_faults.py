"""Tell an untrusted certificate, a proxy's fault and an outage apart, whichever client met it.

The libraries wrap these in many kinds of error, but all pass on OpenSSL's and the proxy's words.
"""

import re
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from tasks.base.network import SOCKS, proxy_for

UNTRUSTED = re.compile(r"certificate verify failed: ([^(\n]*[^(\n .])")
# A 5xx from a proxy means that it tried the host, so that is an outage.
PROXY_REFUSAL = re.compile(
    r"(?:^|Tunnel connection failed: )(40[137])\b"
    r"|username/password|authentication (?:failed|failure|methods|is required)|not allowed by rule"
    r"|NO ACCEPTABLE",
    re.IGNORECASE,
)
PROXY_PORTS = {"http": 80, "https": 443, SOCKS: 1080}
PROBE_SECONDS = 5

TRUST_IT = (
    "If your network inspects TLS, save its authority's certificate as a PEM file, and name that "
    "file in SSL_CERT_FILE."
)
LOG_IN = (
    "Give the user and password in the proxy's address, as in HTTPS_PROXY=http://USER:PASSWORD@"
    "HOST:PORT, or have the proxy allow the host."
)
FIND_PROXY = "Correct or unset HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, or list the host in NO_PROXY."


@dataclass(frozen=True)
class ConnectionFault:
    """Why a request got no answer. It quotes no address but the proxy's, and no secret."""

    cause: str
    remedy: str = ""  # none for an outage, where the caller knows best
    may_pass: bool = True


def connection_fault(url: str, error: Exception | str) -> ConnectionFault:
    """What a client's error, or its words, say about the way to this address."""
    words = str(error)
    if isinstance(error, Exception):
        words += f"\n{error.__context__ or ''}"  # boto3 keeps the proxy's answer there
    if untrusted := untrusted_certificate(words):
        return untrusted
    kind = type(error).__name__ if isinstance(error, Exception) else "no connection"
    if not (proxy := proxy_for(url)):
        return ConnectionFault(kind)
    parts = urlsplit(proxy)
    named = f"the proxy at {parts.netloc.rpartition('@')[2]}"
    if refusal := PROXY_REFUSAL.search(words):
        status = f" with HTTP {refusal[1]}" if refusal[1] else ""
        return ConnectionFault(f"{named} refused it{status}", LOG_IN, may_pass=False)
    try:
        port = parts.port or PROXY_PORTS.get(parts.scheme, 80)
        socket.create_connection((parts.hostname, port), PROBE_SECONDS).close()
    except OSError as down:
        return ConnectionFault(f"{named} cannot be reached: {down.strerror or down}", FIND_PROXY)
    return ConnectionFault(f"{kind}: {named} answers, but the host behind it does not")


def untrusted_certificate(words: str) -> ConnectionFault | None:
    """The fault, if these words of a client's tell of one."""
    if not (found := UNTRUSTED.search(words)):
        return None
    remedy = TRUST_IT
    if re.search("expired|not yet valid", found[1]):
        remedy = "Check this machine's clock. If it is right, the host must renew its certificate."
    elif "mismatch" in found[1]:
        remedy = "Check the address, and whether this network wants you to sign in first."
    reason = found[1].partition(",")[0]
    return ConnectionFault(f"its TLS certificate is not trusted: {reason}", remedy, may_pass=False)


def each_cause_once(faults: list[str]) -> list[str]:
    """The faults, less those that repeat what one certificate or proxy does to every download."""
    for remedy in (TRUST_IT, LOG_IN, FIND_PROXY):
        if len(alike := [fault for fault in faults if remedy in fault]) > 1:
            faults = [fault for fault in faults if fault not in alike]
            faults.insert(0, f"{alike[0]} {len(alike) - 1} more download(s) failed likewise.")
    return faults

"""The proxy and certificates that the service would use, with the environment left as it is."""

import os
import ssl
from functools import cache
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import httpx

from regimecast.errors import RegimecastError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
TRUST = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def get(url: httpx.URL, timeout: float) -> httpx.Response:
    named = tuple((name, os.environ[name]) for name in TRUST if os.environ.get(name))
    return httpx.get(
        url,
        proxy=_proxy(url),
        verify=_authorities(named),
        trust_env=False,
        follow_redirects=True,
        timeout=timeout,
    )


def _proxy(url: httpx.URL) -> str | None:
    proxy = getproxies().get(url.scheme) or getproxies().get("all")
    if not proxy or url.host in LOOPBACK or proxy_bypass(url.netloc.decode()):
        return None
    return proxy.replace("socks://", "socks5://") if "://" in proxy else f"http://{proxy}"


@cache
def _authorities(named: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    """The public ones and all that are named, or only the named if both main variables are set."""
    files = dict(named)
    is_closed_list = "SSL_CERT_FILE" in files and "REQUESTS_CA_BUNDLE" in files
    context = (
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if is_closed_list
        else httpx.create_ssl_context(trust_env=False)
    )
    for variable, name in named:
        path = Path(name).expanduser()
        try:
            context.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
        except OSError as error:
            cause = "holds no certificate in PEM form" if path.exists() else "is not there"
            raise RegimecastError(f"{variable} names {path}, which {cause}.") from error
    return context

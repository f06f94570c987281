"""One proxy and one set of certificate authorities for every client.

Each library reads its own choice of variables. `prepare_network` rewrites them so that they agree,
in this process and in all that it starts. Clients that read too few are given `proxy_for`.
"""

import atexit
import os
import re
import ssl
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi

from postproc.errors import InputError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
# With plain "socks5", some clients look names up themselves, which a closed network may not allow.
SOCKS = "socks5h"
SCHEMES = {"http": "http", "https": "https", "socks": SOCKS, "socks5": SOCKS, SOCKS: SOCKS}
# httpx, urllib, Prefect and Sentry read the first of these; requests and boto3 read the second.
# The others in each row stand in where it is not set.
TRUST = (("SSL_CERT_FILE", "SSL_CERT_DIR"), ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))
# boto3 prefers it to all others. What only it names is trusted only for the store.
STORE_TRUST = "AWS_CA_BUNDLE"
CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def prepare_network() -> None:
    """Make the environment's proxy and certificates serve every client. It can be repeated.

    Raises:
        InputError: If a variable names a proxy or a file that cannot be used.
    """
    _share_proxies()
    _share_authorities()


def proxy_for(url: str) -> str | None:
    """The proxy that a request to this address goes through, if any."""
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return None if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]) else proxy


def _share_proxies() -> None:
    found = getproxies()
    proxies: dict[str, str] = {
        name: _proxy(name, found[name]) for name in ("http", "https", "all") if name in found
    }
    if not proxies:
        return
    if "all" in proxies:
        # Prefect's websockets do not read ALL_PROXY.
        for name, like in (("ws", "http"), ("wss", "https")):
            proxies[name] = found.get(name) or proxies.get(like, proxies["all"])
    for name, value in (proxies | {"no": _with_loopback(found.get("no", ""))}).items():
        os.environ[f"{name}_proxy"] = os.environ[f"{name.upper()}_PROXY"] = value


def _proxy(name: str, address: str) -> str:
    scheme, _, rest = address.strip().rpartition("://")
    address = f"{SCHEMES.get(scheme.lower() or 'http', '')}://{rest}"
    try:
        if (parts := urlsplit(address)).scheme and parts.hostname and parts.port != 0:
            return address
    except ValueError:
        pass
    raise InputError(
        f"{name.upper()}_PROXY is not the address of an HTTP or SOCKS5 proxy",
        "Write it like http://user:password@proxy.example.org:3128 or socks5://host:1080, with "
        "any / # ? in the password as %2F %23 %3F.",
    )


def _with_loopback(no_proxy: str) -> str:
    hosts = no_proxy.replace(",", " ").split()
    if "*" in hosts:
        return "*"
    # httpx cannot start with an IPv6 address in brackets, or with a range of them.
    usable = (host.lstrip("*") for host in hosts if not re.search(r"^\[|::.*/", host))
    return ",".join(dict.fromkeys([*usable, *LOOPBACK]))


def _share_authorities() -> None:
    """Every client trusts what any of them would, so a file need hold only the company's own."""
    variables = [next(filter(os.environ.get, names), None) for names in TRUST]
    if any(variables):
        bundle = _bundle(variables)
        os.environ.update({names[0]: bundle for names in TRUST})
    if os.environ.get(STORE_TRUST):
        os.environ[STORE_TRUST] = _bundle([STORE_TRUST, *["SSL_CERT_FILE"] * any(variables)])


def _bundle(variables: list[str | None]) -> str:
    """A file with all that these variables name. None stands for the public authorities."""
    paths = [
        Path(os.environ[name] if name else certifi.where()).expanduser().absolute()
        for name in variables
    ]
    parts = {path: _certificates(name, path) for name, path in zip(variables, paths, strict=True)}
    certificates = sorted(set().union(*parts.values()))
    for path, held in parts.items():
        if path.is_file() and len(held) == len(certificates):
            return str(path)
    with NamedTemporaryFile(prefix="regimecast-", suffix=".pem", delete=False) as file:
        file.write(b"\n".join(certificates))
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return file.name


def _certificates(variable: str | None, path: Path) -> set[bytes]:
    try:
        files = filter(Path.is_file, path.iterdir()) if path.is_dir() else [path]
        found = {block for file in files for block in CERTIFICATE.findall(file.read_bytes())}
        # Loading a public bundle takes a tenth of a second, so the first stands for the rest.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=min(found).decode())
    except (ssl.SSLError, ValueError):
        raise InputError(
            f"{variable} names {path}, which holds no certificate in PEM form",
            "Convert it with `openssl x509 -inform der -in FILE -out company.pem`.",
        ) from None
    except OSError as error:
        raise InputError(
            f"{variable} names {path}, which cannot be read ({error.strerror})",
            "Correct the path, or unset that variable.",
        ) from None
    return found

"""Web addresses in the settings."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def web_address(address: str) -> str:
    """The address, trimmed. Raises ValueError unless it is http or https and has a host."""
    parts = urlsplit(address := address.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("an address must begin with https:// or http:// and name a host")
    return address


def _public_address(address: str) -> str:
    address = web_address(address)
    if "@" in urlsplit(address).netloc or "?" in address:
        raise ValueError("an address holds no secret; leave out the user, password and query")
    if "#" in address or len(address.split()) > 1:
        raise ValueError("paths are added to this address, so it can have no # and no space")
    return address.rstrip("/")


# The root of other addresses, which pages, logs and messages may show.
PublicAddress = Annotated[str, AfterValidator(_public_address)]

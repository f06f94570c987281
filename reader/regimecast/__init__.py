"""Read what a regimecast service has published, and ask it about any days.

import regimecast

site = regimecast.open("store/public")  # a folder or an address
site.latest().share_active("2010-01-18", "2010-01-24")
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from regimecast.errors import NotPublished, NoTrajectories, RegimecastError, Withdrawn

if TYPE_CHECKING:
    from regimecast.bulletin import Bulletin
    from regimecast.site import Site

__all__ = [
    "Bulletin",
    "NoTrajectories",
    "NotPublished",
    "RegimecastError",
    "Site",
    "Withdrawn",
    "open",
]
__version__ = "0.3.0"


def open(location: str | os.PathLike[str]) -> "Site":
    """The site in a store's `public` folder, or at the http or https address that serves it.

    Raises:
        NotPublished: If there is no list of bulletins there.
    """
    from regimecast.site import Site

    site = Site(location)
    site.bulletins()
    return site


def __getattr__(name: str) -> type:
    """The classes load on first use, so that the service's use of `names` costs no pandas."""
    if name not in ("Bulletin", "Site"):
        raise AttributeError(f"module 'regimecast' has no attribute {name!r}")
    return getattr(import_module(f"regimecast.{name.lower()}"), name)

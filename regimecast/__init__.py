"""Read what a regimecast service has published, and ask it about any days.

import regimecast

site = regimecast.open("store/public")  # a folder or an address
site.latest().share_active("2010-01-18", "2010-01-24")
"""

import os
from importlib.metadata import version

from regimecast.bulletin import Bulletin
from regimecast.errors import NotPublished, NoTrajectories, RegimecastError, Withdrawn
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
__version__ = version("regimecast")


def open(location: str | os.PathLike[str]) -> Site:
    """The site in a store's `public` folder, or at the http or https address that serves it.

    Raises:
        NotPublished: If there is no list of bulletins there.
    """
    site = Site(location)
    site.bulletins()
    return site

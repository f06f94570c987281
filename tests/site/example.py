"""What the tests' site holds."""

import json
from datetime import date
from html.parser import HTMLParser
from urllib.parse import urlsplit

from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish

# No ensemble; fully verified; verified up to week 3; and not verified at all.
DEGRADED, VERIFIED, WITHDRAWN, NEWEST = STARTS = [
    date(2024, 10, 28),
    date(2025, 1, 6),
    date(2025, 1, 9),
    date(2025, 3, 31),
]
REAL_STARTS = [date(2009, 12, 14), date(2009, 12, 21), date(2009, 12, 24), date(2010, 2, 8)]
TITLE = '<script>alert("Wind & Söhne")</script>'
EVENT = "Cold <b>& blocked"
REASON = '=1+1, "bad" <img src=x> & worse'


def issue(service, starts):
    forecaster = Forecaster(service.settings, service.store, starts)
    for draft in map(forecaster.draft, starts):
        publish(service.store, draft.bulletin, draft.members)


def read_json(public, start, name="bulletin.json"):
    return json.loads((public / "v1" / "bulletins" / str(start) / name).read_text())


class _Links(HTMLParser):
    def __init__(self):
        super().__init__()
        self.found = []

    def handle_starttag(self, tag, attributes):
        self.found += [value for name, value in attributes if name in ("href", "src")]


def linked_files(path):
    """The files that a page or the feed refers to."""
    parser = _Links()
    parser.feed(path.read_text())
    links = (urlsplit(link) for link in parser.found if not link.startswith(("#", "data:")))
    return {(path.parent / link._replace(fragment="").geturl()).resolve() for link in links}

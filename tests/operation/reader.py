"""What a reader of `public/` may rely on at every moment, checked without the product's code."""

import json
from xml.etree import ElementTree

ROOT = "public/v1"
WHOLE = {
    "json": lambda content: json.loads(content) is not None,
    "xml": lambda content: ElementTree.fromstring(content) is not None,
    "svg": lambda content: content.rstrip().endswith(b"</svg>"),
    "html": lambda content: content.rstrip().endswith(b"</html>"),
    "png": lambda content: content[-8:-4] == b"IEND",
}


class Reader:
    """Remembers what it has seen, so that it notices a change or a step back."""

    def __init__(self, store):
        self.store, self.bulletins, self.latest = store, {}, ""

    def json(self, name):
        content = self.store.read(f"{ROOT}/{name}")
        return content and json.loads(content)

    def look(self, since=""):
        """`since` leaves out the files of earlier starts."""
        keys = set(self.store.keys("public/"))
        for key in keys:
            start = key.split("/")[3] if key.startswith(f"{ROOT}/bulletins/") else None
            if start and start < since:
                continue
            content = self.store.read(key)
            assert WHOLE.get(key.rpartition(".")[2], bool)(content), f"{key} is not whole"
            if key.endswith("/bulletin.json") and start:
                assert self.bulletins.setdefault(start, content) == content, f"{key} changed"
        listings = (self.json("index.json") or {"bulletins": []})["bulletins"]
        for listing in listings:
            assert f"{ROOT}/{listing['bulletin']}" in keys, f"{listing} points to nothing"
            if listing["start"] >= since:
                assert set(listing["verified_weeks"]) <= self.verified(listing["start"])
        latest = self.json("latest.json") or {"start": ""}
        assert latest["start"] >= self.latest, "latest.json moved backwards"
        if latest["start"]:
            assert latest == self.json(f"bulletins/{latest['start']}/bulletin.json")
        self.latest = latest["start"]
        return [listing["start"] for listing in listings]

    def verified(self, start):
        verification = self.json(f"bulletins/{start}/verification.json") or {"weeks": []}
        return {week["week"] for week in verification["weeks"]}

"""The size of a bulletin's page, and the requests and bytes of a cycle as the archive grows.

A cycle drafts and publishes one start, verifies earlier ones and updates the site. The same cycle
runs after nine bulletins, and after those nine and copies of a verified one moved into the past.
As in `issue`, lost verifications are not looked for: `verify` does that, with a read for each.
"""

import json
import re
import shutil
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from flows.service import Service
from tasks.base.store.folder import Folder
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.published import INDEX, bulletin_key, read_index
from tasks.bulletin.publishing import publish
from tasks.bulletin.schema import Listing
from tasks.site import update_site
from tasks.site.drawing import HISTORY
from tasks.verification.verify import verify
from tests.worlds import SMALL_WORLD, SMALL_WORLD_UNTIL, deploy, fill_and_train

MAX_PAGE_KB, MAX_RATIO = 500, 2.0
STARTS = [date(2024, 11, 4) + timedelta(7 * week) for week in range(10)]


class CountingFolder(Folder):
    """Counts as a bucket would: an update is a read, and a write if anything changed."""

    requests = bytes_read = bytes_written = history_writes = 0

    def read(self, key: str) -> bytes | None:
        self.requests += 1
        content = super().read(key)
        self.bytes_read += len(content or b"")
        return content

    def write(self, key: str, content: bytes) -> None:
        self.requests += 1
        self.bytes_written += len(content)
        self.history_writes += key == HISTORY
        super().write(key, content)

    def keys(self, prefix: str) -> list[str]:
        found = super().keys(prefix)
        self.requests += 1 + len(found) // 1000
        return found


def cycle(service: Service, starts: list[date]) -> None:
    forecaster = Forecaster(service.settings, service.store, starts)
    for draft in map(forecaster.draft, starts):
        publish(service.store, draft.bulletin, draft.members)
    verified = verify(
        service.settings, service.store, starts[-1] - timedelta(4), recheck=False
    ).starts
    if faults := update_site(service.settings, service.store, [*starts, *verified]):
        raise RuntimeError(faults)


def add_past_bulletins(service: Service, count: int) -> None:
    store, index = service.store, read_index(service.store)
    oldest = index.bulletins[-1]
    for weeks in range(1, count + 1):
        listing = Listing.model_validate_json(_moved(oldest.model_dump_json().encode(), weeks))
        index.bulletins.append(listing)
        for name in ("bulletin.json", "verification.json"):
            content = store.read(bulletin_key(oldest.start, name))
            store.write(bulletin_key(listing.start, name), _moved(content, weeks))
    store.write(INDEX, index.encode())
    # In service, earlier cycles would have verified bulletins this old for good.
    verify(service.settings, store, STARTS[-2] - timedelta(4))
    if faults := update_site(service.settings, service.store, []):
        raise RuntimeError(faults)


def _moved(content: bytes, weeks: int) -> bytes:
    def move(day: re.Match) -> bytes:
        return str(date.fromisoformat(day[0].decode()) - timedelta(weeks=weeks)).encode()

    return re.sub(rb"\d{4}-\d\d-\d\d", move, content)


def last_cycle(folder: Path, bulletins: int) -> CountingFolder:
    """`folder` holds a service that has published all of STARTS but the last."""
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch) / "copy")
        service = Service.open(copy / "regimecast.toml")
        add_past_bulletins(service, bulletins - len(STARTS))
        service.store = counted = CountingFolder(copy / "store")
        cycle(service, STARTS[-1:])
        return counted


def measure(bulletins: int = 1000) -> dict:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        service = deploy(folder, SMALL_WORLD.replace("members = 21", "members = 101"))
        fill_and_train(service, SMALL_WORLD_UNTIL)
        cycle(service, STARTS[:-1])
        public = folder / "store" / "public"
        page, image = (
            max(path.stat().st_size for path in public.glob(pattern))
            for pattern in ("bulletins/*.html", "guides/*/*.svg")
        )
        early, late = (last_cycle(folder, n) for n in (len(STARTS), bulletins))
    page_kb = (page + image) / 1000
    ratio = late.requests / early.requests
    traffic = {
        f"{name}_of_bulletin_{count}": value
        for count, counted in ((len(STARTS), early), (bulletins, late))
        for name, value in (
            ("requests", counted.requests),
            ("kb_read", round(counted.bytes_read / 1000)),
            ("kb_written", round(counted.bytes_written / 1000)),
        )
    }
    return {
        "largest_page_with_its_map_kb": round(page_kb),
        **traffic,
        "history_writes": late.history_writes,
        "ratio": round(ratio, 2),
        "met": page_kb < MAX_PAGE_KB and ratio <= MAX_RATIO and late.history_writes == 1,
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

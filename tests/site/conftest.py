"""One small site with a bulletin of every shape, and words that must stay text."""

import json
from datetime import date

import pytest

from flows.service import Service
from tasks.bulletin.published import bulletin_key
from tasks.bulletin.withdrawal import withdraw
from tasks.site import update_site
from tasks.verification.verify import verify
from tests.site.example import EVENT, REAL_STARTS, REASON, STARTS, TITLE, WITHDRAWN, issue
from tests.worlds import built_once, copy_of

EVENT_TABLE = f"""
[[events]]
name = "{EVENT}"
below = {{ "Simulated temperature" = 6 }}
above = {{ GL = -0.5 }}
days = 2
"""


@pytest.fixture(scope="session")
def real_public(real_record_folder, tmp_path_factory):
    """A few bulletins of the winter of 2009-10, to be read only."""

    def build(folder):
        service = copy_of(real_record_folder, folder)
        issue(service, REAL_STARTS[:2])
        withdraw(service.store, REAL_STARTS[1], "Wrong input")
        issue(service, REAL_STARTS[2:])
        verify(service.settings, service.store, date(2010, 3, 31))
        assert update_site(service.settings, service.store, REAL_STARTS) == []

    return built_once(tmp_path_factory, "real-site", build) / "store" / "public"


@pytest.fixture
def redrawn(site):
    """Changes a start's published JSON, or the index, draws the site, and returns its folder."""

    def draw(start, change, name="bulletin.json"):
        public = site.store.root / "public"
        key = bulletin_key(start, name) if start else f"public/v1/{name}"
        document = json.loads(site.store.read(key))
        change(document)
        site.store.write(key, json.dumps(document).encode())
        assert update_site(site.settings, site.store, [start]) == []
        return public

    return draw


@pytest.fixture(scope="session")
def site_folder(small_world_folder, tmp_path_factory):
    def build(folder):
        copy_of(small_world_folder, folder)
        with (folder / "regimecast.toml").open("a") as settings:
            settings.write(f"[site]\ntitle = '''{TITLE}'''\n{EVENT_TABLE}")
        service = Service.open(folder / "regimecast.toml")
        issue(service, STARTS)
        assert verify(service.settings, service.store, date(2025, 2, 14)).warnings == []
        withdraw(service.store, WITHDRAWN, REASON)
        assert update_site(service.settings, service.store, STARTS) == []

    return built_once(tmp_path_factory, "site", build)


@pytest.fixture(scope="session")
def public(site_folder):
    """To be read only."""
    return site_folder / "store" / "public"


@pytest.fixture
def site(site_folder, tmp_path):
    return copy_of(site_folder, tmp_path)

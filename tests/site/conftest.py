"""One small site with a bulletin of every shape, and words that must stay text."""

from datetime import date

import pytest

from flows.service import Service
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.impacts.verifying import verify_impacts
from tasks.bulletin.publishing import publish
from tasks.bulletin.verifying import verify
from tasks.bulletin.withdrawal import withdraw
from tasks.site import update_site
from tests.site.example import REASON, STARTS, TITLE, WITHDRAWN
from tests.worlds import built_once, copy_of


@pytest.fixture(scope="session")
def site_folder(small_world_folder, tmp_path_factory):
    def build(folder):
        copy_of(small_world_folder, folder)
        with (folder / "regimecast.toml").open("a") as settings:
            settings.write(f"[site]\ntitle = '''{TITLE}'''\n")
        service = Service.open(folder / "regimecast.toml")
        forecaster = Forecaster(service.settings, service.store, STARTS)
        for draft in map(forecaster.draft, STARTS):
            publish(service.store, draft.bulletin, draft.members)
        verify(service.store, date(2025, 2, 14))
        assert verify_impacts(service.settings, service.store) == []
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

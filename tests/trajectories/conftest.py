"""Three bulletins on the real record, verified as far as the first week of February 2010."""

from datetime import date

import pytest

from tasks.bulletin.withdrawal import withdraw
from tasks.site import update_site
from tasks.verification.verify import verify
from tests.trajectories.example import LAST_ANALYSIS, STARTS, issue
from tests.worlds import built_once, copy_of


@pytest.fixture(scope="session")
def winter_folder(real_record_folder, tmp_path_factory):
    """To be read only."""

    def build(folder):
        service = copy_of(real_record_folder, folder)
        issue(service, STARTS)
        withdraw(service.store, date(2009, 12, 14), "Wrong input")
        verify(service.settings, service.store, LAST_ANALYSIS)
        assert update_site(service.settings, service.store, STARTS) == []

    return built_once(tmp_path_factory, "trajectories", build)


@pytest.fixture
def winter(winter_folder, tmp_path):
    return copy_of(winter_folder, tmp_path)

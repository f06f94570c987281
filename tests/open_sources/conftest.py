from datetime import UTC, date, datetime

import pytest

from tasks.base import clock
from tests.providers.conftest import Time
from tests.standins import stand_ins
from tests.worlds import deploy

# A Monday soon after WeatherBench 2 ends, and the issue time of its bulletin with GEFS alone.
START, ISSUE_TIME = date(2023, 2, 6), datetime(2023, 2, 7, 5, tzinfo=UTC)
OPEN = '[analysis]\nsource = "open"\n[ensemble]\nsource = "gefs"\n[regimes]\npatterns = "fit"\n'


@pytest.fixture
def time(monkeypatch):
    time = Time()
    time.moment = ISSUE_TIME
    monkeypatch.setattr(clock, "now", time.now)
    monkeypatch.setattr(clock, "sleep", time.sleep)
    return time


@pytest.fixture
def live(time, monkeypatch, tmp_path):
    """Every provider on loopback, and no ECMWF token."""
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "cdsapirc"))
    monkeypatch.setenv("ECMWF_API_RC_FILE", str(tmp_path / "ecmwfapirc"))
    weather = {"members": 3, "reforecast_members": 2}
    with stand_ins(first_day=date(2015, 1, 1), last_day=date(2023, 12, 31), **weather) as live:
        for name, value in live.environment.items():
            if name.startswith("REGIMECAST_"):
                monkeypatch.setenv(name, value)
        yield live


@pytest.fixture
def small(live, monkeypatch, tmp_path):
    """Opens the settings and store of a service that wants this year's analyses and no drivers."""

    def open_service(settings=f"{OPEN}[drivers]", **providers):
        for name, value in ({"first_year": 2023, "connections": 4} | providers).items():
            monkeypatch.setenv(f"REGIMECAST_PROVIDERS__{name.upper()}", str(value))
        service = deploy(tmp_path, settings)
        return service.settings, service.store

    return open_service

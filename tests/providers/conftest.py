from datetime import UTC, date, datetime, timedelta

import pytest

from tasks.base import clock
from tests.standins import stand_ins
from tests.worlds import deploy


class Time:
    """A clock that moves only when something sleeps. It begins at the issue time of 2026-01-12."""

    moment = datetime(2026, 1, 14, 6, tzinfo=UTC)

    def now(self):
        return self.moment

    def sleep(self, seconds):
        self.moment += timedelta(seconds=seconds)

    def skip(self, **span):
        self.moment += timedelta(**span)

    @property
    def elapsed(self):
        return self.moment - Time.moment


@pytest.fixture
def time(monkeypatch):
    time = Time()
    monkeypatch.setattr(clock, "now", time.now)
    monkeypatch.setattr(clock, "sleep", time.sleep)
    return time


@pytest.fixture
def live(time, monkeypatch, tmp_path):
    """Every provider on loopback, with no credentials file of the user's in reach."""
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "cdsapirc"))
    monkeypatch.setenv("ECMWF_API_RC_FILE", str(tmp_path / "ecmwfapirc"))
    with stand_ins(last_day=date(2026, 12, 31), members=3, reforecast_members=2) as live:
        for name, value in live.environment.items():
            monkeypatch.setenv(name, value)
        yield live


@pytest.fixture
def small(live, monkeypatch, tmp_path):
    """Opens a service that wants this year's analyses, one reforecast year and no drivers."""
    monkeypatch.setenv("REGIMECAST_PROVIDERS__FIRST_YEAR", "2026")

    def open_service(settings="[drivers]", **providers):
        for name, value in ({"reforecast_years": 1} | providers).items():
            monkeypatch.setenv(f"REGIMECAST_PROVIDERS__{name.upper()}", str(value))
        return deploy(tmp_path, settings)

    return open_service


@pytest.fixture
def definition():
    from benchmarks.grib import any_definition

    return any_definition()

"""MARS, through the real ecmwf-api-client in its own process."""

from datetime import date, timedelta
from time import sleep

import pytest

from postproc.errors import InputError
from tasks.archive.catalogue import read_catalogue
from tasks.base import clock
from tasks.sources.ecmwf.fetching import fetch
from tasks.sources.ecmwf.mars import Mars
from tasks.sources.ecmwf.orders import forecast_order, reforecast_order
from tests.standins.datastore import EMBARGO
from tests.standins.server import FOR_EVER
from tests.worlds import deploy

START = date(2026, 1, 12)


@pytest.fixture
def service(small, monkeypatch):
    # The client's process runs in real time.
    monkeypatch.setattr(clock, "sleep", lambda _: sleep(0.05))
    return small('[ensemble]\nsource = "mars"')


@pytest.fixture
def order(service):
    return forecast_order(service.settings.providers, "height", START)


def test_it_serves_the_same_fields_as_ecds(service, order, tmp_path):
    orders = [order, reforecast_order(service.settings.providers, "wind", date(2024, 2, 29))]
    digests = []
    for route in (service, deploy(tmp_path / "ecds", "")):
        assert fetch(route.settings, route.store, orders).messages() == []
        digests.append({(d.name, d.sha256) for d in read_catalogue(route.store).deliveries})
    assert digests[0] == digests[1] and len(digests[0]) == 2


def test_a_stuck_job_is_stopped_and_deleted(live, service, order, time, monkeypatch):
    def until_polled(_):
        sleep(0.05)
        if {path[-2:] for method, path in live.mars.calls if method == "GET"} >= {"/1", "/2"}:
            time.skip(hours=1)

    live.mars.is_stuck = True
    monkeypatch.setattr(clock, "sleep", until_polled)
    assert (
        "not come from MARS"
        in fetch(service.settings, service.store, [order], timedelta(minutes=30)).messages()[0]
    )
    assert sum(method == "DELETE" for method, _ in live.mars.calls) == 2
    live.mars.is_stuck = False
    assert fetch(service.settings, service.store, [order]).messages() == []


def test_a_second_run_leaves_the_first_runs_jobs_alone(live, service, order, time, monkeypatch):
    def second_run(_):
        monkeypatch.setattr(clock, "sleep", time.sleep)
        second = fetch(service.settings, service.store, [order], timedelta(minutes=2))
        assert "not come from MARS" in second.queued[0] and not second.faults
        monkeypatch.setattr(clock, "sleep", lambda _: sleep(0.05))

    submit, submitted = Mars.submit, []
    monkeypatch.setattr(Mars, "submit", lambda *call: submitted.append(call) or submit(*call))
    monkeypatch.setattr(clock, "sleep", second_run)
    assert fetch(service.settings, service.store, [order]).messages() == []
    assert len(submitted) == len(live.mars.submitted) == 2


def test_a_client_that_retries_a_503_is_stopped(live, service, order, time, monkeypatch):
    live.mars.fail("any", 503, times=FOR_EVER)
    monkeypatch.setattr(
        clock, "sleep", lambda _: time.skip(hours=25) if live.mars.calls else sleep(0.05)
    )
    assert "cancelled" in fetch(service.settings, service.store, [order]).messages()[0]


def test_a_start_not_yet_published(live, service, order):
    live.weather.forecast_delay = timedelta(3)
    assert "got 0" in fetch(service.settings, service.store, [order]).absent[order]


def test_the_embargo_is_not_taken_for_a_refused_account(live, service, order):
    live.mars.script("job", EMBARGO, FOR_EVER)
    assert "Restricted access" in fetch(service.settings, service.store, [order]).absent[order]


def test_a_wrong_or_missing_key(service, order, monkeypatch):
    monkeypatch.setenv("ECMWF_API_KEY", "wrong-secret")
    with pytest.raises(InputError, match="MARS refused the account") as refusal:
        fetch(service.settings, service.store, [order])
    assert "wrong-secret" not in str(refusal.value)
    monkeypatch.delenv("ECMWF_API_KEY")
    with pytest.raises(InputError, match="missing or incomplete"):
        fetch(service.settings, service.store, [order])

"""Few requests, full queues, invalid requests, and runs that share the jobs."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import pytest

from tasks.archive.catalogue import KEY as CATALOGUE
from tasks.archive.catalogue import read_catalogue
from tasks.archive.repair import repair_archive
from tasks.base import clock
from tasks.operation.audit import find_damage
from tasks.readers.variables import HEIGHT, VARIABLES
from tasks.sources import top_up, topped_up_for_preview
from tasks.sources.ecmwf import order_book
from tasks.sources.ecmwf.fetching import fetch
from tasks.sources.ecmwf.order_book import OrderBook
from tasks.sources.ecmwf.orders import forecast_order, reforecast_order
from tasks.sources.ecmwf.plans import OrderPlanner
from tasks.sources.ecmwf.source import Ecmwf
from tests.standins.datastore import NO_COMBINATION
from tests.standins.server import FOR_EVER

START = date(2026, 1, 12)
SETS = [date(2025, 12, day) for day in (1, 3, 5, 7)]


@pytest.fixture
def service(small):
    return small(reforecast_years=2)


@pytest.fixture
def sets(service):
    return [reforecast_order(service.settings.providers, "height", day) for day in SETS]


def fetched(service, orders, *wait):
    return fetch(service.settings, service.store, orders, *wait)


def archived(service):
    deliveries = read_catalogue(service.store).deliveries
    return {delivery.set_date: service.store.read(delivery.key) for delivery in deliveries}


def as_the_provider_holds(live, orders):
    def fields(order, control):
        area = HEIGHT.grid.area
        return b"".join(live.weather.runs(0, order.days, range(47), control, area, order.set_date))

    return {order.set_date: fields(order, True) + fields(order, False) for order in orders}


def any_is_deferred(service, orders):
    return any(map(OrderBook(service.settings, service.store).is_deferred, orders))


@pytest.mark.parametrize(
    ("limits", "jobs"),
    [
        pytest.param({}, 1, id="all-at-once"),
        pytest.param({"cost_limit": 101 * 2 * 47 * 2}, 2, id="two-sets-fit"),
        pytest.param({"single_valued": ["day"]}, 4, id="one-set-at-a-time"),
        pytest.param({"single_valued": ["day", "forecast_type"]}, 8, id="one-type-at-a-time"),
    ],
)
def test_sets_and_members_come_in_as_few_jobs_as_the_form_allows(live, service, sets, limits, jobs):
    vars(live.ecds).update(limits)
    assert fetched(service, sets).messages() == []
    assert len(live.ecds.jobs) == jobs
    assert archived(service) == as_the_provider_holds(live, sets)


def test_a_set_that_the_provider_lacks_costs_the_others_nothing(live, service, sets):
    has_run = live.weather.has_run
    live.weather.has_run = lambda start, day=None: day != SETS[1] and has_run(start, day)
    shortfall = fetched(service, sets)
    assert list(shortfall.absent) == [sets.pop(1)] and not shortfall.faults
    assert len(live.ecds.jobs) == 1 and archived(service) == as_the_provider_holds(live, sets)


def test_a_run_takes_its_set_from_the_job_of_another(live, service, sets, time):
    live.ecds.queue_time = timedelta(minutes=5)
    assert fetched(service, sets, timedelta(seconds=1)).queued
    time.skip(minutes=5)
    assert fetched(service, sets[2:3]).messages() == [] and list(archived(service)) == [SETS[2]]
    assert fetched(service, sets[:2] + sets[3:]).messages() == []
    assert len(live.ecds.jobs) == 1 and archived(service) == as_the_provider_holds(live, sets)


def test_a_full_queue_is_waited_out_and_then_filled_again(live, service, time, monkeypatch):
    def others_jobs_end_after_three_hours(seconds):
        time.sleep(max(seconds, 300))
        live.ecds.queue_limit = 8 if time.elapsed > timedelta(hours=3) else 0

    months = [date(2025, month, 1) for month in range(1, 11)]
    orders = [reforecast_order(service.settings.providers, "wind", day) for day in months]
    live.ecds.queue_limit, live.ecds.queue_time = 0, timedelta(minutes=4)
    monkeypatch.setattr(clock, "sleep", others_jobs_end_after_three_hours)
    assert fetched(service, orders).messages() == []
    assert sorted(archived(service)) == months and live.ecds.most_at_once == 4


def test_a_queue_that_stays_full_is_reported_and_puts_nothing_off(live, small, sets):
    service = small(reforecast_years=2, job_hours=0.2)
    live.ecds.queue_limit = 0
    (fault,) = fetched(service, sets).faults
    assert "queue at ECDS stays full" in fault and not any_is_deferred(service, sets)


def test_a_preview_puts_off_no_set_that_did_not_come(live, service, monkeypatch):
    old_set = reforecast_order(service.settings.providers, "height", SETS[0])
    monkeypatch.setattr(Ecmwf, "top_up", lambda source, _: fetched(source, [old_set]).messages())
    monkeypatch.setattr("tasks.sources.SOURCES", (Ecmwf,))
    live.ecds.script("job", "MARS returned no data", FOR_EVER)
    with topped_up_for_preview(service.settings, service.store, [START]):
        assert live.ecds.submitted
    assert not any_is_deferred(service, [old_set])
    top_up(service.settings, service.store, [START])
    assert any_is_deferred(service, [old_set])


@pytest.mark.parametrize("detail", ["level_value has an invalid value", NO_COMBINATION])
def test_an_invalid_request_is_not_taken_for_missing_data(live, service, sets, detail):
    live.ecds.fail("submit", 400, "invalid request", detail, times=FOR_EVER)
    shortfall = fetched(service, sets[:1])
    (fault,) = shortfall.faults
    assert "does not take the request" in fault and detail in fault
    assert not shortfall.absent and not any_is_deferred(service, sets)


def test_fields_of_another_area_do_not_fill_an_order(service, monkeypatch):
    def lacking():
        return [
            o.variable for o in OrderPlanner(service.settings, service.store).forecasts([START])
        ]

    fetched(service, OrderPlanner(service.settings, service.store).forecasts([START]))
    # Version 1 of the catalogue named no area.
    catalogue = json.loads(service.store.read(CATALOGUE)) | {"format_version": 1}
    for delivery in catalogue["deliveries"]:
        delivery["name"] = delivery["name"].partition(", area")[0]
    service.store.write(CATALOGUE, json.dumps(catalogue).encode())
    assert lacking() == []
    wider = replace(HEIGHT.grid, area=(90, -90, 21, 60))
    monkeypatch.setitem(VARIABLES, "height", replace(HEIGHT, grid=wider))
    assert lacking() == ["height"]


def test_of_runs_that_race_for_a_request_one_wins(service):
    request = (forecast_order(service.settings.providers, "height", START),)
    books = [OrderBook(service.settings, service.store) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda book: book.claim(request), books)) == 1


@pytest.mark.parametrize("end", ["silence", "kill"])
def test_a_claim_is_taken_over_once_its_run_has_ended(service, time, monkeypatch, end):
    def claimed():
        return OrderBook(service.settings, service.store).claim(request)

    request = (forecast_order(service.settings.providers, "height", START),)
    waiting = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as owner:
        with monkeypatch.context() as patch:
            patch.setattr(order_book.os, "getpid", lambda: owner.pid)
            assert claimed()
        assert not claimed()
        if end == "silence":
            time.skip(minutes=11)
        else:
            owner.kill()
            owner.wait()
        assert claimed()


def test_what_the_archive_has_lost_is_rebuilt_or_else_fetched_again(live, service):
    settings, store = service.settings, service.store
    planner = OrderPlanner(settings, store)
    fetched(service, planner.analyses()[0] + planner.forecasts([START]))
    analysis, run, _ = read_catalogue(store).deliveries
    year = store.read(key := "archive/height/2026.npz")
    store.write(key, year[:100])
    assert repair_archive(store) == [] and store.read(key) == year

    for lost in (key, analysis.key, run.key):
        store.delete(lost)
    store.write(order_book.KEY, b"{")
    assert repair_archive(store) == []
    planner = OrderPlanner(settings, store)
    orders = planner.analyses()[0] + planner.forecasts([START])
    assert len(orders) == 2 and fetched(service, orders).messages() == []
    assert store.read(key) == year and not find_damage(store)

"""Each fault that people meet at CDS and ECDS, through the real client."""

import itertools
from dataclasses import replace
from datetime import date, timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest

from postproc.errors import InputError
from tasks.archive.analyses import last_archived_day
from tasks.archive.catalogue import read_catalogue
from tasks.base import clock
from tasks.readers.variables import HEIGHT
from tasks.sources.ecmwf import datastore
from tasks.sources.ecmwf.calendars import days_between
from tasks.sources.ecmwf.fetching import fetch
from tasks.sources.ecmwf.orders import analysis_orders, forecast_order, reforecast_order
from tests.standins.datastore import EMBARGO, TOKEN
from tests.standins.server import FOR_EVER, Rejection
from tests.worlds import snapshot

START = date(2026, 1, 12)
HOUR = timedelta(hours=1)


class Killed(BaseException):
    pass


@pytest.fixture
def service(small):
    return small()


@pytest.fixture
def order(service):
    return forecast_order(service.settings.providers, "height", START)


def held(service):
    return read_catalogue(service.store).deliveries


def whole_forecast(live):
    parts = (
        live.weather.runs(0, [START], range(47), control, HEIGHT.grid.area)
        for control in (True, False)
    )
    return b"".join(message for part in parts for message in part)


def arrives_whole(live, service, order):
    assert fetch(service.settings, service.store, [order]).messages() == []
    (delivery,) = held(service)
    assert service.store.read(delivery.key) == whole_forecast(live)
    assert service.store.keys("archive/arriving/") == []


def test_a_start_at_its_real_size_and_grid_arrives_as_planned(live, small):
    live.weather.step, live.weather.members = 1.5, 101
    service = small(forecast_members=101)
    orders = [forecast_order(service.settings.providers, v, START) for v in ("height", "wind")]
    assert fetch(service.settings, service.store, orders).messages() == []
    sizes = [len(service.store.read(delivery.key)) for delivery in held(service)]
    assert sizes == pytest.approx([order.size for order in orders], rel=0.02)


def test_a_service_that_never_answers_is_given_up_quickly(live, service, order, time):
    live.ecds.fail("any", 503, times=FOR_EVER)
    (fault,) = fetch(service.settings, service.store, [order]).messages()
    assert "ECDS is not answering" in fault and "503" in fault
    assert time.elapsed < timedelta(minutes=1)


def test_503_for_ever_after_submission_ends_and_the_jobs_are_kept(live, service, order, time):
    live.ecds.fail("poll", 503, times=FOR_EVER)
    (fault,) = fetch(service.settings, service.store, [order]).messages()
    assert "not answering" in fault
    assert timedelta(minutes=20) < time.elapsed <= timedelta(minutes=31)
    live.ecds.recover()
    arrives_whole(live, service, order)
    assert len(live.ecds.submitted) == 1


def test_one_provider_down_does_not_stop_the_other(live, service, order):
    live.cds.fail("any", 503, times=FOR_EVER)
    (fault,) = fetch(
        service.settings, service.store, [*analysis_orders("height", [date(2026, 1, 1)]), order]
    ).messages()
    assert fault.startswith("CDS") and [d.name for d in held(service)] == [order.name]


def test_a_job_queued_past_its_deadline_is_cancelled(live, small, order, time):
    live.ecds.queue_time = timedelta(days=30)
    (fault,) = fetch((service := small(job_hours=0.2)).settings, service.store, [order]).messages()
    assert "still queued after 0.2 hours" in fault
    assert time.elapsed < HOUR and not live.ecds.outstanding
    live.ecds.queue_time = timedelta(0)
    arrives_whole(live, service, order)


def test_a_429_while_polling_is_waited_out(live, service, order, time):
    live.ecds.fail("poll", 429, "rate limit exceeded", headers={"Retry-After": 400})
    arrives_whole(live, service, order)
    assert 400 <= time.elapsed.total_seconds() < 600 and len(live.ecds.submitted) == 1


def test_a_request_over_the_cost_limit_is_split(live, service, order):
    live.ecds.cost_limit = 101 * 15
    assert fetch(service.settings, service.store, [order]).messages() == []
    assert len(live.ecds.submitted) == 4
    (delivery,) = held(service)
    pieces = service.store.read(delivery.key).split(b"7777GRIB")
    assert len(pieces) == 3 * 47


def test_a_limit_that_no_split_meets_ends(live, service, order):
    live.ecds.cost_limit = 1
    (fault,) = fetch(service.settings, service.store, [replace(order, leads=(0, 1))]).messages()
    assert "cost limits exceeded" in fault and not held(service)


def test_a_licence_not_accepted_stops_at_once_with_the_link(live, service, order):
    live.ecds.licence_accepted = False
    with pytest.raises(InputError, match=r"datasets/s2s-forecasts\?tab=download#manage-licences"):
        fetch(service.settings, service.store, [order])
    assert sum(path.endswith("execution") for _, path in live.ecds.calls) == 1


def test_a_wrong_token_is_named_and_not_shown(service, order, monkeypatch):
    monkeypatch.setenv("CDSAPI_KEY", "wrong-secret")
    with pytest.raises(InputError, match="refused the token") as refusal:
        fetch(service.settings, service.store, [order])
    assert "wrong-secret" not in str(refusal.value)


def test_the_token_may_come_from_the_providers_file(live, service, order, monkeypatch, tmp_path):
    monkeypatch.delenv("CDSAPI_KEY")
    with pytest.raises(InputError, match="token for ECDS is missing"):
        fetch(service.settings, service.store, [order])
    (tmp_path / "cdsapirc").write_text("key: 12345:obsolete")
    with pytest.raises(InputError, match="not one that it issues today"):
        fetch(service.settings, service.store, [order])
    (tmp_path / "cdsapirc").write_text(f'url: {live.cds.url}/api\r\nkey: "{TOKEN}"\r\n')
    arrives_whole(live, service, order)
    assert not any(TOKEN.encode() in data for data in snapshot(tmp_path / "store").values())


def test_a_start_not_yet_published_is_not_queued(live, service, order, time):
    live.weather.forecast_delay = timedelta(hours=55)
    shortfall = fetch(service.settings, service.store, [order])
    assert "not published it yet" in shortfall.absent[order] and not live.ecds.submitted
    time.skip(hours=1)
    arrives_whole(live, service, order)


def test_a_job_that_meets_the_embargo_is_not_repeated(live, service, order):
    live.ecds.script("job", f"MARS has returned an error. {EMBARGO}", FOR_EVER)
    shortfall = fetch(service.settings, service.store, [order])
    assert order in shortfall.absent and not shortfall.faults and len(live.ecds.submitted) == 1
    live.ecds.recover()
    arrives_whole(live, service, order)


def other_start(live):
    return live.weather.runs(0, [date(2026, 1, 8)], range(47), True, HEIGHT.grid.area)


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda m, _: m[:47], "lacks 47 of 94 fields"),
        (lambda m, _: m[:-1], "lead 46"),
        (lambda m, _: [*m[:-1], m[-1][:-30]], "cut short"),
        (lambda m, live: other_start(live), "2026-01-08, lead 0, member 0, which was not asked"),
        (lambda m, _: m + m[:1], "twice"),
        (lambda m, _: [b"<html>Maintenance</html>"], "not GRIB"),
    ],
    ids=["members", "steps", "cut", "date", "twice", "page"],
)
def test_a_successful_reply_that_is_wrong_never_enters(live, service, order, tamper, cause):
    live.ecds.script("contents", lambda messages: tamper(messages, live), FOR_EVER)
    (fault,) = fetch(service.settings, service.store, [order]).messages()
    assert cause in fault and not held(service)
    live.ecds.recover()
    arrives_whole(live, service, order)


def test_another_reforecast_set_is_refused(live, service):
    order = reforecast_order(service.settings.providers, "height", date(2026, 1, 5))
    other = live.weather.runs(0, order.days, range(47), True, HEIGHT.grid.area, date(2025, 1, 5))
    live.ecds.script("contents", lambda _: other, FOR_EVER)
    assert "set 2025-01-05" in fetch(service.settings, service.store, [order]).messages()[
        0
    ] and not held(service)


def test_a_zipped_reply_is_unpacked(live, service, order):
    def zipped(messages):
        with ZipFile(content := BytesIO(), "w") as bundle:
            bundle.writestr("data.grib", b"".join(messages))
        return [content.getvalue()]

    live.ecds.script("contents", zipped)
    arrives_whole(live, service, order)


def test_an_ensemble_that_has_grown_is_taken(live, service, order):
    arrives_whole(live, service, replace(order, members=range(2)))


@pytest.mark.parametrize("lost", [slice(10, 11), slice(20, None)], ids=["inside", "end"])
def test_old_analyses_with_days_missing_are_refused(live, service, lost):
    orders = analysis_orders("height", days_between(date(2025, 1, 1), date(2025, 1, 31)))
    live.cds.script("contents", lambda m: [one for one in m if one not in m[lost]], FOR_EVER)
    assert (
        f"2025-01-{lost.start + 1}" in fetch(service.settings, service.store, orders).messages()[0]
    )
    assert last_archived_day(service.store) is None


def test_the_newest_analyses_may_end_early(live, service):
    orders = analysis_orders("height", days_between(date(2026, 1, 1), date(2026, 1, 12)))
    assert fetch(service.settings, service.store, orders).messages() == []
    assert str(last_archived_day(service.store)) == "2026-01-08"


def test_a_broken_download_is_repeated_without_a_new_job(live, service, order):
    live.ecds.script("cut", True)
    live.ecds.fail("download", 503)
    arrives_whole(live, service, order)
    assert len(live.ecds.submitted) == 1


def test_a_download_that_outlasts_its_deadline_is_given_up(service, order, monkeypatch):
    monkeypatch.setattr(datastore, "LONGEST_DOWNLOAD", -HOUR)
    assert "took over an hour" in fetch(service.settings, service.store, [order]).messages()[
        0
    ] and not held(service)


def test_expired_results_are_ordered_again(live, service, order, time):
    live.ecds.queue_time = timedelta(minutes=5)
    assert (
        "not come"
        in fetch(service.settings, service.store, [order], timedelta(seconds=1)).messages()[0]
    )
    time.skip(days=3)
    arrives_whole(live, service, order)
    assert len(live.ecds.submitted) == 2


def test_a_failed_job_is_tried_again(live, service, order):
    live.ecds.script("job", "MARS has returned an error")
    arrives_whole(live, service, order)


def test_a_crowded_queue_is_used_more_gently(live, service):
    live.ecds.queue_limit, live.ecds.queue_time = 1, timedelta(minutes=3)
    orders = [forecast_order(service.settings.providers, v, START) for v in ("height", "wind")]
    assert (
        fetch(service.settings, service.store, orders).messages() == [] and len(held(service)) == 2
    )


def test_a_lost_acknowledgement_makes_no_second_job(live, service, order):
    live.ecds.script("acknowledge", Rejection(504, "read timeout error"))
    arrives_whole(live, service, order)
    assert len(live.ecds.submitted) == 1


@pytest.mark.parametrize("writes", range(1, 5))
def test_a_kill_at_any_write_loses_nothing(live, service, order, monkeypatch, writes):
    write, count = type(service.store).write, itertools.count(1)

    def dying(store, key, content):
        if next(count) == writes:
            raise Killed
        write(store, key, content)

    with monkeypatch.context() as patch:
        patch.setattr(type(service.store), "write", dying)
        with pytest.raises(Killed):
            fetch(service.settings, service.store, [order])
    assert fetch(service.settings, service.store, [] if held(service) else [order]).messages() == []
    assert service.store.read(held(service)[0].key) == whole_forecast(live)
    assert len(live.ecds.submitted) == 1


def test_an_order_that_another_run_completes_is_not_placed_again(
    live, service, order, time, monkeypatch
):
    def other_run(seconds):
        monkeypatch.setattr(clock, "sleep", time.sleep)
        fetch(service.settings, service.store, [order])

    monkeypatch.setattr(clock, "sleep", other_run)
    arrives_whole(live, service, order)
    assert len(live.ecds.submitted) == 1


def test_a_provider_that_fails_every_order_is_left_alone(live, service):
    live.cds.script("job", "MARS has returned an error", FOR_EVER)
    days = [date(year, month, 1) for year in (2023, 2024) for month in range(1, 13)]
    faults = fetch(service.settings, service.store, analysis_orders("height", days)).messages()
    assert len(faults) == 11 and "doctor" in faults[-1]

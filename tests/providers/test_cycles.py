"""What a bootstrap and each cycle's top-up order, and what they leave for later."""

import logging
import re
from datetime import date, timedelta

import numpy as np
import pytest

from postproc.cases.bias import ModelClimate
from postproc.cases.delays import Protocol
from postproc.errors import InputError, ServiceError
from tasks.archive.analyses import archived_years
from tasks.archive.catalogue import read_catalogue
from tasks.archive.loading import load_inputs
from tasks.base import clock
from tasks.sources import top_up
from tasks.sources.ecmwf.source import Ecmwf
from tasks.sources.filling import describe_plan, fill_archive, plan_bootstrap
from tasks.sources.progress import backfill_complete, model_cycles
from tasks.sources.source import Refusal
from tests.standins.server import FOR_EVER
from tests.worlds import deploy

START = date(2026, 1, 12)
PLAIN = '[regimes]\npatterns = "fit"\n[drivers]\n'
ANALYSIS_ONLY = f'[ensemble]\nsource = "none"\n{PLAIN}'


def held(service, kind):
    return [d for d in read_catalogue(service.store).deliveries if d.kind == kind]


@pytest.mark.parametrize(("month", "requests"), [(1, 12), (10, 14)])
def test_the_default_quick_bootstrap_is_about_a_dozen_requests(time, tmp_path, month, requests):
    time.moment = time.moment.replace(month=month)
    service = deploy(tmp_path, "")
    plan = describe_plan(plan_bootstrap(service.settings, service.store, quick=True))
    assert f"ECDS: {requests} request(s)" in plan and re.search(r"\nTotal: 0\.\d+ GB$", plan)
    orders = Ecmwf(service.settings, service.store).bootstrap_orders(quick=False)[1]
    sets = {order.set_date for order in orders} - {None}
    assert len(sets) == len({(day.month, day.day) for day in sets}) == 186
    (_patterns, ecmwf, *_) = plan_bootstrap(service.settings, service.store, quick=False)
    assert 105 <= ecmwf.requests <= 120


def test_a_killed_bootstrap_resumes_with_four_jobs_and_no_second_submission(
    live, small, time, monkeypatch
):
    service = small(PLAIN)
    live.cds.queue_time = live.ecds.queue_time = timedelta(seconds=3)
    most, naps = [], iter(range(1000))

    def dying(seconds):
        most.append(len(live.cds.outstanding) + len(live.ecds.outstanding))
        time.sleep(seconds)
        if next(naps) in (1, 6):
            raise KeyboardInterrupt

    monkeypatch.setattr(clock, "sleep", dying)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fill_archive(service.settings, service.store, quick=True)
    assert fill_archive(service.settings, service.store, quick=True) == []
    assert max(most) == 4
    assert (len(live.cds.jobs), len(live.ecds.jobs)) == (1, 4)
    assert (
        fill_archive(service.settings, service.store, quick=True) == [] and len(live.ecds.jobs) == 4
    )


def test_a_full_bootstrap_completes_despite_a_gap_at_the_provider(live, small, caplog):
    service = small(PLAIN, reforecast_stride=6)
    has_run = live.weather.has_run
    gap = date(2025, 2, 5)
    live.weather.has_run = lambda start, set_date=None: set_date != gap and has_run(start, set_date)
    assert not backfill_complete(service.settings, service.store)
    assert fill_archive(service.settings, service.store) == []
    assert "reforecast of 2025-02-05" in caplog.text and backfill_complete(
        service.settings, service.store
    )
    assert len({d.set_date.month for d in held(service, "reforecast")}) == 12


def test_each_cycle_adds_what_is_new_and_not_the_backfill(live, small, time):
    service = small(PLAIN)
    assert top_up(service.settings, service.store, [START]) == []
    first = {d.set_date for d in held(service, "reforecast")}
    assert 3 < len(first) < 10 and min(first) >= START - timedelta(45)
    time.skip(days=3)
    assert top_up(service.settings, service.store, [date(2026, 1, 15)]) == []
    assert len(held(service, "forecast")) == 4
    assert date(2026, 1, 13) in {d.set_date for d in held(service, "reforecast")}
    assert live.cds.submitted[-1]["day"] == ["09", "10", "11"]
    asked = [str(request) for request in live.ecds.submitted]
    assert len(asked) == len(set(asked))


def test_slow_reforecasts_do_not_hold_up_a_bulletin(live, small, time):
    service = small(PLAIN)
    fill_archive(service.settings, service.store, quick=True)
    live.ecds.queue_time = timedelta(hours=2)
    assert top_up(service.settings, service.store, [START]) == []
    assert time.elapsed < timedelta(minutes=5) and live.ecds.outstanding
    time.skip(hours=3)
    before = len(held(service, "reforecast"))
    top_up(service.settings, service.store, [START])
    assert len(held(service, "reforecast")) > before


def test_a_slow_forecast_is_waited_for_once_and_then_looked_in_on(live, small, time):
    service = small(PLAIN, wait_minutes=2)
    live.ecds.queue_time = timedelta(minutes=20)
    assert (
        "height forecast of 2026-01-12 has not come"
        in top_up(service.settings, service.store, [START])[0]
    )
    assert timedelta(minutes=2) <= (waited := time.elapsed) < timedelta(minutes=4)
    assert top_up(service.settings, service.store, [START]) and time.elapsed == waited
    time.skip(minutes=20)
    top_up(service.settings, service.store, [START])
    assert len(held(service, "forecast")) == 2


def test_a_refused_licence_lets_a_live_bulletin_go_but_stops_a_replay(live, small):
    service = small(PLAIN)
    live.ecds.licence_accepted = False
    (fault,) = top_up(service.settings, service.store, [START])
    assert isinstance(fault, Refusal) and "manage-licences" in fault and held(service, "analysis")
    for stopped in (
        lambda: top_up(service.settings, service.store, [date(2026, 1, 8)]),
        lambda: fill_archive(service.settings, service.store),
    ):
        with pytest.raises(InputError, match="manage-licences"):
            stopped()


@pytest.mark.parametrize("trouble", ["not answering", "has not come"])
def test_a_replay_waits_out_an_outage_or_a_queue(live, small, time, trouble):
    service, past = small(PLAIN), date(2026, 1, 8)
    if trouble == "not answering":
        live.ecds.fail("any", 503, times=FOR_EVER)
    else:
        live.ecds.queue_time = timedelta(hours=5)
    with pytest.raises(ServiceError, match=trouble):
        top_up(service.settings, service.store, [past])
    live.ecds.recover()
    live.ecds.queue_time = timedelta(0)
    time.skip(hours=5)
    assert top_up(service.settings, service.store, [past]) == [] and held(service, "forecast")


def test_a_set_that_always_comes_short_does_not_keep_the_archive_incomplete(live, small, time):
    service = small(PLAIN, reforecast_stride=6)
    whole = live.ecds.messages

    def short(request):
        if (request["year"], request["month"]) != (["2025"], ["02"]) or "05" not in request["day"]:
            return whole(request)
        lost = whole(request | {"day": ["05"]})[-1]
        return [message for message in whole(request) if message != lost]

    live.ecds.messages = short
    faults = fill_archive(service.settings, service.store)
    assert faults and all("reforecast of 2025-02-05" in fault for fault in faults)
    assert backfill_complete(service.settings, service.store)


def test_an_outage_and_a_late_analysis_are_returned_in_words(live, small):
    service = small(ANALYSIS_ONLY)
    live.cds.fail("any", 503, times=FOR_EVER)
    assert "CDS is not answering" in top_up(service.settings, service.store, [START])[0]
    live.cds.recover()
    live.weather.analysis_delay = timedelta(9)
    assert top_up(service.settings, service.store, [START]) == [
        "ERA5 is late: it ends on 2026-01-05, and 2026-01-08 is due."
    ]
    assert "available yet" in top_up(service.settings, service.store, [START])[0]


def test_preliminary_days_are_marked_and_replaced_when_final(live, small, time):
    service = small(f'{ANALYSIS_ONLY}spv = "default"')
    top_up(service.settings, service.store)
    (before,) = archived_years(service.store, "height")
    assert before["preliminary"].all()
    time.skip(days=80)
    top_up(service.settings, service.store)  # the missing days
    top_up(
        service.settings, service.store
    )  # January, which is now whole and old enough to be final
    asked = len(live.cds.jobs)
    # Still preliminary at the provider, so they are not asked for again at once.
    top_up(service.settings, service.store)
    assert len(live.cds.jobs) == asked
    time.skip(days=20)
    assert top_up(service.settings, service.store) == []
    for variable in ("wind", "height"):
        (after,) = archived_years(service.store, variable)
        np.testing.assert_array_equal(after["preliminary"], after["day"] >= date(2026, 2, 1))
    np.testing.assert_allclose(before["values"] - after["values"][:8], 30 / 9.80665, atol=0.05)


def test_an_upgrade_is_noticed_and_the_old_cycle_serves(live, small, definition, caplog):
    live.weather.upgrade = date(2026, 1, 10)
    service = small(PLAIN, first_year=2025)
    with caplog.at_level(logging.WARNING):
        top_up(service.settings, service.store, [START])
    assert "model cycle new to the archive" in caplog.text
    assert model_cycles(service.settings, service.store) == ["process 161", "process 162"]
    inputs = load_inputs(service.settings, service.store, definition)
    (run,) = (run for run in inputs.runs if not run.reforecast)
    assert np.isfinite(run.values).all() and len(run.values) == live.weather.members
    climate = ModelClimate(
        inputs, run.model, cut_off=np.datetime64(START), protocol=Protocol.OPERATIONAL
    )
    assert (run.cycle, climate.biases([run])[0].cycle) == ("process 162", "process 161")

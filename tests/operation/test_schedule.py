"""What the scheduled flows do, by the clock and by what the store lacks."""

import os
from datetime import date, timedelta
from time import sleep
from unittest.mock import patch

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

from flows.bootstrap import bootstrap_flow
from flows.issue import issue_flow
from flows.jobs import Job, jobs
from flows.train import train_flow
from flows.verify import verify_flow
from flows.watch import watch_flow
from postproc.errors import ServiceError
from tasks.base.settings import Settings
from tasks.base.settings.schedule import WEEKDAYS, ScheduleSettings
from tasks.base.store.objects import StoreUnavailable
from tasks.bulletin.published import read_bulletin
from tasks.bulletin.publishing import publish
from tasks.operation.retraining import TrainingTriggers, note_training
from tasks.releases.index import read_releases
from tasks.sources.simulated.source import Simulation, _Provider
from tasks.sources.source import Refusal
from tests.operation.reader import Reader
from tests.operation.servers import told
from tests.operation.world import HOUR, SETTINGS, STARTS, clock_at, issue_time
from tests.worlds import deploy


@given(st.sets(st.sampled_from(WEEKDAYS), min_size=1), st.integers(0, 240))
def test_cron_fires_at_the_issue_times(weekdays, delay):
    schedule = ScheduleSettings(weekdays=sorted(weekdays), delay_hours=delay)
    expected = list(map(schedule.issue_time, schedule.starts(date(2025, 3, 20), date(2025, 4, 5))))
    fired = CronSim(schedule.cron(), expected[0] - timedelta(minutes=1))
    assert [next(fired) for _ in expected] == expected


def test_bulletins_go_out_on_wednesday_and_saturday_at_six():
    assert jobs(Settings())["issue"].cron == "0 6 * * 3,6"


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ('[operation]\nwatch_cron = "hourly"', "five fields"),
        ('[operation]\nwatch_cron = "0 0 * * * *"', "five fields"),
        ('[s3]\nendpoint = "127.0.0.1:8333"', "http:// and name a host"),
        ('[s3]\nendpoint = "http://me:hunter22@127.0.0.1"', "no secret"),
    ],
)
def test_a_bad_setting_is_named(offline_cli, tmp_path, line, word):
    (tmp_path / "regimecast.toml").write_text(line)
    assert "hunter22" not in offline_cli("serve").refused(word).err


def test_serve_refuses_to_start_without_a_token(offline_cli, monkeypatch):
    monkeypatch.setenv("CDSAPI_RC", os.devnull)
    offline_cli("serve").refused("CDSAPI_KEY")


def test_after_downtime_the_newest_goes_first_and_the_gaps_are_replays(real_record, run):
    config, order = str(real_record.store.root.with_name("regimecast.toml")), []
    starts = [date(2010, 1, day) for day in (4, 7, 11)]

    def note(store, bulletin, members):
        order.append((bulletin.start, bulletin.kind))
        return publish(store, bulletin, members)

    run.scheduled_start_time = issue_time(starts[0])
    with clock_at(issue_time(starts[2]) + HOUR), patch("flows.publication.publish", note):
        issue_flow.fn(config)
    assert order == [(starts[2], "live"), (starts[0], "replay"), (starts[1], "replay")]
    assert Reader(real_record.store).json("latest.json")["start"] == str(starts[2])


def test_a_clock_behind_the_servers_does_not_lose_the_start(world, time, run):
    run.scheduled_start_time = issue_time(STARTS[1])
    time.moment = run.scheduled_start_time - timedelta(seconds=20)
    issue_flow.fn()
    assert Reader(world.store).look() == [str(STARTS[1])]


@pytest.mark.parametrize(("hours_late", "published_after"), [(6, 8), (13, 12)])
def test_late_data_is_awaited_until_the_deadline(
    world, time, run, sentry, hours_late, published_after
):
    due, offers = issue_time(STARTS[1]), _Provider.offers
    time.moment = due

    def held_back(provider):
        late = time.moment < due + hours_late * HOUR
        return (offer for offer in offers(provider) if not (late and offer[0].kind == "forecast"))

    with patch.object(_Provider, "offers", held_back):
        issue_flow.fn()
    bulletin = read_bulletin(world.store, STARTS[1])
    assert bulletin.issued_at == due + published_after * HOUR
    if hours_late < 12:
        assert (bulletin.degraded, sentry.events) == ([], [])
    else:
        (warning,) = sentry.events
        assert "no ensemble" in bulletin.degraded[0] and bulletin.degraded[0] in told(warning)
        assert (warning["level"], warning["tags"]["start"]) == ("warning", str(STARTS[1]))


def test_a_refusal_alerts_at_once(world, run, sentry):
    with patch("flows.verify.top_up", return_value=[Refusal("Accept it."), "It is slow."]):
        issue_flow.fn()
    assert [told(event).strip() for event in sentry.events] == ["Accept it."]


def test_gaps_give_way_to_the_next_live_bulletin(world, time, run):
    run.scheduled_start_time, time.moment = issue_time(STARTS[0]), issue_time(STARTS[2])

    def slow(store, bulletin, members):
        if bulletin.start == STARTS[0]:
            time.moment = issue_time(STARTS[3])
        return publish(store, bulletin, members)

    with patch("flows.publication.publish", slow):
        issue_flow.fn()
    assert Reader(world.store).look() == [str(STARTS[2]), str(STARTS[0])]


def test_the_watch_starts_a_missed_cycle_and_alerts_once_it_is_overdue(world, time, run, sentry):
    issue_flow.fn()
    watch_flow.fn()
    assert run.asked == []
    time.moment = issue_time(STARTS[1]) + 12 * HOUR
    watch_flow.fn()
    assert (run.asked, sentry.events) == (["issue"], [])
    for _ in range(2):
        time.moment += HOUR
        with pytest.raises(ServiceError, match=f"{STARTS[1]} was due"):
            watch_flow.fn()
    first, second = sentry.events
    assert first["fingerprint"] == second["fingerprint"]


@pytest.mark.parametrize("paused", [[], ["issue"]])
def test_the_first_watch_after_downtime_says_that_it_is_catching_up(
    world, time, run, sentry, caplog, paused
):
    issue_flow.fn()
    watch_flow.fn()
    time.moment, run.paused = issue_time(STARTS[3]) + 20 * HOUR, paused
    if not paused:
        # Prefect runs the rounds that it had scheduled, one after another.
        for _ in range(2):
            watch_flow.fn()
        assert (run.asked, sentry.events) == (["issue"] * 2, []) and "catching up" in caplog.text
        time.moment += HOUR
    with pytest.raises(ServiceError, match="Paused in Prefect: issue" if paused else "was due"):
        watch_flow.fn()


def test_only_the_watch_checks_in_with_sentry_by_default(world, run, sentry):
    for job in (issue_flow, verify_flow, watch_flow):
        job.fn()
    assert {entry["monitor_slug"] for entry in sentry.received("check_in")} == {"regimecast-watch"}


def test_no_training_is_owed_to_a_store_that_was_trained_by_hand(world, run):
    world.store.delete("operation/training.json")
    watch_flow.fn()
    assert run.asked == ["issue"]


def test_a_new_service_publishes_from_the_quick_archive_and_then_fetches_the_rest(world, run):
    world.store.delete("operation/training.json")
    world.store.delete("releases/index.json")
    fetched = []

    def fill(source, *, quick):
        fetched.append("quick" if quick else "all")
        # Every real delivery rewrites the catalogue.
        world.store.write("archive/catalogue.json", world.store.read("archive/catalogue.json"))
        return []

    def is_filled(source, *, quick):
        return "all" in fetched or (quick and "quick" in fetched)

    with patch.multiple(Simulation, fill=fill, is_filled=is_filled):
        for job in (watch_flow, bootstrap_flow, train_flow, issue_flow, bootstrap_flow):
            job.fn()
    assert run.asked == ["bootstrap", "train", "issue", "bootstrap", "train"]
    assert fetched == ["quick", "all"]
    assert Reader(world.store).look() == [str(STARTS[0])]


def test_an_empty_service_asks_for_its_archive_and_raises_no_alarm(
    tmp_path, time, run, sentry, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    service = deploy(tmp_path, SETTINGS)
    for job in (issue_flow, verify_flow, train_flow, watch_flow):
        job.fn()
    assert (run.asked, sentry.events) == (["bootstrap"], [])
    assert read_releases(service.store).releases == []
    with patch("flows.bootstrap.fill_archive", return_value=["No."]), pytest.raises(ServiceError):
        bootstrap_flow.fn()
    assert len(sentry.events) == 1


def test_a_training_is_owed_from_the_bootstraps_end_until_it_has_a_verdict(world, time, run):
    time.moment = issue_time(STARTS[1])
    note_training(world.store, TrainingTriggers(backfill_complete=False))
    bootstrap_flow.fn()
    assert run.asked == ["train"]
    with (
        patch("tasks.releases.training.save_release", side_effect=StoreUnavailable("Away.")),
        pytest.raises(StoreUnavailable),
    ):
        train_flow.fn()
    watch_flow.fn()
    assert run.asked[1:] == ["issue", "train"]
    with (
        patch("tasks.releases.training.skill_fault", return_value="it is worse"),
        pytest.raises(ServiceError, match="it is worse"),
    ):
        train_flow.fn()
    watch_flow.fn()
    assert run.asked[3:] == ["issue"]


def test_a_run_that_hangs_is_ended_and_reported(world, run, sentry, monkeypatch):
    monkeypatch.setenv("REGIMECAST_OPERATION__MONITORS", '["verify"]')
    with (
        patch("flows.jobs.jobs", return_value={"verify": Job("0 0 * * *", timedelta(seconds=1))}),
        patch("flows.verify.top_up", lambda *arguments: sleep(60)),
        pytest.raises(TimeoutError),
    ):
        verify_flow.fn()
    assert (len(sentry.events), sentry.received("check_in")[-1]["status"]) == (1, "error")

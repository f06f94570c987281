"""`regimecast status` and `regimecast withdraw`."""

import json
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from flows.issue import issue_flow
from flows.verify import verify_flow
from tasks.bulletin.published import bulletin_key
from tasks.operation.status import overview
from tests.operation.reader import Reader
from tests.operation.servers import BUCKET
from tests.operation.world import HOUR, STARTS, in_bucket, issue_time
from tests.worlds import snapshot


def test_status_is_healthy_while_all_that_is_due_is_there(
    world, time, run, offline_cli, monkeypatch
):
    monkeypatch.setenv("REGIMECAST_OPERATION__CATCH_UP_DAYS", "0")
    assert offline_cli("status").status == 1
    issue_flow.fn()
    shown = offline_cli("status").succeeded().out
    assert all(words in shown for words in ("Healthy", "SIMULATED", "Sat 2024-07-06 06:00", "mjo"))
    time.moment = issue_time(STARTS[12]) + 13 * HOUR
    late = offline_cli("status")
    assert late.status == 1
    assert f"{STARTS[12]} was due" in late.err and "Verification is overdue for 1" in late.err
    verify_flow.fn()
    verified = offline_cli("status")
    (week,) = Reader(world.store).json(f"bulletins/{STARTS[0]}/verification.json")["weeks"][1:2]
    errors = [f"{week['scores'][name]['share_active']:.4f}" for name in ("blend", "climatology")]
    assert ["blend", "1", *errors] in [line.split() for line in verified.out.splitlines()]
    assert "Verification is overdue" not in verified.err


def test_status_says_when_the_release_is_old(world, time):
    time.moment = datetime(2025, 6, 1, tzinfo=UTC)
    assert "old" not in overview(world.settings, world.store)["Release"]
    time.moment = datetime(2025, 8, 1, tzinfo=UTC)
    assert "(old: " in overview(world.settings, world.store)["Release"]


def test_freshness_is_what_a_reader_without_keys_gets(
    world_folder, s3, time, run, offline_cli, tmp_path, monkeypatch
):
    service = in_bucket(world_folder, tmp_path, s3, f"s3://{BUCKET}/private")
    issue_flow.fn()
    url = f"{s3}/{BUCKET}/private/public"
    monkeypatch.setenv("REGIMECAST_OPERATION__PUBLIC_URL", url)
    closed = offline_cli("status")
    assert closed.status == 1 and f"status 403 for {url}/v1/latest.json" in closed.err
    for key in service.store.keys("public/"):
        service.store.client.put_object(
            Bucket=BUCKET,
            Key=key.replace("public/", "public/mirror/"),
            Body=service.store.read(key),
        )
    monkeypatch.setenv("REGIMECAST_OPERATION__PUBLIC_URL", f"{s3}/{BUCKET}/public/mirror/")
    offline_cli("status").succeeded()
    service.store.client.put_object(
        Bucket=BUCKET, Key="public/mirror/v1/latest.json", Body=b"<html>Sign in</html>"
    )
    assert "something other than" in offline_cli("status").err


def test_every_reader_learns_of_a_withdrawal(world, time, run, offline_cli, tmp_path):
    start, reason = STARTS[0], 'The <b>ensemble</b> was "wrong" é'
    issue_flow.fn()
    published, reader = world.store.read(bulletin_key(start)), Reader(world.store)
    offline_cli("withdraw", "--start", start, "--reason", f" {reason}\n").succeeded()

    assert world.store.read(bulletin_key(start)) == published
    assert reader.json(f"bulletins/{start}/withdrawal.json")["reason"] == reason
    assert reader.json("index.json")["bulletins"][0]["withdrawn"] == reason
    marks = {"withdrawn": reason, "degraded": [f"Withdrawn: {reason}"]}
    assert reader.json("latest.json") == json.loads(published) | marks
    assert reason in offline_cli("status").out

    before = snapshot(tmp_path / "store")
    time.moment += timedelta(minutes=1)
    issue_flow.fn(None, start)
    offline_cli("withdraw", "--start", start, "--reason", reason).succeeded()
    offline_cli("withdraw", "--start", start, "--reason", " ").refused("--reason")
    offline_cli("withdraw", "--start", STARTS[1], "--reason", "x").refused(str(STARTS[1]))
    assert snapshot(tmp_path / "store") == before

    time.moment = issue_time(STARTS[1])
    issue_flow.fn()
    offline_cli("withdraw", "--start", start, "--reason", "Corrected").succeeded()
    assert "withdrawn" not in reader.json("latest.json")
    assert [b["withdrawn"] for b in reader.json("index.json")["bulletins"]] == [None, "Corrected"]


def test_a_page_that_cannot_be_drawn_is_a_warning(world, run, sentry):
    with patch("flows.verify.update_site", return_value=["No page."]):
        issue_flow.fn()
    assert Reader(world.store).look() == [str(STARTS[0])]
    assert [(e["level"], e["message"]) for e in sentry.events] == [("warning", "No page.")]

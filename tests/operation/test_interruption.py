"""Runs that die at a write, and runs that race."""

import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import patch

import pytest

from flows.issue import issue_flow
from flows.publication import issue_starts
from flows.service import Service
from tasks.base.store.folder import Folder
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.published import LATEST, read_members
from tasks.bulletin.publishing import publish
from tests.operation.reader import Reader
from tests.operation.world import STARTS, in_bucket, issue_time, twin
from tests.worlds import snapshot


@pytest.mark.slow
def test_after_an_interruption_at_any_write_the_next_run_ends_the_same(
    world, time, run, tmp_path, monkeypatch
):
    monkeypatch.setenv("REGIMECAST_OPERATION__CATCH_UP_DAYS", "0")
    issue_flow.fn()
    # By then the first bulletin has a week to verify, so the cycle makes every kind of write.
    time.moment = issue_time(STARTS[8])
    interrupted, draft = [], Folder._draft

    def keep_the_store_as_it_is(store, key):
        interrupted.append((key, twin(tmp_path, tmp_path / f"before {len(interrupted)}")))
        return draft(store, key)

    with patch.object(Folder, "_draft", keep_the_store_as_it_is):
        issue_flow.fn()
    expected = snapshot(tmp_path / "store" / "public")
    written = " ".join(key for key, _ in interrupted)
    for kind in ("archive/", "members/", "/bulletin.json", "verification.json", LATEST):
        assert kind in written

    for key, service in interrupted:
        reader = Reader(service.store)
        reader.look()
        issue_flow.fn(str(service.store.root.with_name("regimecast.toml")))
        reader.look()
        assert snapshot(service.store.root / "public") == expected, f"interrupted at {key}"
        assert read_members(service.store, STARTS[8]) is not None


@pytest.fixture(params=["folder", "bucket"])
def service(request, world, world_folder, tmp_path):
    if request.param == "folder":
        return world
    s3, address = map(request.getfixturevalue, ("s3", "address"))
    return in_bucket(world_folder, tmp_path / "bucket", s3, address)


def test_two_workers_on_one_start_publish_one_bulletin(service, run):
    both_ready, outcomes, seconds = threading.Barrier(2, timeout=60), [], itertools.count()
    # netCDF is not safe in two threads, so they take turns until each has a draft.
    turn = threading.Lock()

    def publish_together(store, bulletin, members):
        late = timedelta(seconds=next(seconds))
        turn.release()
        both_ready.wait()
        own = bulletin.model_copy(update={"issued_at": bulletin.issued_at + late})
        outcomes.append((publish(store, own, members), own))

    def work(_):
        turn.acquire()
        return issue_starts(Service(service.settings), STARTS[:1])

    with patch("flows.publication.publish", publish_together), ThreadPoolExecutor(2) as pool:
        returned = list(pool.map(work, range(2)))
    (winner,) = (bulletin for created, bulletin in outcomes if created)
    assert len(outcomes) == 2 and returned == [winner, winner]
    assert Reader(service.store).look() == [str(STARTS[0])]


def test_latest_never_moves_backwards(service):
    bulletin = Forecaster(service.settings, service.store, STARTS[:1]).draft(STARTS[0]).bulletin
    starts = random.Random(0).sample(STARTS[:12], 12)

    def work(start):
        publish(service.store, bulletin.model_copy(update={"start": start}), None)
        assert json.loads(service.store.read(LATEST))["start"] >= str(start)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, starts))
    reader = Reader(service.store)
    assert reader.look() == [str(start) for start in reversed(STARTS[:12])]
    assert reader.latest == str(STARTS[11])

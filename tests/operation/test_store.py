"""One set of guarantees for the folder and the bucket, and then what is particular to each."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ConnectionClosedError
from botocore.httpsession import URLLib3Session

from postproc.errors import InputError
from tasks.base.settings.operation import S3Settings
from tasks.base.store.bucket import Bucket
from tasks.base.store.folder import Folder
from tasks.base.store.formats import Record, encode_arrays, read_arrays, read_record
from tasks.base.store.objects import StoreUnavailable
from tasks.base.store.overlay import temporary_overlay
from tests.commands import free_port
from tests.operation.servers import BUCKET


@pytest.fixture
def bucket(s3, address):
    return Bucket(address, S3Settings(endpoint=s3))


@pytest.fixture(params=["folder", "bucket"])
def store(request, tmp_path):
    return (
        Folder(tmp_path / "s") if request.param == "folder" else request.getfixturevalue("bucket")
    )


def together(function, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


def test_a_store_behaves_like_a_dictionary(store):
    chance, model = random.Random(1), {}
    names = ["a/1.json", "a/b/2 é+%.npz", "ab/3", "a/10.json"]
    for number in range(80):
        key, content = chance.choice(names), chance.randbytes(chance.choice([0, 9]))
        match chance.choice(["write", "create", "update", "delete"]):
            case "write":
                store.write(key, content)
                model[key] = content
            case "create":
                assert store.create(key, content) == (key not in model), number
                model.setdefault(key, content)
            case "update":
                store.update(key, lambda old, content=content: (old or b"") + content)
                model[key] = model.get(key, b"") + content
            case "delete":
                store.delete(key)
                model.pop(key, None)
        assert store.read(key) == model.get(key), number
        assert store.keys("a/") == sorted(key for key in model if key.startswith("a/")), number


def test_a_signature_changes_with_the_object(store):
    absent = store.signature("a/b.json")
    store.write("a/b.json", b"1")
    first = store.signature("a/b.json")
    assert absent == "" and first and first == store.signature("a/b.json")
    store.write("a/b.json", b"22")
    assert store.signature("a/b.json") not in (absent, first)


def test_an_overlay_behaves_like_a_store_and_leaves_its_base_alone(tmp_path):
    base = Folder(tmp_path)
    for key in ("b/kept", "b/changed", "b/deleted"):
        base.write(key, b"old")
    with temporary_overlay(base) as view:
        test_a_store_behaves_like_a_dictionary(view)
        view.update("b/changed", lambda old: old + b"er")
        view.delete("b/deleted")
        assert {key: view.read(key) for key in view.keys("b/")} == {
            "b/changed": b"older",
            "b/kept": b"old",
        }
    assert [base.read(key) for key in base.keys("a/") + base.keys("b/")] == [b"old"] * 3


@pytest.mark.parametrize("content", [lambda writer: b"%d" % writer, lambda writer: b"same"])
def test_of_writers_that_race_to_create_one_wins(store, content):
    for key in map(str, range(5)):
        won = together(lambda writer, key=key: store.create(key, content(writer)), 4)
        assert sum(won) == 1
        assert store.read(key) == content(won.index(True))


def test_no_update_is_lost(store):
    def count(writer):
        for _ in range(8):
            store.update("count", lambda old: b"%d" % (int(old or 0) + 1))

    together(count, 4)
    assert store.read("count") == b"32"


def test_a_reader_never_sees_part_of_an_object(store):
    versions = [bytes([n]) * 300_000 for n in range(2)]
    store.write("big", versions[0])

    def work(role):
        for n in range(20):
            if role:
                assert store.read("big") in versions
            else:
                store.write("big", versions[n % 2])

    together(work, 2)


def test_a_large_file_comes_back_whole(store, tmp_path):
    content = random.Random(0).randbytes(9_000_000)  # over boto3's limit for one part
    (tmp_path / "large").write_bytes(content)
    store.upload("archive/large", tmp_path / "large")
    with store.as_file("archive/large") as path:
        assert path.read_bytes() == content
    with pytest.raises(InputError, match="archive/gone is missing"), store.as_file("archive/gone"):
        pass


def test_the_check_leaves_nothing(store):
    store.check()
    assert store.keys("") == []


def test_a_newer_or_damaged_format_is_refused(store, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr("tasks.base.store.formats.FORMAT_VERSION", 4)
        store.write("new.npz", encode_arrays({"x": np.zeros(1)}))
    store.write("new.json", b'{"format_version": 4}')
    store.write("cut.npz", encode_arrays({"x": np.zeros(100)})[:-40])
    store.write("cut.json", b'{"format_ver')
    for name, words in (("new", "version 4.*Upgrade"), ("cut", "damaged. Restore")):
        with pytest.raises(InputError, match=f"{name}.npz.*{words}"):
            read_arrays(store, f"{name}.npz")
        with pytest.raises(InputError, match=f"{name}.json.*{words}"):
            read_record(store, f"{name}.json", Record)


def test_a_folder_sweeps_up_after_killed_runs(tmp_path):
    (drafts := tmp_path / ".drafts").mkdir()
    for name in ("old", "in use"):
        (drafts / name).touch()
    os.utime(drafts / "old", (0, 0))
    Folder(tmp_path).write("a", b"")
    assert [path.name for path in drafts.iterdir()] == ["in use"]


def test_a_listing_follows_every_page(bucket):
    keys, pages = [f"many/{n}" for n in range(7)], []
    for key in keys:
        bucket.write(key, b"x")

    def small_pages(params, **_):
        pages.append(params.update(MaxKeys=2))

    bucket.client.meta.events.register("provide-client-params.s3.ListObjectsV2", small_pages)
    assert bucket.keys("many/") == keys
    assert len(pages) >= 4


@pytest.mark.parametrize("condition", ["IfNoneMatch", "IfMatch"])
def test_a_server_that_ignores_a_condition_is_refused_before_it_matters(bucket, condition):
    def ignore(params, **_):
        params.pop(condition, None)

    bucket.write("bulletin", b"published")
    bucket.client.meta.events.register("provide-client-params.s3.PutObject", ignore)
    with pytest.raises(InputError, match="does not honour conditional writes"):
        bucket.create("bulletin", b"another")
    assert bucket.read("bulletin") == b"published"
    assert bucket.keys("") == ["bulletin"]


def test_a_write_whose_reply_is_lost_counts_once(bucket):
    sent = []

    def lose_every_other_reply(request, **_):
        sent.append(request)
        if len(sent) % 2:
            assert URLLib3Session().send(request).status_code == 200
            raise ConnectionClosedError(endpoint_url=request.url)

    bucket.check()
    bucket.client.meta.events.register("before-send.s3.PutObject", lose_every_other_reply)
    assert bucket.create("key", b"a")
    bucket.update("key", lambda old: old + b"b")
    assert (bucket.read("key"), len(sent)) == (b"ab", 4)


def test_a_conflict_with_a_write_that_failed_is_tried_again(bucket):
    class Reply:
        def stream(self):
            yield b"<Error><Code>ConditionalRequestConflict</Code></Error>"

    replies = iter([AWSResponse("", 409, {}, Reply())])
    bucket.check()
    bucket.client.meta.events.register("before-send.s3.PutObject", lambda **_: next(replies, None))
    assert bucket.create("key", b"a")
    assert bucket.read("key") == b"a"


def test_anyone_reads_public_and_nothing_else(s3):
    bucket, url = Bucket(f"s3://{BUCKET}", S3Settings(endpoint=s3)), f"{s3}/{BUCKET}"
    expected = {
        "public/index.html": ("text/html; charset=utf-8", "no-cache"),
        "public/v1/latest.json": ("application/json", "no-cache"),
        "public/v1/bulletins/2010-01-04/verification.json": ("application/json", "no-cache"),
        "public/v1/bulletins/2010-01-04/chart.svg": ("image/svg+xml", "no-cache"),
        "public/v1/bulletins/2010-01-04/bulletin.json": (
            "application/json",
            "public, max-age=31536000, immutable",
        ),
    }
    for key, headers in expected.items():
        bucket.create(key, b"x")
        reply = httpx.get(f"{url}/{key}")
        assert reply.content == b"x"
        assert (reply.headers["content-type"], reply.headers["cache-control"]) == headers
    bucket.write("releases/index.json", b"x")
    assert httpx.get(f"{url}/releases/index.json").status_code == 403
    assert httpx.get(f"{url}?list-type=2").status_code == 403
    assert httpx.put(f"{url}/public/index.html", content=b"y").status_code == 403


def test_each_fault_of_a_bucket_is_one_message(s3, offline_cli, monkeypatch):
    monkeypatch.setenv("REGIMECAST_S3__ENDPOINT", s3)
    monkeypatch.setenv("REGIMECAST_S3__ATTEMPTS", "1")
    for store, words in (
        ("s3://no-such-bucket", "Create the bucket"),
        ("s3://", "s3://bucket/prefix"),
        ("https://127.0.0.1/bucket", "s3.endpoint"),
    ):
        monkeypatch.setenv("REGIMECAST_STORE", store)
        offline_cli("status").refused(words)
    monkeypatch.setenv("REGIMECAST_STORE", f"s3://{BUCKET}/faults")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    offline_cli("status").refused("403", "AWS_SECRET_ACCESS_KEY")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    offline_cli("status").refused("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    monkeypatch.setenv("REGIMECAST_S3__ENDPOINT", f"http://127.0.0.1:{free_port()}")
    outage = offline_cli("status")
    assert outage.status == 1
    assert outage.err.count("\n") == 1 and "cannot be reached" in outage.err


def test_a_failed_upload_is_explained(s3, tmp_path):
    (path := tmp_path / "file").write_bytes(b"x")
    closed = S3Settings(endpoint=f"http://127.0.0.1:{free_port()}", attempts=1)
    with pytest.raises(StoreUnavailable, match="cannot be reached"):
        Bucket(f"s3://{BUCKET}", closed).upload("key", path)
    with pytest.MonkeyPatch.context() as environment, pytest.raises(InputError, match="403"):
        environment.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
        Bucket(f"s3://{BUCKET}", S3Settings(endpoint=s3)).upload("key", path)

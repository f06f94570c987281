"""The byte-range client, and Blosc chunks read by blocks."""

import logging
import re
import struct
from functools import partial

import numcodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.sources.buckets.client import Client, NotInBucket, Unreachable, WrongReply
from tasks.sources.buckets.transfer import in_parallel
from tasks.sources.open_era5.blosc import read_values
from tests.standins.bucket import Files

CONTENT = bytes(range(256)) * 4
FLOAT = np.dtype("<f4")


@pytest.fixture(scope="module")
def served():
    objects = {}
    with Files(objects) as bucket, Client() as client:
        yield objects, bucket, client


@pytest.fixture
def bucket(time):
    with Files({"a": CONTENT}) as bucket:
        yield bucket


def test_a_range_past_the_end_is_cut_short(bucket):
    with Client() as client:
        part = client.get_range(f"{bucket.url}/a", 1000, 2000)
        assert (part.content, part.object_size) == (CONTENT[1000:], 1024)
        assert client.get_range(f"{bucket.url}/a", 5, 9).content == CONTENT[5:9]
        assert client.bytes_received == bucket.total_bytes == 28
        with pytest.raises(NotInBucket):
            client.get(f"{bucket.url}/b")


@pytest.mark.parametrize("fault", [503, 500, 429, "cut"])
def test_a_passing_fault_is_tried_again(bucket, fault):
    bucket.fail(fault, times=5)
    with Client() as client:
        assert client.get_range(f"{bucket.url}/a", 0, 600).content == CONTENT[:600]


def test_a_host_that_stays_down_is_left_alone_for_a_while(bucket, time):
    bucket.fail(503)
    url = bucket.url.replace("//", "//user:secret@") + "/a"
    with Client() as client:
        for _ in range(2):
            with pytest.raises(Unreachable, match="HTTP 503") as fault:
                client.get(url)
            assert len(bucket.requests) == 8 and "secret" not in str(fault.value)
        bucket.recover()
        time.skip(minutes=6)
        assert client.get(url) == CONTENT


def test_a_refusal_is_neither_tried_again_nor_taken_for_a_gap(bucket):
    bucket.fail(403)
    with Client() as client, pytest.raises(Unreachable, match="refused"):
        client.get(f"{bucket.url}/a")
    assert len(bucket.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        (200, {}, CONTENT),
        (206, {"Content-Range": "bytes 0-9/1024"}, CONTENT[:10]),
        (206, {"Content-Range": "bytes 10-19/1024"}, CONTENT[10:15]),
    ],
)
def test_other_bytes_than_those_asked_for_are_refused(bucket, reply):
    bucket.answer = lambda key, wanted_range: reply
    with Client() as client, pytest.raises(WrongReply):
        client.get_range(f"{bucket.url}/a", 10, 20)


def test_results_come_in_order_with_bytes_rate_and_time_left(bucket, caplog, monkeypatch):
    monkeypatch.setattr("tasks.sources.buckets.transfer.REPORT_SECONDS", 0)
    with Client() as client, caplog.at_level(logging.INFO, "tasks"):
        jobs = (partial(client.get_range, f"{bucket.url}/a", n, n + 1) for n in range(40))
        parts = list(in_parallel("Test", client, jobs, 40, connections=8))
    assert b"".join(part.content for part in parts) == CONTENT[:40]
    assert re.search(r"Test: 1 of 40 fields, [\d.]+ MB at [\d.]+ MB/s, \d+ s left", caplog.text)


def chunk_of(values, **options):
    return bytes(numcodecs.Blosc(**{"cname": "lz4", "shuffle": 1} | options).encode(values))


def with_blocks_reversed(chunk):
    """As Blosc's threads may write it."""
    size, block_size = struct.unpack_from("<II", chunk, 4)
    count = -(-size // block_size)
    begins = struct.unpack_from(f"<{count}i", chunk, 16)
    edges = sorted([*begins, len(chunk)])
    blocks = [chunk[begin : edges[edges.index(begin) + 1]] for begin in begins]
    offsets = [len(chunk) - sum(map(len, blocks[: number + 1])) for number in range(count)]
    return chunk[:16] + struct.pack(f"<{count}i", *offsets) + b"".join(reversed(blocks))


def smooth(count):
    return (5500 + np.arange(count) % 977 / 8).astype(FLOAT)


@settings(max_examples=30)
@given(
    count=st.integers(300_000, 600_000),
    shares=st.lists(st.floats(0, 1), min_size=1, max_size=5),
    codec=st.sampled_from(["lz4", "zstd", "blosclz"]),
    shuffle=st.sampled_from([0, 1, 2]),
    reorder=st.booleans(),
)
def test_blocks_give_the_values_of_the_whole_chunk(served, count, shares, codec, shuffle, reorder):
    objects, bucket, client = served
    values = smooth(count)
    chunk = chunk_of(values, cname=codec, shuffle=shuffle)
    objects["c"] = with_blocks_reversed(chunk) if reorder else chunk
    assert numcodecs.Blosc().decode(objects["c"]) == values.tobytes()
    positions = (np.array([*shares, 1]) * (count - 1)).astype(int)
    bucket.requests.clear()
    found = read_values(client, f"{bucket.url}/c", positions, FLOAT, count)
    np.testing.assert_array_equal(found, values[positions])
    assert {status for _, status in bucket.requests} == {206}


@pytest.mark.parametrize("oddity", ["stored plain", "tiny blocks", "no ranges"])
def test_an_unexpected_header_falls_back_on_the_whole_chunk(oddity):
    values = smooth(400_000)
    options = {"stored plain": {"clevel": 0}, "tiny blocks": {"cname": "zstd", "blocksize": 1024}}
    with Files({"c": chunk_of(values, **options.get(oddity, {}))}) as bucket, Client() as client:
        bucket.serves_ranges = oddity != "no ranges"
        found = read_values(client, f"{bucket.url}/c", np.array([300_001]), FLOAT, values.size)
    assert found == values[300_001] and bucket.requests[-1] == ("c", 200)


@pytest.mark.parametrize("damage", [lambda c: c[:-9], lambda c: c[:5], lambda c: b"<html>" * 900])
def test_a_damaged_chunk_is_refused(damage):
    values = smooth(400_000)
    with (
        Files({"c": damage(chunk_of(values))}) as bucket,
        Client() as client,
        pytest.raises(WrongReply),
    ):
        read_values(client, f"{bucket.url}/c", np.array([7]), FLOAT, values.size)

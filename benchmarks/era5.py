"""One day of ERA5's heights from each public copy: our reader of Blosc blocks against zarr.

Both ask for the same points, through the same HTTP client, from stand-ins with full-size chunks.
These run in a process of their own on loopback, so the times leave out the network.
"""

import json
import multiprocessing
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from multiprocessing.connection import Connection

import numpy as np
import zarr
from zarr.abc.buffer import Buffer, BufferPrototype
from zarr.abc.store import ByteRequest

from tasks.sources.buckets.client import Client, NotInBucket
from tasks.sources.open_era5.zarr_store import ZarrStore
from tests.standins.era5_copies import Arco, WeatherBench, ZarrCopy
from tests.standins.globe import GlobalWeather
from tests.standins.weather import Weather

DAY, ARRAY, REPEATS = date(2020, 3, 1), "geopotential", 5
TARGET = 5


class HttpStore(zarr.storage.MemoryStore):
    """zarr asks for byte ranges only of sharded arrays, and these are not sharded."""

    def __init__(self, client: Client, url: str) -> None:
        super().__init__(read_only=True)
        self.client, self.url = client, url

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        assert byte_range is None
        try:
            return prototype.buffer.from_bytes(self.client.get(f"{self.url}/{key}"))
        except NotInBucket:
            return None


def serve(kind: type[ZarrCopy], addresses: Connection) -> None:
    weather = Weather(first_day=DAY - timedelta(5), last_day=DAY + timedelta(5))
    with kind(GlobalWeather(weather), full_size=True) as bucket:
        addresses.send(bucket.store_url)
        time.sleep(3600)


def cost(client: Client, read: Callable[[], np.ndarray]) -> dict[str, float]:
    """The means for one field."""
    received, began, cpu = client.bytes_received, time.perf_counter(), time.process_time()
    for _ in range(REPEATS):
        read()
    return {
        "megabytes": (client.bytes_received - received) / REPEATS / 1e6,
        "seconds": (time.perf_counter() - began) / REPEATS,
        "cpu_seconds": (time.process_time() - cpu) / REPEATS,
    }


def compare(kind: type[ZarrCopy], url: str, client: Client) -> dict[str, dict[str, float]]:
    store = ZarrStore(client, url)
    array = zarr.open_group(HttpStore(client, url), mode="r", zarr_format=2)[ARRAY]
    since_epoch = datetime(DAY.year, DAY.month, DAY.day) - kind.epoch
    wanted = {
        "time": np.array([since_epoch // timedelta(hours=kind.step_hours)]),
        "level": np.flatnonzero(store.axis("level") == 500),
        "latitude": np.flatnonzero(store.axis("latitude") >= 29),
        "longitude": np.flatnonzero((store.axis("longitude") + 82) % 360 <= 123),
    }
    selection = tuple(wanted[dimension] for dimension in kind.dimensions)
    positions = dict(zip(kind.dimensions, np.ix_(*selection), strict=True))
    readers = {
        "ours": lambda: store.values(ARRAY, positions),
        "zarr": lambda: array.oindex[selection],
    }
    np.testing.assert_array_equal(*(read() for read in readers.values()))
    return {name: cost(client, read) for name, read in readers.items()}


def main() -> None:
    costs = {}
    for kind in (WeatherBench, Arco):
        addresses, sender = multiprocessing.Pipe()
        context = multiprocessing.get_context("spawn")  # zarr's thread does not survive a fork
        server = context.Process(target=serve, args=(kind, sender), daemon=True)
        server.start()
        with Client() as client:
            costs[kind.__name__] = compare(kind, addresses.recv(), client)
        server.terminate()
    ratio = min(each["zarr"]["megabytes"] / each["ours"]["megabytes"] for each in costs.values())
    print(json.dumps({"ratio": ratio, "target": TARGET} | costs))


if __name__ == "__main__":
    main()

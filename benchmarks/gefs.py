"""Ingest one whole GEFS run from a stand-in with full-size fields and 50 ms of latency.

The peers are a plain loop of range requests and cfgrib, by the clock, and ecCodes alone, by CPU
time. The stand-in runs in a process of its own, so its CPU time is left out.
"""

import json
import multiprocessing
import os
import resource
import struct
import time
from datetime import date
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import eccodes
import httpx
import numpy as np
import xarray as xr

from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.archive.catalogue import read_catalogue
from tasks.archive.decoding import batches
from tasks.base.settings import Settings
from tasks.base.store import open_store
from tasks.sources.gefs.source import Gefs
from tests.standins.gefs import GefsForecasts, message
from tests.standins.globe import GlobalWeather
from tests.standins.weather import Weather

START, LATENCY = date(2024, 1, 8), 0.05
TARGET, BARE_TARGET = 8, 0.5
PLAIN_LEADS, BARE_FIELDS = range(1, 31), 300
CORES = len(os.sched_getaffinity(0))


class Prepared(GefsForecasts):
    """One field under every label, so that serving costs no encoding. Indexes have 85 lines."""

    FIELDS = (("HGT", "500 mb"), *(("TMP", f"{level} mb") for level in range(100, 184)))

    def __init__(self, content: bytes) -> None:
        super().__init__(Weather(first_day=START), full_size=True)
        self.latency, self._content = LATENCY, content
        self.file = cache(self._file)
        for member, lead in product(range(31), range(36)):
            self.file(START, member, tuple((*field, 24 * lead) for field in self.FIELDS))

    def encode(self, name: str, level: str, start: date, hours: int, member: int) -> bytes:
        content, section_4 = bytearray(self._content), 16 + 21 + 72
        struct.pack_into(">I", content, section_4 + 18, hours)
        content[section_4 + 35] = member
        return bytes(content)


def serve(content: bytes, addresses: "multiprocessing.Queue[str]") -> None:
    with Prepared(content) as bucket:
        addresses.put(bucket.url)
        time.sleep(3600)


def ingest(url: str, folder: Path) -> tuple[int, np.ndarray]:
    """Through the source, into a store. Returns the number of fields, and one of them."""
    # No reforecast is as new as the first analysis, so none is fetched.
    providers = {"gefs_urls": [url], "gefs_reforecast_urls": [url], "first_year": START.year}
    settings = Settings(store=str(folder), ensemble={"source": "gefs"}, providers=providers)
    store = open_store(settings)
    if faults := Gefs(settings, store).top_up([START]):
        raise RuntimeError(faults)
    fields = []
    for delivery in read_catalogue(store).deliveries:
        with store.as_file(delivery.key) as path:
            fields += [batch["values"] for batch in batches(path, delivery, "height")]
    return sum(map(len, fields)), fields[0][1]


def plain_loop(url: str, folder: Path, leads: range) -> np.ndarray:
    run = f"{url}/gefs.{START:%Y%m%d}/00/atmos/pgrb2ap5"
    with httpx.Client() as client:
        for lead in leads:
            file = f"{run}/gep01.t00z.pgrb2a.0p50.f{24 * lead:03}"
            lines = client.get(f"{file}.idx").text.splitlines()
            row = next(number for number, line in enumerate(lines) if ":HGT:500 mb:" in line)
            first, stop = (int(line.split(":")[1]) for line in lines[row : row + 2])
            reply = client.get(file, headers={"Range": f"bytes={first}-{stop - 1}"})
            (path := folder / "field.grib2").write_bytes(reply.content)
            with xr.open_dataset(path, engine="cfgrib", indexpath="") as dataset:
                field = dataset["gh"].sel(latitude=LATITUDES, longitude=LONGITUDES % 360).values
    return field


def bare_seconds(content: bytes) -> float:
    """The CPU time in which ecCodes decodes the field."""
    began = time.process_time()
    for _ in range(BARE_FIELDS):
        handle = eccodes.codes_new_from_message(content)
        eccodes.codes_get_values(handle)
        eccodes.codes_release(handle)
    return (time.process_time() - began) / BARE_FIELDS


def main() -> None:
    globe = GlobalWeather(Weather(first_day=START, last_day=date(2024, 3, 1)))
    values = globe.globe(START, np.arange(90, -90.1, -0.5), np.arange(0, 360, 0.5))
    content = message(values, "HGT", "500 mb", START, 0, 0)
    bare = bare_seconds(content)

    addresses: multiprocessing.Queue[str] = multiprocessing.Queue()
    server = multiprocessing.Process(target=serve, args=(content, addresses), daemon=True)
    server.start()
    url = addresses.get()
    with TemporaryDirectory() as name:
        plain_loop(url, Path(name), range(1))
        began = time.perf_counter()
        expected = plain_loop(url, Path(name), PLAIN_LEADS)
        plain = len(PLAIN_LEADS) / (time.perf_counter() - began)
        began, cpu = time.perf_counter(), time.process_time()
        count, field = ingest(url, Path(name) / "store")
        ours, cpu = count / (time.perf_counter() - began), time.process_time() - cpu
    server.terminate()
    np.testing.assert_allclose(field, expected, atol=0.06)
    # The better of two rounds, so that a slow moment of the peer's does not flatter ours.
    bare = min(bare, bare_seconds(content))
    results = {
        "ratio": ours / plain,
        "target": TARGET,
        "share_of_bare_eccodes": bare / (cpu / count),
        "share_target": BARE_TARGET,
        "fields_a_second": {"ours": ours, "plain_loop": plain},
        "cpu_ms_a_field": {"ours": 1e3 * cpu / count, "bare_eccodes": 1e3 * bare},
        "fields": count,
        "bytes_a_field": len(content),
        "cores": CORES,
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()

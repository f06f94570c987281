"""The real servers that operation depends on, each on loopback."""

import gzip
import json
import os
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from sentry_sdk.envelope import Envelope

from deploy.prepare_bucket import prepare
from tasks.base import clock
from tasks.base.settings.operation import S3Settings
from tasks.base.store.bucket import Bucket
from tests.commands import answers, free_port, running, wait_until

ROOT = Path(__file__).parents[2]
BUCKET = "regimecast"


def program(name):
    """One that `make test` installs. Its tests are skipped without it, but never in CI."""
    if found := shutil.which(name, path=f"{ROOT}/.tools/env/bin{os.pathsep}{os.environ['PATH']}"):
        return found
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"{name} is not installed. `make tools` installs it with micromamba.")


@contextmanager
def s3_server(folder):
    """SeaweedFS with one bucket, open to the keys in the environment. Yields its address."""
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = set()
    while len(ports) < len(names):
        ports.add(free_port())
    ports = dict(zip(names, ports, strict=True))
    command = [
        *(program("weed"), "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-s3", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=1024", "-volume.max=50", "-volume.minFreeSpace=100MiB"),
        "-master.peers=none",  # or it waits for an election
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    # A new server holds writes back for some seconds if it has more than one volume to make.
    environment = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with (
        (folder / "weed.log").open("w") as log,
        running(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(lambda: answers(f"{endpoint}/healthz"))
            prepare(Bucket(f"s3://{BUCKET}", S3Settings(endpoint=endpoint)))
            yield endpoint
        finally:
            # An orderly stop takes long, and nothing in it is kept.
            server.kill()


class Collector(ThreadingHTTPServer):
    """Receives what the Sentry SDK posts. Each item gains the `clock` time of its arrival."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Receiver)
        self.key = "0123456789abcdef0123456789abcdef"
        self.dsn = f"http://{self.key}@127.0.0.1:{self.server_port}/1"
        self.items = []

    def received(self, kind):
        return [content for own, content in self.items if own == kind]

    @property
    def events(self):
        return self.received("event")


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        for item in Envelope.deserialize(body).items:
            content = json.loads(item.get_bytes()) | {"clock": clock.now()}
            self.server.items.append((item.type, content))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def sentry_collector():
    with Collector() as collector:
        threading.Thread(target=collector.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield collector
        finally:
            collector.shutdown()


def told(event):
    """An event's text."""
    return event.get("message") or event["exception"]["values"][-1]["value"]

import shutil
import uuid

import pytest

from tasks.operation import alerts
from tests.operation import world as worlds
from tests.operation.servers import BUCKET, s3_server, sentry_collector
from tests.worlds import built_once


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """The S3 server's address."""
    folder = tmp_path_factory.mktemp("s3")
    with s3_server(folder) as endpoint:
        yield endpoint
    shutil.rmtree(folder)


@pytest.fixture
def address():
    """A store of this test's own in the bucket."""
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture
def sentry(monkeypatch):
    with sentry_collector() as collector:
        monkeypatch.setenv("SENTRY_DSN", collector.dsn)
        yield collector
        monkeypatch.delenv("SENTRY_DSN", raising=False)
        alerts.connect()


@pytest.fixture(scope="session")
def world_folder(tmp_path_factory):
    return built_once(tmp_path_factory, "world-with-a-clock", worlds.build)


@pytest.fixture
def time():
    with worlds.clock_at(worlds.issue_time(worlds.STARTS[0])) as clock:
        yield clock


@pytest.fixture
def world(world_folder, tmp_path, time, monkeypatch):
    """A trained service in the working folder, at the first start's issue time."""
    monkeypatch.chdir(tmp_path)
    return worlds.twin(world_folder, tmp_path)


@pytest.fixture
def run():
    with worlds.without_prefect() as stand_in:
        yield stand_in

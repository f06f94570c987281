"""Every client, through a real proxy to a real TLS server."""

import os
import time as real_time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from types import SimpleNamespace

import httpx
import psutil
import pytest
import sentry_sdk

from postproc.errors import Fault
from regimecast import RegimecastError
from regimecast.files import Files as PublishedFiles
from tasks.base.settings.operation import S3Settings
from tasks.base.store.bucket import Bucket
from tasks.base.store.folder import Folder
from tasks.operation import alerts, notifications
from tasks.sources import web, zenodo
from tasks.sources.buckets.client import Client
from tasks.sources.ecmwf.datastore import DataStore
from tasks.sources.ecmwf.mars import Mars
from tasks.sources.ecmwf.orders import Order
from tests.network.conftest import start_with
from tests.operation.servers import sentry_collector
from tests.standins import datastore, mars
from tests.standins.bucket import Files
from tests.standins.office import PASSWORD
from tests.standins.server import Reply, Server
from tests.standins.weather import Weather

TABLE = b"[1, 2]"
TABLE_SHA256 = "3a316d6d3226f84c1e46e4447fa8d5fd800bff4a1bc6498152523cd4a602b69b"


class Anything(Server):
    def answer(self, *_):
        return Reply(TABLE, headers={"ETag": "1"})


@pytest.fixture(scope="module")
def weather():
    return Weather(first_day=date(2025, 1, 1), last_day=date(2026, 3, 1), members=2)


@pytest.fixture
def site(office):
    with Anything(None) as server:
        yield office.publish("site.test", server.url)


@pytest.fixture
def table(site, tmp_path):
    def use():
        web.download(site, tmp_path / "table", "")
        assert (tmp_path / "table").read_bytes() == TABLE

    return use


@pytest.fixture
def public_bucket(site):
    def use():
        with Client() as client:
            assert client.get(f"{site}/key") == TABLE

    return use


@pytest.fixture
def pooch(site, tmp_path):
    def use():
        assert zenodo.retrieve(f"{site}/a.zip", TABLE_SHA256, tmp_path).read_bytes() == TABLE

    return use


@pytest.fixture
def library(site):
    def use():
        assert PublishedFiles(site).json("index.json") == [1, 2]

    return use


@pytest.fixture
def store(site):
    def use():
        assert (
            Bucket("s3://bucket", S3Settings(endpoint=site, addressing="path")).read("a") == TABLE
        )

    return use


@pytest.fixture
def apprise(site, tmp_path, monkeypatch):
    message = SimpleNamespace(id="a", title="Title", body="Body", is_warning=False)
    monkeypatch.setattr(notifications, "messages_due", lambda *_: [message])
    os.environ["REGIMECAST_NOTIFY"] = "jsons://site.test/hook"

    def use():
        for fault in notifications.notify(None, Folder(tmp_path / "store")):
            raise Fault(fault)

    return use


@pytest.fixture
def sentry(office):
    def use():
        alerts.check_sentry()
        alerts.warn("Hello")
        assert [event["message"] for event in collector.events] == ["Hello"]

    with sentry_collector() as collector:
        office.publish("site.test", collector.dsn)
        os.environ["SENTRY_DSN"] = f"https://{collector.key}@site.test/1"
        yield use
    sentry_sdk.get_client().close()
    sentry_sdk.get_global_scope().set_client(None)


def ordered(provider, order, path):
    with closing(provider):
        job = provider.submit((order,))
        while not provider.collect(job, path):
            real_time.sleep(0.02)
    assert path.read_bytes()[:4] == b"GRIB"


@pytest.fixture
def cds(office, weather, tmp_path):
    with datastore.Cds(weather) as server:
        server.url = office.publish("site.test", server.url)
        os.environ["CDSAPI_KEY"] = datastore.TOKEN
        order = Order("analysis", "height", (date(2026, 1, 1),))
        yield lambda: ordered(DataStore("CDS", f"{server.url}/api"), order, tmp_path / "reply")


@pytest.fixture
def ecmwf_api(office, weather, tmp_path):
    with mars.Mars(weather) as server:
        server.url = office.publish("site.test", server.url)
        account = {"URL": f"{server.url}/v1", "KEY": mars.KEY, "EMAIL": mars.EMAIL}
        os.environ.update({f"ECMWF_API_{name}": value for name, value in account.items()})
        order = Order("forecast", "height", (date(2026, 1, 5),), leads=(0,), members=range(1))
        yield lambda: ordered(Mars(30), order, tmp_path / "reply")


@pytest.fixture(
    params="table public_bucket pooch library store apprise sentry cds ecmwf_api".split()  # noqa: SIM905
)
def use(request, time):
    """Makes one client's request, and checks the reply."""
    client = request.getfixturevalue(request.param)
    # The readers' library is used by programs that never start the service.
    client.start_with = os.environ.update if request.param == "library" else start_with
    return client


def test_an_http_proxy_and_ssl_cert_file_serve_it(use, office):
    use.start_with(https_proxy=office.http, SSL_CERT_FILE=office.authority_file)
    use()
    assert set(office.asked) == {"site.test"}


def test_socks_and_requests_ca_bundle_serve_it(use, office):
    use.start_with(ALL_PROXY=f"socks5://{office.socks}", REQUESTS_CA_BUNDLE=office.authority_file)
    use()
    assert set(office.asked) == {"site.test"}


def test_an_untrusted_certificate_is_named_and_not_tried_again(use, office, time):
    use.start_with(ALL_PROXY=f"http://{office.http}")
    with pytest.raises(
        (Fault, RegimecastError), match=r"local issuer.*inspects TLS.*SSL_CERT_FILE"
    ):
        use()
    # cdsapi asks for the service's notices before its first request.
    assert 1 <= len(office.asked) <= (2 if "CDSAPI_KEY" in os.environ else 1)
    assert not time.elapsed


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("client", ["table", "pooch", "store", "ecmwf_api"])
def test_a_proxy_that_refuses_us_is_named(client, scheme, office, time, request):
    use = request.getfixturevalue(client)
    proxy = office.http if scheme == "http" else office.socks
    start_with(ALL_PROXY=f"{scheme}://{proxy.replace(PASSWORD, 'mistyped')}")
    with pytest.raises(Fault, match=r"the proxy at 127.0.0.1:\d+ refused it.*password") as fault:
        use()
    assert "mistyped" not in str(fault.value) and not time.elapsed


@pytest.mark.slow
def test_a_real_store_takes_uploads_through_socks(s3, office, tmp_path):
    start_with(ALL_PROXY=f"socks5://{office.socks}", SSL_CERT_FILE=office.authority_file)
    settings = S3Settings(endpoint=office.publish("s3.test", s3), addressing="path")
    bucket = Bucket("s3://through-socks", settings)
    bucket.client.create_bucket(Bucket="through-socks")
    (tmp_path / "large").write_bytes(content := os.urandom(9 * 2**20))
    bucket.upload("large", tmp_path / "large")
    assert bucket.create("once", b"1") and not bucket.create("once", b"2")
    assert bucket.read("large") == content and bucket.read("none") is None
    assert bucket.keys("") == ["large", "once"] and set(office.asked) == {"s3.test"}


def test_the_library_passes_a_proxy_by_on_loopback(office):
    os.environ["HTTP_PROXY"] = f"http://{office.http}"
    with Anything(None) as server:
        assert httpx.get(server.url).status_code == 400
        assert PublishedFiles(server.url).json("index.json") == [1, 2]


def test_catching_up_on_many_starts_opens_no_more_sockets():
    with Files({"key": TABLE}) as bucket, Client() as client:
        bucket.latency, port = 0.005, httpx.URL(bucket.url).port
        for _ in range(10):
            with ThreadPoolExecutor(4) as threads:
                assert set(threads.map(client.get, [f"{bucket.url}/key"] * 8)) == {TABLE}
        ours = [c for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == port]
    assert 1 <= len(ours) <= 4

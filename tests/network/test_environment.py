"""The variables as users set them, and what `doctor` and `bootstrap` make of a barred way."""

import asyncio
import os
import ssl
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import certifi
import httpx
import pytest
import trustme

from tasks.base.network import proxy_for
from tasks.sources import top_up
from tasks.sources.drivers import DriverIndices
from tests.commands import free_port
from tests.network.conftest import start_with
from tests.standins.bucket import Files
from tests.worlds import deploy

ONLY_DRIVERS = """
[analysis]
source = "files"
files = ["none.nc"]
[ensemble]
source = "none"
[regimes]
patterns = "fit"
[drivers]
nao = "https://site.test/nao.csv"
ao = "https://site.test/ao.csv"
"""


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "https_proxy", "ALL_PROXY"])
def test_prefect_and_its_websockets_pass_a_proxy_by(prefect_server, variable):
    from prefect.events.clients import PrefectEventsClient

    from flows.servers import require_server

    async def send_events():
        async with PrefectEventsClient(prefect_server, reconnection_attempts=0):
            return "connected"

    start_with(**{variable: f"http://127.0.0.1:{free_port()}"})
    require_server()
    assert asyncio.run(send_events()) == "connected"


def test_importing_the_flows_prepares_child_processes(office):
    fetch = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    parent = "import flows, subprocess, sys; subprocess.run([sys.executable, '-c', *sys.argv[1:]])"
    os.environ.update(HTTP_PROXY=office.http, HTTPS_PROXY=office.http)
    os.environ["REQUESTS_CA_BUNDLE"] = office.authority_file
    with Files({"key": b"found"}) as bucket:
        for root in (bucket.url, office.publish("site.test", bucket.url)):
            command = [sys.executable, "-c", parent, fetch, f"{root}/key"]
            assert subprocess.check_output(command, text=True) == "found\n"
    assert office.asked == ["site.test"]


@pytest.mark.parametrize(
    ("no_proxy", "passed_by"),
    [
        ("", []),
        ("*", ["s3.corp.test", "other.test"]),
        ("localhost, *.corp.test,,fd00::/8,[::1],10.0.0.0/8", ["s3.corp.test"]),
    ],
)
def test_a_users_exceptions_stand(no_proxy, passed_by):
    start_with(ALL_PROXY="socks://127.0.0.1:1080/", NO_PROXY=no_proxy)
    hosts = ["localhost:4200", "127.0.0.1:4200", "s3.corp.test", "other.test"]
    assert [host for host in hosts if not proxy_for(f"http://{host}")][2:] == passed_by
    assert not proxy_for("http://localhost:4200") and not proxy_for("http://127.0.0.1:4200")
    httpx.Client(verify=False).close()


def trusted(variable):
    return Path(os.environ[variable]).read_text().count("BEGIN CERTIFICATE")


def test_every_client_trusts_what_any_did_and_no_more(tmp_path):
    one, other, of_store = (str(tmp_path / name) for name in "abc")
    for path in (one, other, of_store):
        trustme.CA().cert_pem.write_to_path(path)
    start_with(SSL_CERT_FILE=one, REQUESTS_CA_BUNDLE=one)
    assert trusted("SSL_CERT_FILE") == 1
    start_with(REQUESTS_CA_BUNDLE=other, AWS_CA_BUNDLE=of_store)
    assert list(map(trusted, ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE"])) == [2, 2, 3]
    before = dict(os.environ)
    start_with()
    assert dict(os.environ) == before
    start_with(SSL_CERT_FILE="", REQUESTS_CA_BUNDLE=one)
    assert trusted("SSL_CERT_FILE") == certifi.contents().count("BEGIN CERTIFICATE") + 1


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("SSL_CERT_FILE", "compnay.pem", "compnay.pem, which cannot be read"),
        ("REQUESTS_CA_BUNDLE", "compnay.pem", "compnay.pem, which cannot be read"),
        ("SSL_CERT_FILE", "company.cer", "no certificate in PEM form"),
        ("ALL_PROXY", "socks4://127.0.0.1:1080", "SOCKS5"),
        ("HTTPS_PROXY", "http://ada:top/secret@127.0.0.1:3128", "%2F"),
    ],
)
def test_a_mistyped_variable_is_one_message(offline_cli, tmp_path, variable, value, words):
    der = ssl.PEM_cert_to_DER_cert(trustme.CA().cert_pem.bytes().decode())
    (tmp_path / "company.cer").write_bytes(der)
    os.environ[variable] = value
    assert "secret" not in offline_cli("doctor").refused(variable, words).err


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("authority", "certificate is not trusted: unable to get local issuer certificate). If"),
        ("expiry", "certificate has expired). Check this machine's clock"),
        ("proxy", "cannot be reached: Connection refused). Correct or unset HTTPS_PROXY"),
        ("outage", "answers, but the host behind it does not). Check the network, or try later"),
    ],
)
def test_doctor_tells_them_apart(office, offline_cli, time, tmp_path, trouble, words):
    (tmp_path / "regimecast.toml").write_text(ONLY_DRIVERS)
    os.environ["HTTPS_PROXY"] = f"127.0.0.1:{free_port()}" if trouble == "proxy" else office.http
    if trouble != "authority":
        os.environ["SSL_CERT_FILE"] = office.authority_file
    with Files({}) as bucket:
        if trouble != "outage":
            past = {"not_after": datetime(2020, 1, 1, tzinfo=UTC)} if trouble == "expiry" else {}
            office.publish("site.test", bucket.url, **past)
        (line,) = (line for line in offline_cli("doctor").out.splitlines() if "nao index" in line)
    assert line.startswith("FAILED") and words in line


def test_one_cause_is_told_once(office, time, tmp_path, monkeypatch):
    service = deploy(tmp_path, ONLY_DRIVERS)
    monkeypatch.setattr("tasks.sources.SOURCES", [DriverIndices])
    start_with(HTTPS_PROXY=office.http)
    with Files({}) as bucket:
        office.publish("site.test", bucket.url)
        (fault,) = top_up(service.settings, service.store)
    assert fault.endswith("SSL_CERT_FILE. 1 more download(s) failed likewise.")

"""The default `doi:` address. Only the office's proxy answers for doi.org and zenodo.org."""

import hashlib
import os
from datetime import timedelta

import numpy as np
import pytest

from postproc.errors import ServiceError
from postproc.regimes.patterns import templates
from tasks.sources.filling import describe_plan, plan_bootstrap
from tasks.sources.patterns import load_patterns
from tests.standins.bucket import Files
from tests.standins.server import FOR_EVER
from tests.standins.sites import package
from tests.standins.zenodo import Zenodo
from tests.worlds import deploy

ERA5_ALONE = '[analysis]\nsource = "open"\n[ensemble]\nsource = "none"\n[drivers]\n'


@pytest.fixture
def zenodo(inside):
    with Zenodo() as server:
        for host in ("doi.org", "zenodo.org"):
            inside.publish(host, server.url)
        yield server


@pytest.fixture
def service(zenodo, time, tmp_path):
    digest = hashlib.sha256(package()).hexdigest()
    with Files({}) as arco:
        providers = f'patterns_sha256 = "{digest}"\narco_url = "{arco.url}"'
        service = deploy(tmp_path, f"{ERA5_ALONE}[providers]\n{providers}")
        service.arco = arco
        yield service


def test_a_busy_zenodo_is_asked_again_when_it_says(zenodo, service, time):
    plan = describe_plan(plan_bootstrap(service.settings, service.store, quick=True))
    assert "patterns from Zenodo" in plan.splitlines()[1]
    zenodo.fail("doi", 429, headers={"Retry-After": "Wed, 14 Jan 2026 06:00:20 GMT"})
    zenodo.fail("record", 429, headers={"Retry-After": 60})
    zenodo.fail("package", 429, headers={"X-RateLimit-Reset": int(time.now().timestamp()) + 100})
    zenodo.script("package", "cut")

    patterns, _ = load_patterns(service.settings, service.store)
    np.testing.assert_allclose(patterns, templates(), atol=1e-6)
    assert time.elapsed == timedelta(seconds=100 + 16) and zenodo.agents == {"regimecast"}
    assert "Zenodo" not in str(plan_bootstrap(service.settings, service.store, quick=True))


def test_a_wait_of_hours_is_not_sat_out(zenodo, service, time):
    zenodo.fail("record", 429, times=FOR_EVER, headers={"Retry-After": 7200})
    with pytest.raises(ServiceError, match=r"HTTP 429\. Download wr_data_package"):
        load_patterns(service.settings, service.store)
    assert not time.elapsed


def test_a_barred_way_shows_before_anything_large_is_fetched(service, offline_cli, inside):
    del os.environ["SSL_CERT_FILE"], os.environ["REQUESTS_CA_BUNDLE"]
    outcome = offline_cli("bootstrap", "--quick")
    assert outcome.status == 1 and outcome.err.count("certificate is not trusted") == 1
    assert inside.asked == ["doi.org"] and not service.arco.requests

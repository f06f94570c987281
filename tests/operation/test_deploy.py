"""What can be checked of `deploy/` without a Docker engine."""

import json
import os
import re
from fnmatch import fnmatchcase
from importlib import import_module

import pytest

from deploy.prepare_bucket import prepare
from tasks.base.settings.loading import load_settings
from tasks.base.settings.operation import S3Settings
from tasks.base.store.bucket import Bucket
from tasks.sources.ecmwf.order_book import arriving_key
from tests.commands import run_program
from tests.operation.servers import ROOT, program

DEPLOY = ROOT / "deploy"
PASSWORDS = ("POSTGRES_PASSWORD", "PREFECT_PASSWORD", "S3_ACCESS_KEY", "S3_SECRET_KEY")


def compose(passwords):
    arguments = ["-f", DEPLOY / "compose.yaml", "--env-file", DEPLOY / "env.example"]
    return run_program(
        *arguments,
        *("config", "--format", "json"),
        program=program("docker-compose"),
        env={"PATH": os.environ["PATH"]} | {name: f"chosen-{name}" for name in passwords},
    )


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    outcome = compose(set(PASSWORDS) - {missing})
    assert outcome.status != 0 and missing in outcome.err


def test_the_services_restart_are_checked_and_listen_on_loopback():
    services = json.loads(compose(PASSWORDS).succeeded().out)["services"]
    for name in ("postgres", "prefect", "s3", "worker"):
        assert services[name]["restart"] == "unless-stopped"
        assert services[name]["healthcheck"]["test"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2
    server, worker = (services[name]["environment"] for name in ("prefect", "worker"))
    assert server["PREFECT_SERVER_API_AUTH_STRING"] == worker["PREFECT_API_AUTH_STRING"]
    assert import_module(server["PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE"]).ConcurrencyLeaseStorage
    assert load_settings(DEPLOY / "regimecast.toml").s3.endpoint == "http://s3:8333"


@pytest.mark.parametrize(
    ("region", "body"),
    [("eu-west-1", "<LocationConstraint>eu-west-1</LocationConstraint>"), ("us-east-1", "")],
)
def test_a_bucket_is_created_in_its_region(s3, region, body):
    bucket, sent = Bucket(f"s3://in-{region}", S3Settings(endpoint=s3, region=region)), []
    bucket.client.meta.events.register(
        "before-send.s3.CreateBucket", lambda request, **_: sent.append(request.body or b"")
    )
    prepare(bucket)
    assert "".join(re.findall("<LocationConstraint>.*</LocationConstraint>", str(sent))) == body
    assert bucket.keys("public/") == []


def test_the_image_copies_only_what_the_build_is_given():
    given = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    lines = re.findall(
        r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE
    )
    assert sorted(" ".join(lines).split()) == sorted(given)
    assert all((ROOT / path).exists() for path in given)


def test_the_service_may_delete_its_scratch_objects_and_nothing_that_is_kept():
    statements = json.loads((DEPLOY / "service-policy.json").read_text())["Statement"]
    (allowed,) = (s["Resource"] for s in statements if "s3:DeleteObject" in s["Action"])

    def deletable(key):
        return any(fnmatchcase(f"arn:aws:s3:::BUCKET/PREFIX/{key}", place) for place in allowed)

    assert deletable("checks/0") and deletable(arriving_key("a request"))
    assert not any(map(deletable, ("public/v1/latest.json", "archive/deliveries/0", "releases/0")))

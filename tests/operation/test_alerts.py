"""What reaches Sentry, and what must reach nowhere."""

import json
import logging
import os
from datetime import datetime
from unittest.mock import patch

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prefect.logging.handlers import APILogHandler

from flows.issue import issue_flow
from postproc.errors import InputError, ServiceError
from tasks.base.redaction import redact
from tasks.releases.index import read_releases
from tests.commands import wait_until
from tests.operation.servers import told
from tests.operation.world import STARTS
from tests.worlds import snapshot

VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("CDSAPI_KEY", "ECDS_KEY", "ECMWF_API_KEY", "PREFECT_API_KEY"),
)
FILES = {
    "CDSAPI_RC": "url: http://127.0.0.1\nkey: %s\n",
    "ECMWF_API_RC_FILE": '{"url": "http://127.0.0.1", "key": "%s"}',
    "AWS_SHARED_CREDENTIALS_FILE": "[default]\naws_secret_access_key = %s\n",
}


def test_a_failure_is_reported_once_with_its_tags_and_a_check_in(
    world, prefect_server, run, sentry, monkeypatch
):
    monkeypatch.setenv("REGIMECAST_OPERATION__MONITORS", '["issue", "watch"]')
    with (
        patch("flows.publication.publish", side_effect=ZeroDivisionError("a bug")),
        pytest.raises(ZeroDivisionError),
    ):
        issue_flow()
    (event,) = sentry.events
    release = read_releases(world.store).current().id
    assert event["tags"] == {"flow": "issue", "start": str(STARTS[0]), "model_release": release}
    assert (told(event), event["release"].split("@")[0]) == ("a bug", "regimecast")
    assert not any("vars" in f for f in event["exception"]["values"][0]["stacktrace"]["frames"])
    begun, ended = sentry.received("check_in")
    assert (begun["status"], ended["status"]) == ("in_progress", "error")
    assert begun["check_in_id"] == ended["check_in_id"]
    assert begun["monitor_config"]["schedule"]["value"] == "0 6 * * 3,6"
    assert begun["monitor_config"]["max_runtime"] > 12 * 60


def test_no_dsn_no_traffic(tmp_path, run, sentry, monkeypatch, offline_cli):
    for dsn, items in ((sentry.dsn, 1), ("", 1)):
        monkeypatch.setenv("SENTRY_DSN", dsn)
        with pytest.raises(InputError):
            issue_flow.fn(str(tmp_path / "missing.toml"))
        assert len(sentry.items) == items
    monkeypatch.setenv("SENTRY_DSN", "mistyped-dsn")
    assert "mistyped" not in offline_cli("serve").refused("SENTRY_DSN").err


def test_planted_secrets_reach_nothing(world, cli, prefect_server, sentry, tmp_path, monkeypatch):
    mark = os.urandom(6).hex()
    secrets = [f"{mark}-{number}" for number in range(len(VARIABLES) + len(FILES) + 3)]
    unused = iter(secrets)
    for name in VARIABLES:
        monkeypatch.setenv(name, next(unused))
    for name, text in FILES.items():
        (tmp_path / name).write_text(text % next(unused))
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", f"admin:{next(unused)}")
    url = f"https://me:{next(unused)}@127.0.0.1/mjo.txt?token={next(unused)}"
    leak = f"A provider said {' '.join([*secrets[:-2], sentry.key, url])} today."

    def leaky_top_up(*arguments):
        logging.getLogger("tasks.sources").info("%s", leak)
        return [leak]

    def leaky_failure(*arguments):
        raise ServiceError("It failed.") from OSError(2, "No such file", leak)

    with patch("flows.verify.top_up", leaky_top_up):
        outcomes = [cli("issue").succeeded(), cli("verify").succeeded()]
    with patch("flows.verify.top_up", leaky_failure):
        outcomes.append(cli("verify"))
    with patch("flows.verify.top_up", side_effect=InputError(leak)):
        outcomes.append(cli("verify").refused("[hidden]"))
    APILogHandler().flush()

    def records(kind, **question):
        return httpx.post(f"{prefect_server}/{kind}/filter", json=question, timeout=60).text

    newest = {"sort": "EXPECTED_START_TIME_DESC"}
    # The server writes these down some seconds after it hears of them.
    wait_until(lambda: "A provider said" in records("task_runs", **newest))
    wait_until(lambda: "A provider said" in records("events"))
    places = {
        "Sentry": json.dumps(sentry.items, default=datetime.isoformat),
        "the terminal": "".join(outcome.out + outcome.err for outcome in outcomes),
        "Prefect's logs": records("logs", sort="TIMESTAMP_DESC"),
        "Prefect's runs": records("flow_runs", **newest) + records("task_runs", **newest),
        "Prefect's events": records("events"),
    }
    assert len(sentry.events) == 3
    for place, text in places.items():
        assert "A provider said" in text, f"Nothing was planted in {place}"
        assert mark not in text and sentry.key not in text, place
    assert mark not in records("artifacts")
    assert not any(mark.encode() in content for content in snapshot(tmp_path / "store").values())


@given(st.text(st.characters(exclude_characters="@?")), st.uuids().map(str))
def test_redaction_takes_the_secret_and_nothing_else(text, secret):
    with patch.dict(os.environ, CDSAPI_KEY=secret):
        assert redact(f"{text} {secret} {text}") == f"{text} [hidden] {text}"

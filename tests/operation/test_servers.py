"""Which commands need a Prefect server, and what they say when there is none."""

import os
import sys
from unittest.mock import patch

import pytest
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_HOME,
    PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS,
    temporary_settings,
)

from tests.commands import free_port, run_program
from tests.operation.world import STARTS


def only_error(outcome):
    assert outcome.status == 1
    (message,) = outcome.err.splitlines()
    return message


def test_work_that_publishes_nothing_starts_no_server(world, offline_cli):
    with patch("flows.servers._start", side_effect=AssertionError):
        assert "up to date" in offline_cli("bootstrap").succeeded().out
        assert "is promoted" in offline_cli("train").succeeded().out


def test_a_preview_does_not_even_import_prefect(world):
    arguments = ["-X", "importtime", "-m", "flows", "issue", "--preview", "--start", STARTS[0]]
    # The world ends with that start, or the real clock would have years of it delivered.
    environment = os.environ | {"REGIMECAST_SIMULATION__LAST_DAY": str(STARTS[0])}
    outcome = run_program(*arguments, program=sys.executable, env=environment).succeeded()
    assert "nothing was published" in outcome.out
    assert " xarray\n" in outcome.err and " prefect\n" not in outcome.err


def test_a_server_that_is_away_stops_only_what_needs_it(world, offline_cli):
    with temporary_settings({PREFECT_API_URL: f"http://127.0.0.1:{free_port()}/api"}):
        assert "cannot be reached" in only_error(offline_cli("issue"))
        assert "not recorded in Prefect" in offline_cli("bootstrap").succeeded().err


@pytest.mark.parametrize(("seconds", "words"), [(0, "within 0 seconds"), (600, "not a database")])
def test_a_server_that_does_not_start_is_one_message(
    world, offline_cli, tmp_path, monkeypatch, seconds, words
):
    (home := tmp_path / "prefect").mkdir()
    (home / "prefect.db").write_text("This is no database, but it is long enough for a header.")
    monkeypatch.setenv("PREFECT_HOME", str(home))
    limit = {PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS: seconds, PREFECT_HOME: home}
    with temporary_settings(limit):
        assert words in only_error(offline_cli("issue"))

"""`init`, the issue time, plans and `doctor` with the open sources."""

import re
from datetime import UTC, date, datetime

import pytest

from postproc.errors import InputError
from tasks.base.settings.loading import load_settings
from tests.open_sources.conftest import START
from tests.standins.datastore import TOKEN


def settings_of(tmp_path, analysis, *ensembles, more=""):
    tables = "".join(f'[[ensemble]]\nsource = "{source}"\n' for source in ensembles)
    (path := tmp_path / "own.toml").write_text(f'[analysis]\nsource = "{analysis}"\n{tables}{more}')
    return load_settings(path)


@pytest.mark.parametrize(
    ("sources", "issued", "last_analysis", "gefs_run"),
    [
        (("open", "gefs"), (7, 5), 7, 6),
        (("era5", "gefs"), (7, 5), 7, 6),
        (("open", "ecds", "gefs"), (8, 6), 8, 7),
        (("open", "ecds"), (8, 6), 8, None),
        (("open", "none"), (8, 6), 8, None),
        (("era5", "ecds"), (8, 6), 2, None),
    ],
    ids=str,
)
def test_the_issue_time_follows_the_models(tmp_path, sources, issued, last_analysis, gefs_run):
    settings = settings_of(tmp_path, *sources)
    assert settings.schedule.issue_time(START) == datetime(2023, 2, *issued, tzinfo=UTC)
    assert START.day - settings.analysis_delay == last_analysis
    gefs = settings.ensemble_from("gefs")
    assert (gefs and START.day + settings.run_offset(gefs)) == gefs_run


def test_an_issue_time_before_step_0_arrives_uses_the_day_before(tmp_path):
    settings = settings_of(tmp_path, "open", "none", more="[schedule]\ndelay_hours = 26")
    assert settings.analysis_delay == 0


@pytest.mark.parametrize("path", ["gefs.{start}/{member}", "{start}/{member}/{step}", "{"])
def test_a_key_pattern_must_name_one_file(tmp_path, path):
    with pytest.raises(InputError, match="gefs_path"):
        settings_of(tmp_path, "open", "gefs", more=f'[providers]\ngefs_path = "{path}"')


@pytest.mark.parametrize(("token", "sources"), [(None, ["gefs"]), (TOKEN, ["ecds", "gefs"])])
def test_init_puts_ecmwf_first_if_it_finds_a_token(live, offline_cli, monkeypatch, token, sources):
    if token:
        monkeypatch.setenv("CDSAPI_KEY", token)
    assert ("ECMWF" in offline_cli("init").succeeded().out) == bool(token)
    settings = load_settings()
    assert [table.source for table in settings.ensembles] == sources
    assert settings.analysis.source == "open" and not live.ecds.calls


def test_the_plans_contact_nobody_and_keep_their_limits(live, time, offline_cli, monkeypatch):
    time.moment = datetime(2027, 6, 1, tzinfo=UTC)
    for name in ("FIRST_YEAR", "GEFS_MEMBERS", "GEFS_REFORECAST_MEMBERS"):
        monkeypatch.delenv(f"REGIMECAST_PROVIDERS__{name}")
    offline_cli("init").succeeded()
    quick, full = (offline_cli("bootstrap", "--plan", *more).out for more in (["--quick"], []))
    for plan in (quick, full):
        assert all(name in plan for name in ("WeatherBench 2", "ARCO", "GEFS run", "GEFS refore"))
    assert 8 < float(re.search(r"\nTotal: ([\d.]+) GB\n$", quick)[1]) <= 10
    assert "vortex" in full and "vortex" not in quick
    assert re.search(r"GEFS reforecasts .* about (19|20),\d{3} MB, 522 run", full)
    buckets = (live.weatherbench, live.arco, live.gefs, live.gefs_reforecasts)
    assert not any(bucket.requests for bucket in buckets) and not live.sites.calls


def open_findings(outcome):
    lines = [line for line in outcome.out.splitlines() if re.search("ERA5|GEFS", line)]
    return {line[7:].partition(":")[0]: line[:7].strip() for line in lines}


def test_doctor_checks_each_open_source_in_a_few_requests(small, live, time, offline_cli, tmp_path):
    small()
    found = open_findings(offline_cli("doctor").succeeded())
    assert list(found.values()) == ["ok"] * 5
    buckets = (live.weatherbench, live.arco, live.gefs, live.gefs_reforecasts)
    assert sum(len(bucket.requests) for bucket in buckets) < 50
    assert not list((tmp_path / "store").rglob("*.*"))

    live.arco.fail(503)
    live.gefs.fail(503)
    live.gefs_reforecasts.remove("Days:10-35")
    began = time.now()
    outcome = offline_cli("doctor")
    assert outcome.status == 1 and list(open_findings(outcome).values()) == ["FAILED"] * 5
    assert (time.now() - began).total_seconds() < 10


def test_daily_starts(tmp_path):
    days = '["mon", "tue", "wed", "thu", "fri", "sat", "sun"]'
    schedule = settings_of(tmp_path, "open", "gefs", more=f"[schedule]\nweekdays = {days}").schedule
    assert schedule.cron() == "0 5 * * 0,1,2,3,4,5,6"
    assert schedule.newest_start(datetime(2023, 2, 5, 5, tzinfo=UTC)) == date(2023, 2, 4)

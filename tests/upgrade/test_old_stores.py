"""What version 0.1.0 stored goes on working, whole, with and without an ensemble."""

import json
import shutil
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import count

import pandas as pd
import pytest

from flows.issue import issue_flow
from flows.verify import verify_flow
from tasks.base.store.folder import Folder
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish
from tasks.releases.index import read_releases
from tasks.releases.training import Candidate
from tasks.sources import read_local_sources
from tests.upgrade import version_1
from tests.upgrade.version_1 import PREVIEWED, PUBLISHED, SETTINGS
from tests.worlds import built_once, deploy, snapshot

NAMED = SETTINGS["ensemble"].replace("[ensemble]", '[[ensemble]]\nname = "ours"')
SECOND = '[[ensemble]]\nname = "theirs"\nsource = "files"\nfiles = "live/2025-01-13.nc"\n'


@pytest.fixture
def old_deployment(tmp_path_factory, tmp_path):
    """Copies a deployment to a new folder, as if it had been moved there."""

    def copy(kind, name="moved"):
        build = partial(version_1.build_deployment, kind=kind)
        folder = built_once(tmp_path_factory, f"version-1-{kind}", build)
        return shutil.copytree(folder / "deployment", tmp_path / name)

    return copy


def numbers(bulletin):
    weeks = {week["week"]: week["methods"] for week in json.loads(bulletin)["weeks"]}
    return pd.json_normalize(weeks).iloc[0]


def assert_old_numbers(bulletin, folder, start):
    new, old = numbers(bulletin), numbers((folder / f"{start}.json").read_bytes())
    pd.testing.assert_series_equal(new, old, check_like=True, atol=1e-4, rtol=0)


def issue(service, start):
    read_local_sources(service.settings, service.store)
    draft = Forecaster(service.settings, service.store, [start]).draft(start)
    publish(service.store, draft.bulletin, draft.members)
    return draft.bulletin


@pytest.mark.parametrize("kind", SETTINGS)
def test_an_old_store_issues_verifies_and_draws(old_deployment, kind, offline_cli):
    folder = old_deployment(kind)
    config, before = str(folder / "regimecast.toml"), snapshot(folder / "store")
    issue_flow.fn(config, PREVIEWED[0], PREVIEWED[-1])
    verify_flow.fn(config)
    offline_cli("site", "--config", config).succeeded()
    after = snapshot(folder / "store")

    assert before.keys() - after.keys() <= {key for key in before if key.startswith("public/")}
    final = ("bulletin.json", "withdrawal.json", "model.npz", "manifest.json", "errors.npz")
    unchanging = [key for key in before if key.endswith(final) or "/deliveries/" in key]
    assert len(unchanging) > len(PUBLISHED) and all(after[key] == before[key] for key in unchanging)
    for start in PREVIEWED:
        assert_old_numbers(after[f"public/v1/bulletins/{start}/bulletin.json"], folder, start)
    listings = json.loads(after["public/v1/index.json"])["bulletins"]
    assert {entry["start"]: entry["verified_weeks"] for entry in listings} == {
        str(start): [2, 3, 4] for start in PUBLISHED + PREVIEWED
    }
    for start in PUBLISHED + PREVIEWED:
        assert any(str(start) in key and key.endswith(".html") for key in after)
    latest = json.loads(after["public/v1/latest.json"])
    assert not latest["degraded"]
    assert [e["in_headline"] for e in latest["ensembles"]] == [True] * (kind == "ensemble")


def test_old_runs_and_an_old_release_go_to_the_first_ensemble(old_deployment):
    folder, start = old_deployment("ensemble"), PREVIEWED[1]
    shutil.rmtree(folder / "past")
    bulletin = issue(deploy(folder, NAMED + SECOND), start)
    assert [(e.name, e.in_headline) for e in bulletin.ensembles] == [
        ("ours", True),
        ("theirs", False),
    ]
    for week in bulletin.weeks:
        del week.methods["ensemble_theirs"]
    assert_old_numbers(bulletin.encode(), folder, start)


def test_a_new_release_takes_over_from_an_old_one(old_deployment, monkeypatch):
    monkeypatch.setenv("REGIMECAST_TRAINING__METHODS", '["ensemble", "regression_all"]')
    service = deploy(old_deployment("ensemble"), NAMED)
    read_local_sources(service.settings, service.store)
    manifest = Candidate(service.settings, service.store, date(2024, 12, 31)).promote()
    assert [(e.name, e.learned) for e in manifest.ensembles] == [("ours", True)]
    assert issue(service, PREVIEWED[1]).provenance.release == manifest.id
    assert read_releases(service.store).serving(PUBLISHED[0]).id != manifest.id


class Killed(BaseException):
    pass


@pytest.mark.slow
def test_the_first_cycle_may_be_killed_before_any_write(old_deployment, monkeypatch):
    start, write = PREVIEWED[1], Folder.write
    for survived in count():
        folder = old_deployment("ensemble", f"killed after {survived}")
        shutil.rmtree(folder / "past")
        service, writes = deploy(folder, NAMED), iter(range(survived))

        def write_or_die(*arguments, writes=writes):
            if next(writes, None) is None:
                raise Killed
            write(*arguments)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Folder, "write", write_or_die)
            issue(service, start)
            break
        issue(service, start)
        assert_old_numbers(service.store.read("public/v1/latest.json"), folder, start)
        catalogue = json.loads(service.store.read("archive/catalogue.json"))
        assert catalogue["format_version"] == 2
        assert {delivery["model"] for delivery in catalogue["deliveries"]} == {"", "ours"}
        shutil.rmtree(folder)
    assert survived > 3


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("1", pytest.fail)])
def test_a_clone_without_history_says_what_it_lacks(tmp_path, monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(version_1, "CHECKOUT", tmp_path)
    with pytest.raises(outcome.Exception, match="git fetch --unshallow"):
        version_1.unpack_old_code(tmp_path / "code")

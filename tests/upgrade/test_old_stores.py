"""What each released version stored goes on working, whole."""

import io
import json
import re
import shutil
from contextlib import suppress
from datetime import date
from fnmatch import fnmatchcase

import pandas as pd
import pytest
import xarray as xr

from flows.issue import issue_flow
from flows.verify import verify_flow
from tasks.archive.catalogue import read_catalogue
from tasks.base.store.folder import Folder
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.publishing import publish
from tasks.operation.audit import find_damage
from tasks.operation.retraining import training_owed
from tasks.releases.index import read_releases
from tasks.releases.training import Candidate
from tasks.sources import read_local_sources
from tests.upgrade import old_stores
from tests.upgrade.old_stores import DEPLOYMENTS, NAMED, PREVIEWED, PUBLISHED, old_deployment
from tests.worlds import deploy, snapshot

RENAMED = NAMED.replace('name = "ours"', 'name = "ours"\nid = "files"')
SECOND = '[[ensemble]]\nname = "theirs"\nsource = "files"\nfiles = "theirs/live/*.nc"\n'
# These only save work.
DISPOSABLE = ("derived/*", "state/*", "site/*", "impacts/*", "operation/*")
UNCHANGING = (
    *("*/bulletin.json", "*/withdrawal.json", "*/trajectories.nc", "members/*"),
    *("releases/*/*", "definitions/*", "archive/deliveries/*"),
)
WEIGHTED = {"v1-full": ["files"], "v1-named-in-v2": ["ours"], "v2-full": ["files", "theirs"]}
# How far a release's forecasts may move, by the version that trained it.
TOLERANCE = {"0.1": 0.05, "0.2": 1e-4}


@pytest.fixture
def moved(tmp_path_factory, tmp_path):
    """Copies an old deployment to a new folder."""

    def copy(name, folder="moved"):
        return shutil.copytree(old_deployment(tmp_path_factory, name), tmp_path / folder)

    return copy


def matching(store, *patterns):
    return [key for key in store if any(fnmatchcase(key, pattern) for pattern in patterns)]


def numbers(bulletin):
    weeks = {week["week"]: week["methods"] for week in json.loads(bulletin)["weeks"]}
    return pd.json_normalize(weeks).iloc[0]


def assert_old_numbers(bulletin, name, folder, start):
    new, old = numbers(bulletin), numbers((folder / f"{start}.json").read_bytes())
    tolerance = TOLERANCE[DEPLOYMENTS[name][1][0]]
    pd.testing.assert_series_equal(new, old, check_like=True, atol=tolerance, rtol=0)


def holds(new, old):
    """Whether some JSON has all that another had. An outcome may have become final."""
    if isinstance(old, dict):
        return all(k in new and (k == "preliminary" or holds(new[k], old[k])) for k in old)
    if isinstance(old, list):
        return all(any(holds(item, old_item) for item in new) for old_item in old)
    return new == (pytest.approx(old, abs=1e-6) if isinstance(old, float) else old)


def assert_nothing_is_lost(before, after):
    assert set(before) - set(after) - set(matching(before, *DISPOSABLE)) == set()
    unchanging = matching(before, *UNCHANGING)
    assert len(unchanging) > 8 and [key for key in unchanging if after[key] != before[key]] == []

    verifications = matching(before, "*/verification.json")
    assert len(verifications) >= 2
    for key in verifications:
        new = json.loads(after[key])
        for part, outcomes in json.loads(before[key]).items():
            assert part == "preliminary" or holds(new[part], outcomes), (key, part)
    for key in matching(before, "public/*.csv"):
        old, new = (pd.read_csv(io.BytesIO(store[key])) for store in (before, after))
        assert set(old) <= set(new), key
        assert [name for name in old if new[name].count() < old[name].count()] == [], key
    for key in matching(before, "*/bulletin.nc"):
        old, new = (xr.load_dataset(store[key], engine="netcdf4") for store in (before, after))
        assert set(old.variables) <= set(new.variables), key


def issue(service, start):
    read_local_sources(service.settings, service.store)
    draft = Forecaster(service.settings, service.store, [start]).draft(start)
    publish(service.store, draft.bulletin, draft.members)
    return draft.bulletin


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * ("full" not in name)) for name in DEPLOYMENTS],
)
def test_an_old_store_issues_verifies_and_draws(moved, offline_cli, name):
    folder = moved(name)
    config, before = str(folder / "regimecast.toml"), snapshot(folder / "store")
    issue_flow.fn(config, PREVIEWED[0], PREVIEWED[-1])
    verify_flow.fn(config)
    if "bare" in name:
        offline_cli("site", "--config", config).succeeded()
    after = snapshot(folder / "store")

    assert_nothing_is_lost(before, after)
    store = Folder(folder / "store")
    assert not find_damage(store)
    for start in PREVIEWED:
        assert_old_numbers(after[f"public/v1/bulletins/{start}/bulletin.json"], name, folder, start)
    listings = {b["start"]: b for b in json.loads(after["public/v1/index.json"])["bulletins"]}
    is_full = "bare" not in name
    for start in PUBLISHED + PREVIEWED:
        listing = listings[str(start)]
        assert listing["verified_weeks"] == [2, 3, 4]
        assert listing["verified_impacts"] == ["Heat"] * is_full
        assert listing["withdrawn"] == ("A test." if start == PUBLISHED[1] else None)
        assert b"What happened" in after[f"public/bulletins/{start}.html"]
    latest, old = (
        json.loads(b) for b in (after["public/v1/latest.json"], before["public/v1/latest.json"])
    )
    assert latest["start"] == "2025-01-13" and not latest["degraded"]
    assert latest["provenance"]["index_definition"] == old["provenance"]["index_definition"]
    weighted = [ensemble["name"] for ensemble in latest["ensembles"] if ensemble["in_headline"]]
    assert weighted == WEIGHTED.get(name, [])
    forgotten = {day for d in read_catalogue(store).deliveries for day in d.forgotten}
    assert forgotten == ({PUBLISHED[1]} if name == "v1-named-in-v2" else set())


def test_old_runs_and_an_old_release_follow_their_id(moved):
    folder, start = moved("v1-full"), PREVIEWED[1]
    # Here the folder that the files were read from is gone, too.
    catalogue = folder / "store/archive/catalogue.json"
    catalogue.write_text(catalogue.read_text().replace("/old-v1-full/", "/gone/"))
    shutil.rmtree(folder / "past")
    bulletin = issue(deploy(folder, RENAMED + SECOND), start)
    assert [(e.name, e.in_headline) for e in bulletin.ensembles] == [
        ("ours", True),
        ("theirs", False),
    ]
    for week in bulletin.weeks:
        del week.methods["ensemble_theirs"]
    assert_old_numbers(bulletin.encode(), "v1-full", folder, start)


def test_a_series_keeps_the_days_that_only_the_old_store_has(moved):
    folder, start = moved("v2-full"), PREVIEWED[1]
    pd.read_csv(folder / "heat.csv")[-200:].to_csv(folder / "heat.csv", index=False)
    (new,) = issue(deploy(folder, DEPLOYMENTS["v2-full"][0]), start).impacts
    (old,) = json.loads((folder / f"{start}.json").read_bytes())["impacts"]
    assert new.lower_limit == pytest.approx(old["lower_limit"], abs=0.1)


@pytest.mark.parametrize(("name", "keeps_its_index"), [("v1-full", False), ("v2-bare", True)])
def test_a_new_release_takes_over_from_an_old_one(moved, monkeypatch, name, keeps_its_index):
    monkeypatch.setenv("REGIMECAST_TRAINING__METHODS", '["ensemble", "lim", "calibrated_ensemble"]')
    service = deploy(moved(name), DEPLOYMENTS[name][0])
    read_local_sources(service.settings, service.store)
    manifest = Candidate(service.settings, service.store, date(2024, 12, 31)).promote()
    assert [ensemble.learned for ensemble in manifest.ensembles] == [True] * (name == "v1-full")
    assert issue(service, PREVIEWED[1]).provenance.release == manifest.id
    old = read_releases(service.store).serving(PUBLISHED[0])
    assert old.id != manifest.id and (old.definition == manifest.definition) == keeps_its_index


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("name", ["v1-full", "v2-full"])
def test_the_first_cycle_may_be_killed_after_any_write(moved, monkeypatch, name):
    """Each try dies at the first write of a new kind. The old runs are in the store alone."""
    folder, start, write = moved(name), PREVIEWED[1], Folder.write
    shutil.rmtree(folder / "past")
    service, before = deploy(folder, DEPLOYMENTS[name][0]), snapshot(folder / "store")
    deliveries = {delivery.sha256 for delivery in read_catalogue(service.store).deliveries}
    written = set()

    def write_and_die(store, key, content):
        write(store, key, content)
        kind = re.sub(r"[0-9a-f-]{4,}", "*", key)
        if kind not in written and not matching([key], *DISPOSABLE):
            written.add(kind)
            raise Killed

    monkeypatch.setattr(Folder, "write", write_and_die)
    for _ in range(20):
        with suppress(Killed):
            issue(service, start)
            break
    assert {"public/v1/index.json", "public/v1/latest.json"} <= written
    after = snapshot(folder / "store")
    assert_nothing_is_lost(before, after)
    assert_old_numbers(after["public/v1/latest.json"], name, folder, start)
    assert "stricter" in training_owed(service.settings, service.store)
    assert {delivery.sha256 for delivery in read_catalogue(service.store).deliveries} == deliveries


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("1", pytest.fail)])
def test_a_clone_without_history_says_what_it_lacks(tmp_path, monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(old_stores, "CHECKOUT", tmp_path)
    with pytest.raises(outcome.Exception, match="git fetch --unshallow"):
        old_stores.unpack_old_code(old_stores.COMMITS["0.1"], tmp_path)

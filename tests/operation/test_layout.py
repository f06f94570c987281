"""What docs/storage.md says of a whole store."""

import json

import numpy as np
import pytest

from flows.issue import issue_flow
from postproc.errors import InputError
from tasks.base.store.kinds import KINDS, kind_of
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.published import INDEX, LATEST
from tests.operation.world import STARTS
from tests.worlds import snapshot

PUBLISHED_ONCE = ("/bulletin.json", "/trajectories.nc", "/series.nc")


def test_every_format_has_a_version_and_a_newer_one_is_left_alone(world, run, tmp_path):
    issue_flow.fn()
    versions = {}
    for key in world.store.keys(""):
        if key.endswith(".npz"):
            with np.load(tmp_path / "store" / key) as arrays:
                versions[key] = arrays["format_version"].item()
        elif key.endswith(".json") and not key.endswith(".schema.json"):
            field = "schema_version" if key.startswith("public/") else "format_version"
            versions[key] = json.loads(world.store.read(key))[field]
    assert {(key.startswith("public/"), v) for key, v in versions.items()} == {
        (True, 1),
        (False, 3),
    }
    assert all(kind_of(key) in KINDS for key in world.store.keys("") if key != ".lock")
    assert {"archive", "members", "public", "releases"} < {key.split("/")[0] for key in versions}

    world.store.write(LATEST, newer := b'{"schema_version": 2}')
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        issue_flow.fn()
    assert world.store.read(LATEST) == newer


def test_what_is_said_to_be_rebuilt_comes_back_the_same(world, run, offline_cli, tmp_path):
    def forecast():
        return (
            Forecaster(world.settings, world.store, STARTS[:1])
            .draft(STARTS[0], preview=True)
            .bulletin
        )

    issue_flow.fn()
    public, bulletin = snapshot(tmp_path / "store" / "public"), forecast()
    for key in world.store.keys(""):
        drawn = key.startswith("public/") and not key.endswith(PUBLISHED_ONCE)
        if drawn or key.startswith(("derived/", "site/")):
            world.store.delete(key)
    assert world.store.read(INDEX) is None

    issue_flow.fn(None, STARTS[0], STARTS[0])
    offline_cli("site").succeeded()
    rebuilt = snapshot(tmp_path / "store" / "public")
    assert rebuilt.keys() == public.keys()
    assert [key for key in public if rebuilt[key] != public[key]] == []
    assert forecast() == bulletin

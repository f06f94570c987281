"""The declarations of stored objects, and the helper that rebuilds what is derived."""

import re

import numpy as np
import pytest

from postproc.errors import InputError
from tasks.base.store import kinds
from tasks.base.store.derived import derive, digest
from tasks.base.store.folder import Folder
from tasks.base.store.formats import read_arrays
from tasks.base.store.objects import Damaged
from tasks.operation.audit import check_objects


@pytest.mark.parametrize("kind", kinds.KINDS, ids=lambda kind: kind.pattern)
def test_no_kind_hides_another(kind):
    assert kinds.kind_of(re.sub("[{}]", "", kind.pattern.replace("start", "2010-01-04"))) is kind


def test_keys_are_made_and_taken_apart():
    assert kinds.ANALYSIS_YEAR.key(variable="wind", year=2010) == "archive/wind/2010.npz"
    assert kinds.ANALYSIS_YEAR.folder(variable="wind") == "archive/wind/"
    assert kinds.ANALYSIS_YEAR.folder() == "archive/"
    assert kinds.MANIFEST.fields("releases/a-1/manifest.json") == {"release": "a-1"}
    assert kinds.MANIFEST.fields("releases/index.json") is None
    assert kinds.BULLETIN.fields("public/v1/bulletins/2010-01-04 copy/bulletin.json") is None


def test_damage_is_passed_over_only_in_what_is_made_again(tmp_path):
    store = Folder(tmp_path)
    for key in ("derived/a/b.npz", "archive/drivers/nao.npz", "mine.npz"):
        store.write(key, b"cut")
    assert read_arrays(store, "derived/a/b.npz") is None
    for key, remedy in (("archive/drivers/nao.npz", "bootstrap"), ("mine.npz", "backup")):
        with pytest.raises(Damaged, match=remedy):
            read_arrays(store, key)


@pytest.mark.parametrize("key", ["impacts/series/a.npz", "impacts/runs/a.npz"])
def test_damage_to_a_series_record_stops_no_cycle_but_fails_the_audit(tmp_path, caplog, key):
    store = Folder(tmp_path)
    store.write(key, b"cut")
    assert read_arrays(store, key) is None
    assert "restore it from a backup" in caplog.text
    with pytest.raises(InputError, match="restore it from a backup"):
        check_objects(store)


def test_a_derived_object_is_built_again_only_when_it_must_be(tmp_path):
    store, key, builds = Folder(tmp_path), "derived/a/b.npz", iter(range(9))

    def derived(*inputs):
        return derive(store, key, lambda: {"n": np.array(next(builds))}, digest(*inputs))

    assert derived("a", np.ones(2)) == derived("a", np.ones(2)) == {"n": 0}
    assert derived("a", np.zeros(2)) == {"n": 1}
    assert (derived("ab", "c"), derived("a", "bc")) == ({"n": 2}, {"n": 3})
    store.write(key, b"cut")
    assert derived("a", "bc") == {"n": 4}
    store.delete(key)
    assert derived("a", "bc") == {"n": 5}

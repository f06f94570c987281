"""The migrations that the old stores' simulated world gives no occasion for."""

import json

import pytest

from tasks.archive.catalogue import read_catalogue
from tasks.base.migrations import MIGRATIONS, migrate
from tasks.base.store.folder import Folder
from tasks.base.store.formats import read_record
from tasks.base.store.kinds import KINDS, kind_of
from tasks.bulletin.schema import Bulletin
from tasks.operation.retraining import TrainingTriggers
from tests.upgrade.old_stores import old_deployment

BULLETIN = "public/v1/bulletins/2024-12-02/bulletin.json"


@pytest.mark.parametrize("migration", MIGRATIONS, ids=lambda migration: migration.edit.__name__)
def test_each_is_for_a_declared_kind_of_object(migration):
    assert kind_of(migration.keys.replace("*", "any")) in KINDS


@pytest.mark.parametrize(("version", "delay"), [(1, 4), (2, 9), (3, 9)])
def test_only_objects_that_are_old_enough_are_changed(version, delay):
    index = {"releases": [{"analysis_delay": 9}]}
    migrate("releases/index.json", version, index)
    assert index == {"releases": [{"analysis_delay": delay}]}


@pytest.mark.parametrize("version", [1, 2])
def test_a_key_in_an_address_is_not_read_from_an_old_catalogue(tmp_path, monkeypatch, version):
    monkeypatch.setenv("CDSAPI_KEY", "0123-secret-4567")
    delivery = {"source": "url", "kind": "driver", "driver": "mjo"}
    delivery["name"] = "https://example.org/0123-secret-4567/mjo.txt"
    store = Folder(tmp_path)
    catalogue = {"format_version": version, "deliveries": [delivery]}
    store.write("archive/catalogue.json", json.dumps(catalogue).encode())
    (name,) = read_catalogue(store).names()
    assert "secret" not in name and name.endswith("/mjo.txt")


def test_a_training_that_noted_sentences_keeps_the_rest_of_its_note(tmp_path):
    note = {"format_version": 2, "cycles": ["49r1"], "changes": {"any": ["it has changed"]}}
    (store := Folder(tmp_path)).write(key := "operation/training.json", json.dumps(note).encode())
    assert read_record(store, key, TrainingTriggers) == TrainingTriggers(
        format_version=2, cycles=["49r1"]
    )


def test_a_window_that_does_not_say_what_was_tested_goes_by_its_type(tmp_path_factory):
    folder = old_deployment(tmp_path_factory, "v1-full")
    bulletin = json.loads((folder / "store" / BULLETIN).read_bytes())
    window = {"driver": "spv", "state": "weak", "reference_state": "neutral", "week": 3}
    window |= {"regime": "GL", "direction": "more", "cases": 300, "years": 20, "evidence": "weak"}
    window |= dict.fromkeys(("base_rate", "reference_rate", "hit_rate", "false_alarm_rate"), 0.2)
    window |= {"q_value": 0.2, "significant": False}
    bulletin["windows"] = [window | {"type": "1"}, window | {"type": "3", "tested": None}]
    windows = Bulletin.decode(json.dumps(bulletin).encode(), BULLETIN).windows
    assert [window.tested for window in windows] == ["base_rate", "skill"]

"""Methods from other packages, found as pip leaves them: a module and its entry points."""

import re
import shutil
import sys
import tomllib
from datetime import date
from pathlib import Path

import pytest

from postproc.methods import available_methods, built_in_methods
from postproc.methods.plugins import GROUP, installed_methods
from tasks.bulletin.drafting import Forecaster
from tasks.verification.history import FORECAST_COLUMNS, OUTCOME_COLUMNS
from tests.worlds import deploy, fill_and_train, real_settings

HOW_TO = (Path(__file__).parents[2] / "docs/adding-a-method.md").read_text()
MODULE, PROJECT = (
    re.search(f"```{kind}\n(.*?)```", HOW_TO, re.S)[1] for kind in ("python", "toml")
)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(entry_points, module=MODULE):
        metadata = tmp_path / "packages/regimecast_persistence-1.0.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text("Name: regimecast-persistence\nVersion: 1.0\n")
        lines = [f"{name} = {target}" for name, target in entry_points.items()]
        (metadata / "entry_points.txt").write_text("\n".join([f"[{GROUP}]", *lines]))
        (metadata.parent / "persistence.py").write_text(module)
        monkeypatch.syspath_prepend(metadata.parent)
        installed_methods.cache_clear()
        return metadata

    yield install
    sys.modules.pop("persistence", None)
    installed_methods.cache_clear()


def test_the_how_tos_method_reaches_the_bulletin_and_can_be_removed(install, real_record, tmp_path):
    metadata = install(tomllib.loads(PROJECT)["project"]["entry-points"][GROUP])
    service = deploy(tmp_path, f'{real_settings()}[training]\nmethods = ["persistence"]')
    fill_and_train(service, date(2008, 6, 30))

    def bulletin():
        start = date(2009, 1, 5)
        return Forecaster(service.settings, service.store, [start]).draft(start).bulletin

    installed = bulletin()
    assert installed.method_titles["persistence"] == "Last month, carried on"
    assert installed.week().weights["persistence"] > 0
    assert installed.degraded == []

    shutil.rmtree(metadata)
    installed_methods.cache_clear()
    removed = bulletin()
    assert "persistence is no longer installed" in removed.degraded[0]
    assert removed.week().weights == {"climatology": 1}


def test_an_instance_keeps_its_name(install):
    install({"any": "persistence:METHOD"}, f'{MODULE}\nMETHOD = Persistence("carried_on")')
    assert available_methods().keys() - built_in_methods().keys() == {"carried_on"}


@pytest.mark.parametrize(
    ("name", "target", "warning"),
    [
        ("broken", "no_such_module:Method", "No module named 'no_such_module'"),
        ("helper", "persistence:_recent", "neither a subclass of Method"),
        ("climatology", "persistence:Persistence", "already called climatology"),
        ("blend", "persistence:Persistence", "already called blend"),
        ("observed", "persistence:Persistence", "tables use the name observed"),
        ("plain_ridge", "persistence:Persistence", "tables use the name plain_ridge"),
        ("My.Method", "persistence:Persistence", "only lower-case"),
    ],
)
def test_a_faulty_method_is_left_out_with_a_warning(install, caplog, name, target, warning):
    install({name: target})
    assert available_methods() == built_in_methods()
    assert warning in caplog.text


def test_no_method_can_replace_a_column_of_the_history(install):
    install(dict.fromkeys(FORECAST_COLUMNS + OUTCOME_COLUMNS, "persistence:Persistence"))
    assert available_methods() == built_in_methods()

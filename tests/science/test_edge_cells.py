"""The 3-degree index against the published 0.5-degree projection, and older definitions."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import xarray as xr

from postproc.arrays import fingerprint
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.index import AREA, PROJECTION, Definition, project
from postproc.regimes.patterns import templates
from tasks.base.store.folder import Folder
from tasks.readers.package import BOX
from tasks.releases import training
from tasks.releases.definition import definition_for
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tests.worlds import deploy, fill_and_train

DAYS = np.full(7, np.datetime64("2010-01-04"))
DEFINITION = Definition(
    patterns=templates(),
    baseline=np.zeros((366, LATITUDES.size, LONGITUDES.size)),
    norm=np.ones(366),
    mean=np.zeros(7),
    std=np.ones(7),
    origin="official",
    first_day=DAYS[0],
    last_day=DAYS[0],
    name_correlation=np.ones(7),
    area=AREA,
)


def test_the_projection_is_that_of_the_fine_grid():
    fine = xr.DataArray(templates(*BOX.values()), {"regime": range(7)} | BOX)
    expected = project(fine.rename(regime="field"), fine).values
    projection = DEFINITION.reduce(templates(), DAYS)[:, PROJECTION]
    assert projection == pytest.approx(expected, abs=0.005 * expected.max())
    assert np.diag(projection) == pytest.approx(np.diag(expected), rel=0.005)


def test_a_definition_stored_without_areas_keeps_its_id_and_its_numbers(tmp_path):
    arrays = {name: values for name, values in DEFINITION.to_arrays().items() if name != "area"}
    identifier, store = fingerprint(arrays), Folder(tmp_path)
    (tmp_path / "definitions").mkdir()
    np.savez(tmp_path / f"definitions/{identifier}.npz", format_version=1, **arrays)
    stored = load_definition(store, identifier)
    assert stored.id == identifier != DEFINITION.id
    coarse = xr.DataArray(
        templates(), {"regime": range(7), "latitude": LATITUDES, "longitude": LONGITUDES}
    )
    expected = project(coarse.rename(regime="field"), coarse).values
    assert stored.reduce(templates(), DAYS)[:, PROJECTION] == pytest.approx(expected, abs=1e-7)


def test_training_refits_for_other_areas_once_and_keeps_the_patterns(tmp_path, monkeypatch):
    settings = """
store = "store"
analysis.source = "simulated"
ensemble.source = "none"
simulation = { first_day = 2015-07-01, last_day = 2024-06-30 }
training.methods = ["climatology"]
"""
    service = deploy(tmp_path, settings)

    def with_other_areas(*arguments):
        definition, *rest = definition_for(*arguments)
        return replace(definition, area=np.full(AREA.size, 1 / AREA.size)), *rest

    rivals = []
    monkeypatch.setattr(training, "skill_fault", lambda _, current: rivals.append(current))
    with monkeypatch.context() as patch:
        patch.setattr(training, "definition_for", with_other_areas)
        fill_and_train(service, date(2023, 12, 31))
    for until in (date(2024, 3, 31), date(2024, 6, 30)):
        fill_and_train(service, until)
    releases = read_releases(service.store).promoted()
    old, new, newest = (load_definition(service.store, r.definition) for r in releases)
    assert old.id != new.id == newest.id
    assert new.area == pytest.approx(AREA)
    assert np.array_equal(new.patterns, old.patterns)
    assert new.origin == "fit"
    # Errors under the old definition are errors about another truth.
    assert [errors is not None for errors in rivals] == [False, False, True]

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flows.service import Service
from postproc.bayes.filter import RegimeFilter
from postproc.calendar import values_on
from tasks.archive.loading import load_analysis
from tasks.base.store.folder import Folder
from tasks.bulletin.state import HISTORY, PendingCheckpoint, advance_state
from tasks.releases.index import read_releases
from tasks.releases.stored import load_release


@pytest.fixture(scope="module")
def loaded(real_record_folder):
    store = Service.open(real_record_folder / "regimecast.toml").store
    release = load_release(store, read_releases(store).current().id)
    inputs = load_analysis(store, release.definition)
    return release, inputs.until(inputs.days[149])


def advance_and_save(store, release, inputs, day):
    history = advance_state(store, release, inputs, day)
    PendingCheckpoint.of(release, inputs, day, history).save(store)
    return history


EVENTS = st.tuples(st.sampled_from(["issue", "issue", "revise", "lose"]), st.integers(60, 160))


@settings(max_examples=40)
@given(st.lists(EVENTS, min_size=2, max_size=12))
def test_the_state_always_equals_one_pass(loaded, events):
    release, inputs = loaded
    with TemporaryDirectory() as folder:
        for event, row in events:
            if event == "issue":
                day = inputs.days[0] + row
                distances = values_on(
                    inputs.distances, inputs.days[0], np.arange(inputs.days[0], day + 1)
                )
                one_pass = release.model.basis.regime_filter.run(distances)
                state = advance_and_save(Folder(Path(folder)), release, inputs, day)
                assert state == pytest.approx(one_pass[-HISTORY:], abs=1e-12)
            else:
                analysis = inputs.analysis.copy()
                analysis[row - 11] = np.nan if event == "lose" else analysis[row - 60]
                inputs = replace(inputs, analysis=analysis)


def test_only_the_days_since_the_checkpoint_are_filtered(loaded, tmp_path, monkeypatch):
    release, inputs = loaded
    lengths, run = [], RegimeFilter.run

    def counted(self, distances, **options):
        lengths.append(len(distances))
        return run(self, distances, **options)

    monkeypatch.setattr(RegimeFilter, "run", counted)
    for row in (100, 103, 101):
        advance_and_save(Folder(tmp_path), release, inputs, inputs.days[row])
    assert lengths == [101, 3, 1]

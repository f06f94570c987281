from dataclasses import replace
from datetime import date

import numpy as np

from postproc.calendar import as_days
from postproc.cases.table import build_cases
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.state import regime_state

START = date(2010, 1, 4)


def test_the_state_is_the_one_that_training_sees_and_shows_only_analysed_days(real_record):
    forecaster = Forecaster(real_record.settings, real_record.store, [START])
    release, inputs = forecaster.load(START)
    basis, whole = release.model.basis, forecaster.regime_state(START)
    assert whole.days[[0, -1]].astype(str).tolist() == ["2009-11-20", "2009-12-31"]

    late = inputs.days >= np.datetime64("2009-12-29")
    stale = replace(inputs, analysis=np.where(late[:, None], np.nan, inputs.analysis))
    state = regime_state(basis, stale, np.datetime64("2009-12-31"))
    assert str(state.days[-1]) == "2009-12-28"
    assert np.array_equal(state.history[-1], whole.history[-4])
    trained = build_cases(stale, as_days([START]), basis)["state"].values[0]
    assert np.array_equal(state.carried_forward, trained)
    assert not np.allclose(trained, state.history[-1])

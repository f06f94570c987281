"""Paths cut from a toy record whose dynamics are known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from postproc.trajectories.analogues import RAW_LEADS, Analogues

DAYS = np.arange("1990-01-01", "2020-01-01", dtype="datetime64[D]")
MEMORY = 0.9


@pytest.fixture
def record():
    shocks = np.random.default_rng(0).normal(size=(len(DAYS), 7))
    return lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], shocks, axis=0)


@pytest.mark.parametrize("collinear", [False, True])
def test_a_difference_dies_away_as_the_records_anomalies_do(record, collinear):
    if collinear:
        record -= record.mean(axis=1, keepdims=True)
    difference = np.full((len(RAW_LEADS), 1, 7), np.nan, np.float32)
    difference[RAW_LEADS == -4] = known = np.array([1, -1, 0, 0, 0, 0, 0])
    carried = Analogues.fit(DAYS, record).carry_forward(1, difference)[:, 0]
    assert not carried[RAW_LEADS < -4].any()
    np.testing.assert_allclose(carried[RAW_LEADS == 1][0], MEMORY**5 * known, atol=0.15)
    np.testing.assert_allclose(carried[RAW_LEADS >= 60], 0, atol=1e-9)


def test_stretches_come_from_the_starts_time_of_year_and_have_no_gaps(record):
    record[::40] = np.nan
    record[5000:5010] = np.nan
    analogues = Analogues.fit(DAYS, record)
    stretches = analogues.stretches(np.datetime64("2021-01-01"))
    assert np.isfinite(stretches).all()
    first_days = stretches[RAW_LEADS == 0][0, :, 0]
    origins = DAYS[np.isin(analogues.record[:, 0], first_days)].astype("datetime64[M]").astype(int)
    assert len(origins) == 1000 and set(origins % 12 + 1) == {11, 12, 1, 2}

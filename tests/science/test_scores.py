import numpy as np
import pytest

from postproc.calendar import winter_year
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.folds import consecutive_fold, year_splits
from postproc.verification.scores import (
    brier_parts,
    contingency_cells,
    contingency_scores,
    reliability_table,
)

SAID, CAME = np.array([0.9, 0.6, 0.4, 0.1, 0.3]), np.array([1, 0, 1, 0, 0])


def test_the_probabilistic_contingency_table():
    table = contingency_cells(SAID, CAME).sum(axis=0)
    assert table == pytest.approx([1.3, 1.0, 0.7, 2.0])
    expected = [0.4, 0.46, 0.65, 0.333333, 0.316667, 0.565217, 0.604651]
    assert list(contingency_scores(table).values()) == pytest.approx(expected, abs=1e-6)


def test_a_zero_denominator_is_missing():
    assert np.isnan(contingency_scores(np.array([0.0, 1, 0, 4]))["hit_rate"])


def test_skill_has_no_interval_from_under_five_years():
    skill, *interval = skill_with_interval((SAID - CAME) ** 2, (0.4 - CAME) ** 2, CAME)
    assert skill == pytest.approx(0.308333, abs=1e-6)
    assert np.isnan(interval).all()


def test_the_brier_score_splits_into_three():
    forecast, happened = np.repeat([0.2, 0.8], 5), np.array([1, 0, 0, 0, 0, 1, 1, 1, 0, 0])
    parts = brier_parts(reliability_table(forecast, happened))
    assert list(parts.values()) == pytest.approx([0.02, 0.04, 0.24])


def test_intervals_count_years_and_not_cases():
    errors, reference = np.random.default_rng(0).random((2, 200))
    years = np.arange(200) // 10
    assert skill_with_interval(errors, errors, years) == (0, 0, 0)
    doubled = skill_with_interval(*(np.tile(x, 2) for x in (errors, reference, years)))
    assert doubled == pytest.approx(skill_with_interval(errors, reference, years))


def test_folds_are_whole_years_with_a_gap():
    starts = np.arange("1990-01-01", "2002-01-01", 3, dtype="datetime64[D]")
    splits = list(year_splits(starts, 4))
    assert (np.sum([test for _, test in splits], axis=0) == 1).all()
    for train, test in splits:
        assert not set(winter_year(starts[train])) & set(winter_year(starts[test]))
        assert np.abs(starts[train][:, None] - starts[test]).min() > np.timedelta64(43, "D")


def test_the_papers_folds_are_equal_runs():
    assert consecutive_fold(1720, 4).tolist() == np.repeat(range(4), 430).tolist()

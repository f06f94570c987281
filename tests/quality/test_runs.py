"""The tests of ensemble runs. A run here is the real record, with errors like a model's."""

from dataclasses import replace

import numpy as np
import pytest

from postproc.calendar import DAY
from postproc.cases.delays import Delays
from postproc.cases.inputs import RUN_LEADS, VORTEX, Run
from postproc.cases.screening import without_misdated_runs, without_repeated_members
from tasks.archive.loading import load_analysis, load_heights
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tests.worlds import copy_of


@pytest.fixture(scope="module")
def record(real_record_folder, tmp_path_factory):
    store = copy_of(real_record_folder, tmp_path_factory.mktemp("record")).store
    definition = load_definition(store, read_releases(store).current().definition)
    return load_analysis(store, definition), load_heights(store, np.datetime64("2013")).values


def run_of(inputs, row, members, reforecast=False):
    """The run that is dated `row`, from fields by member and lead."""
    values = np.full((len(members), RUN_LEADS, VORTEX + 1), np.nan, dtype=np.float32)
    for member, fields in zip(values, members, strict=True):
        days = inputs.days[row] + np.arange(len(fields)) * DAY
        member[: len(fields), :VORTEX] = inputs.definition.reduce(fields, days)
    return Run(inputs.days[row], values, "any", reforecast)


@pytest.mark.parametrize(
    ("analysis_delay", "days_old", "bias", "low", "high"),
    [
        pytest.param(4, 0, 0, 0, 0, id="true-runs-pass"),
        pytest.param(0, 0, 0, 0, 0, id="also-beside-their-own-analysis"),
        pytest.param(0, 0, 100, 0, 0, id="also-with-a-bias-that-their-reforecasts-share"),
        pytest.param(4, 7, 0, 0.97, 1, id="a-week-old"),
        pytest.param(6, 7, 0, 0.9, 1, id="also-by-era5-alone"),
        pytest.param(4, 14, 0, 0.97, 1, id="two-weeks-old"),
        pytest.param(4, 7, 20, 0.9, 1, id="a-bias-does-not-hide-it"),
        pytest.param(4, -7, 0, 0, 0.1, id="a-later-week-is-unknown-at-the-issue-time"),
        pytest.param(4, 182, 0, 0.6, 1, id="the-opposite-season"),
        pytest.param(0, 365, 0, 0.7, 1, id="another-year-beside-a-fresh-analysis"),
    ],
)
def test_the_share_of_runs_that_is_refused(record, analysis_delay, days_old, bias, low, high):
    inputs, heights = record

    def run(row, old, reforecast):
        # Another year's weather serves as an error, which grows from 3 to 10% of a real difference.
        error = (heights[row - 730] - heights[row - 1096]) * np.c_[[0.03, 0.06, 0.1]][..., None]
        return run_of(inputs, row, [heights[row - old :][:3] + error + bias], reforecast)

    forecasts = [run(row, days_old, False) for row in range(8000, 11000, 17)]
    reforecasts = [run(row, 0, True) for row in range(7000, 7365, 15)]
    inputs = replace(inputs, runs=(*reforecasts, *forecasts))
    refused = without_misdated_runs(inputs, Delays(analysis_delay)).screening.runs
    assert low <= len(refused) / len(forecasts) <= high


def test_a_verdict_needs_no_analysis_after_the_issue_time(record):
    inputs, heights = record
    runs = [run_of(inputs, 9000, [heights[9000 - old :][:3]]) for old in (0, 3, 7, -7, 182)]
    inputs = replace(inputs, runs=tuple(runs))
    live = replace(inputs.until(inputs.days[8996]), runs=inputs.runs)
    kept = without_misdated_runs(inputs, Delays(4)).runs
    assert kept == without_misdated_runs(live, Delays(4)).runs == (runs[0], runs[1], runs[3])


@pytest.mark.parametrize(
    ("firsts", "still_from", "members", "said"),
    [
        pytest.param([0, 1, 2], [40, 40, 36], 3, None, id="a-few-repeats-at-the-end-pass"),
        pytest.param([0, 1, 0, 1, 2], [40] * 5, 3, "2 of its 5 members", id="some-copies"),
        pytest.param([0] * 21, [40] * 21, 1, "counts as one member", id="all-copies"),
        pytest.param([0, 1, 2], [40, 40, 10], 2, "1 of its 3 members", id="one-stands-still"),
        pytest.param([0, 1, 2], [0, 0, 0], 0, "stay the same", id="all-stand-still"),
    ],
)
def test_members_must_move_and_differ(record, firsts, still_from, members, said):
    inputs, heights = record
    row = 9220  # in April, when the baseline rises fastest under a field that stands still
    packing = np.random.default_rng(0).uniform(-0.1, 0.1, (len(firsts), 40, *heights.shape[1:]))
    rows = row + np.c_[firsts] + np.minimum(np.arange(40), np.c_[still_from])
    run = run_of(inputs, row, heights[rows] + packing)
    screened = without_repeated_members(replace(inputs, runs=(run,)))
    assert sum(len(run.values) for run in screened.runs) == members
    assert [said in flag.cause for _, flag in screened.screening.runs] == [True] * bool(said)


def test_missing_steps_hide_neither_copies_nor_a_run_that_stands_still(record):
    inputs, heights = record
    copies = run_of(inputs, 9220, [heights[9220 : 9260 - member] for member in range(5)])
    copies.values[range(5), range(1, 6)] = np.nan
    still = run_of(inputs, 9220, [heights[[9220 + member] * 40] for member in range(5)])
    still.values[:, 1::2] = np.nan
    (kept,) = without_repeated_members(replace(inputs, runs=(copies, still))).runs
    np.testing.assert_array_equal(kept.values, copies.values[:1])

"""Which reforecasts a run's bias may come from."""

from dataclasses import replace

import numpy as np
import pytest

from postproc.cases.bias import ModelClimate
from postproc.cases.delays import Protocol
from tests.leakage.record import day, noise, run

RECORD = noise()
RECORD = replace(RECORD, analysis=np.zeros_like(RECORD.analysis))
# Five sets with no error, which every run of 15 March from 1992 on may use.
SOUND = [run(f"1991-03-{n:02}", reforecast=True) for n in range(1, 6)]


def bias_of(target, reforecasts, cut_off="1998-06-30"):
    inputs = replace(RECORD, runs=tuple(reforecasts))
    climate = ModelClimate(inputs, "a", cut_off=day(cut_off), protocol=Protocol.OPERATIONAL)
    return climate.biases([target])[0]


def mean_error(target, start, *, set_date="NaT", **options):
    """1 if the reforecast of `start`, whose error is 6, joins the five sound ones; else 0."""
    other = run(start, 6, reforecast=True, set_date=set_date)
    return bias_of(target, [*SOUND, other], **options).values[0, 0]


@pytest.mark.parametrize(
    ("start", "error"),
    [("1992-01-29", 0), ("1992-01-30", 1), ("1992-03-29", 1), ("1992-03-30", 0)],
)
def test_from_45_days_before_the_date_to_14_after(start, error):
    assert mean_error(run("1996-03-15"), start) == error


@pytest.mark.parametrize(
    ("start", "error"),
    [("1996-03-15", 0), ("1996-03-29", 0), ("1996-01-30", 0), ("1997-03-15", 1)],
)
def test_never_from_the_runs_own_season(start, error):
    assert mean_error(run("1996-03-15", reforecast=True), start) == error


@pytest.mark.parametrize(("cut_off", "error"), [("1997-04-29", 0), ("1997-04-30", 1)])
def test_a_later_reforecast_must_have_ended_by_the_cut_off(cut_off, error):
    assert mean_error(run("1996-03-15"), "1997-03-15", cut_off=cut_off) == error


@pytest.mark.parametrize(("set_date", "error"), [("1996-03-29", 1), ("1996-03-30", 0)])
def test_a_live_run_has_only_the_sets_that_were_made_by_then(set_date, error):
    assert mean_error(run("1996-03-15"), "1992-03-15", set_date=set_date) == error


@pytest.mark.parametrize(("set_date", "cycle"), [("1996-03-15", "other"), ("1996-03-16", "new")])
def test_a_later_cycle_does_not_stand_in_for_a_runs_own(set_date, cycle):
    others = [replace(r, cycle="other", set_date=day(set_date)) for r in SOUND]
    assert bias_of(run("1996-03-15"), others).cycle == cycle

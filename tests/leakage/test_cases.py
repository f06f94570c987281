"""A case holds nothing from after its issue time, and a fit nothing from after its cut-off."""

from dataclasses import replace

import numpy as np
import pytest

from postproc.cases.basis import CaseBasis
from postproc.cases.delays import Delays
from postproc.cases.table import build_cases
from postproc.model.training import training_cases
from postproc.trajectories.generation import PathModel
from tests.leakage.record import day, noise, other_after, run, span

START, CUT_OFF = np.array([day("1998-01-15")]), day("1997-06-30")
RECORD = replace(noise(), runs=(run("1998-01-15"),))


@pytest.fixture(scope="module")
def basis():
    return CaseBasis.fit(RECORD, CUT_OFF)


@pytest.fixture(scope="module")
def cases(basis):
    """Of the true record, and of records that differ from the 12th on and from the 11th on."""
    records = RECORD, other_after(RECORD, "1998-01-11"), other_after(RECORD, "1998-01-10")
    # In training a later start is built alongside, so the later days are at hand.
    starts = np.r_[START, START + 100]
    return [build_cases(record, starts, basis).isel(start=0) for record in records]


@pytest.mark.parametrize(
    "name", ["past", "recent", "state", "spv", "spv_month", "user_drivers", "member_index"]
)
def test_a_case_knows_the_fourth_day_before_its_start_and_no_later_one(cases, name):
    true, later_differs, that_day_differs = (case[name] for case in cases)
    assert true.equals(later_differs) and not true.equals(that_day_differs)


def test_no_other_part_of_a_case_knows_a_later_day(cases):
    assert cases[0].identical(cases[1])


@pytest.mark.parametrize(("offset", "used"), [(0, "15"), (1, "16"), (-1, "14")])
def test_a_case_has_the_run_that_was_due(basis, offset, used):
    inputs = replace(RECORD, runs=tuple(run(f"1998-01-{n}") for n in range(13, 19)))
    case = build_cases(inputs, START, replace(basis, delays=Delays(run_offsets={"a": offset})))
    assert span(case["run_start"])[0] == f"1998-01-{used}"


@pytest.mark.parametrize(("other", "members"), [("1998-01-12", 2), ("1998-01-18", 0)])
def test_a_run_is_compared_only_with_an_earlier_one(basis, other, members):
    reforecasts = [run(f"199{year}-01-10", reforecast=True) for year in range(1, 7)]
    inputs = replace(RECORD, runs=(*reforecasts, run("1998-01-15"), run(other)))
    assert build_cases(inputs, START, basis)["earlier_members"].item() == members


def test_until_cuts_every_input():
    known = replace(RECORD, runs=(run("1997-06-30"), run("1997-07-01"))).until(CUT_OFF)
    assert span(known.days) == span(known.drivers["spv"]["day"]) == ("1990-07-01", "1997-06-30")
    assert len(known.analysis) == 2557
    assert [str(kept.start) for kept in known.runs] == ["1997-06-30"]


def test_the_basis_is_fitted_on_nothing_after_the_cut_off(basis):
    other = CaseBasis.fit(other_after(RECORD, "1997-06-30"), CUT_OFF)
    np.testing.assert_equal(other.to_arrays(), basis.to_arrays())


def test_the_last_training_case_had_its_outcome_by_the_cut_off(basis):
    cases, _ = training_cases(RECORD, basis)
    # Week 4 ends on day 28, and its index needs ten more days.
    assert span(cases["start"])[1] == "1997-05-23"


def test_paths_are_fitted_on_nothing_after_the_cut_off(basis):
    cases = build_cases(replace(RECORD, runs=()), START, basis)
    records = RECORD, other_after(RECORD, "1997-06-30")
    np.testing.assert_equal(*(PathModel.from_record(r, basis).to_arrays() for r in records))
    np.testing.assert_equal(*(PathModel.fit(r, basis, cases).to_arrays() for r in records))

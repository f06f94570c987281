"""A year is scored by fits that saw neither it nor the weather that it shares with others."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import xarray as xr

from postproc.calendar import as_days
from postproc.cases.basis import CaseBasis
from postproc.evaluation import nested
from postproc.learning.exact_weights import exact_weights
from postproc.methods.base import Method, Options
from postproc.methods.climatology import RecentClimatology
from postproc.model.folds import Folds
from postproc.model.training import training_cases
from postproc.studies.hindcasts import Sample
from postproc.studies.weights import held_out
from postproc.trajectories.generation import PathModel
from postproc.verification.folds import year_splits
from tests.leakage.record import DAYS, noise, run, span


def test_training_starts_keep_43_days_from_the_held_out_year():
    train, test = list(year_splits(DAYS, 8))[3]
    assert span(DAYS[test]) == ("1993-07-01", "1994-06-30")
    assert span(DAYS[~train]) == ("1993-05-19", "1994-08-12")


@pytest.mark.parametrize(("days_later", "is_learned_from"), [(43, False), (44, True)])
def test_the_member_weights_study_keeps_the_same_gap(days_later, is_learned_from):
    starts = np.r_[DAYS[0], DAYS[days_later], DAYS[100::100]]
    members = np.random.default_rng(0).normal(size=(len(starts), 3, 1))

    def first_forecast(second_outcome):
        observed = np.zeros((len(starts), 1))
        observed[1] = second_outcome
        sample = Sample(starts, np.arange(3), [members], observed, xr.DataArray([True]))
        return held_out(sample, np.arange(len(starts)), exact_weights)[:, 0]

    assert np.array_equal(first_forecast(0), first_forecast(9)) != is_learned_from


@pytest.fixture(scope="module")
def one_active_year():
    """Cases and outcomes in which every regime is active in 1993/94, and none in other years."""
    cases, outcomes = training_cases(noise(), CaseBasis.fit(noise(), DAYS[-1]))
    cases, outcomes = (table.isel(start=slice(None, None, 3)) for table in (cases, outcomes))
    is_active = (cases["year"] == 1994).values
    share = np.broadcast_to(is_active[:, None, None], outcomes["share_active"].shape).astype(float)
    return cases, outcomes.assign(share_active=outcomes["share_active"].copy(data=share)), is_active


@dataclass(frozen=True)
class GivenClimatology(Method):
    def fit(self, cases, outcomes, options):
        return {}

    def predict(self, fitted, cases):
        return {"share_active": cases["climatology"].values}


@dataclass(frozen=True)
class LargestOutcome(Method):
    def fit(self, cases, outcomes, options):
        return {"largest": outcomes["share_active"].values.max()}

    def predict(self, fitted, cases):
        return {"share_active": np.full(cases["climatology"].shape, fitted["largest"])}


@pytest.mark.parametrize("method", [GivenClimatology("given"), LargestOutcome("largest")])
def test_a_fold_has_its_own_climatology_and_fit(one_active_year, method):
    cases, outcomes, is_active = one_active_year
    folds = Folds(cases, outcomes, np.ones(len(is_active), dtype=bool), Options())
    share = folds.out_of_fold(method)["share_active"]
    assert share[is_active].max() < 0.01 and share[~is_active].max() > 0.1


def test_recent_climatology_knows_only_earlier_years(one_active_year):
    cases, outcomes, _ = one_active_year
    cases = cases.assign(climatology=xr.zeros_like(outcomes["share_active"]))
    method = RecentClimatology("recent_climatology")
    share = method.predict(method.fit(cases, outcomes, Options()), cases)["share_active"]
    assert share[cases["year"] <= 1994].max() == 0
    assert share[cases["year"] > 1994] == pytest.approx(0.1)


def test_an_outer_fold_hides_its_years_from_training_and_for_longer_from_the_paths(monkeypatch):
    given = {}

    class Enough(Exception):
        pass

    def train(inputs, *rest, real=nested.train):
        given["training"] = inputs
        return real(inputs, *rest)

    def fit_paths(inputs, *rest):
        given["paths"] = inputs
        raise Enough

    monkeypatch.setattr(nested, "train", train)
    monkeypatch.setattr(PathModel, "fit", fit_paths)
    runs = tuple(run(start) for start in ("1993-06-30", "1993-07-01", "1994-08-12", "1994-08-13"))
    with pytest.raises(Enough):
        nested.nested_fold(replace(noise(), runs=runs), 3, Options(methods=("climatology",)))

    def hidden(inputs):
        return span(DAYS[np.isnan(inputs.analysis[:, 0])])

    training = given["training"]
    assert hidden(training) == ("1993-07-01", "1994-08-12")
    assert span(np.setdiff1d(DAYS, as_days(training.drivers["spv"]["day"]))) == hidden(training)
    assert [str(kept.start) for kept in training.runs] == ["1993-06-30", "1994-08-13"]
    # The last start's path ends on day 62, and its index needs ten more days.
    assert hidden(given["paths"]) == ("1993-07-01", "1994-09-10")

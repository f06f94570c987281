"""Leans are counted beside what chance gives."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.verification.leans import lean_record
from tasks.bulletin.schema import Activity, Bulletin, Outlook, Verification, VerifiedWeek, Week
from tasks.verification.leans import LeanCount, LeanOutcome, lean_outcome

REGIMES = ("AT", "ZO", "ScTr", "AR", "EuBL", "ScBL", "GL")
STARTS = pd.date_range("1990-01-01", "2009-12-31", freq="7D")


def shares(forecast, observed):
    columns = {"forecast": forecast, "climatology": np.full(len(STARTS), 0.2), "observed": observed}
    return xr.Dataset({n: ("start", v) for n, v in columns.items()}, {"start": STARTS})


def test_leans_without_skill_come_true_as_often_as_chance_says():
    random = np.random.default_rng(0)
    table = shares(random.uniform(0, 0.3, len(STARTS)), 1.0 * (random.random(len(STARTS)) < 0.22))
    for more, expected in ((True, 0.22), (False, 0.78)):
        rate, chance = lean_record(table, more=more, least=0.05)
        assert chance == pytest.approx(expected, abs=0.03)
        assert rate.interval[0] < chance < rate.interval[1]
    assert lean_record(table, more=True, least=0.15) is None


def test_knowing_the_season_is_not_beating_chance():
    # The regime is active from December to February, and the leans are all in mid-January.
    leans = (STARTS.month == 1) & (STARTS.day > 7) & (STARTS.day < 22)
    table = shares(0.2 + 0.1 * leans, 1.0 * STARTS.month.isin([12, 1, 2]))
    rate, chance = lean_record(table, more=True, least=0.05)
    assert (rate.cases, rate.value, chance) == (40, 1, 1)


def judged(first_year):
    """A lean towards GL and away from ZO. GL is active in even years and ZO in every fourth."""
    first_day, usual = date(2010, 7, 1), dict.fromkeys(REGIMES, 0.2)
    climatology = {"climatology": Activity.model_construct(share_active=usual)}
    bulletin = Bulletin.model_construct(
        weeks=[Week.model_construct(week=3, first_day=first_day, methods=climatology)],
        outlook=Outlook.model_construct(named=["GL", "ZO"], more=["GL"], less=["ZO", "AT"]),
    )
    observed = Activity.model_construct(share_active=usual | {"GL": 3 / 7, "ZO": 2 / 7})
    weeks = [VerifiedWeek.model_construct(week=3, observed=observed)]
    days = (date(first_year, 1, 1) + timedelta(n) for n in range(365 * (2012 - first_year)))
    index = {d: [0, 2 * (d.year % 4 == 0), 0, 0, 0, 0, 2 * (d.year % 2 == 0)] for d in days}
    return lean_outcome(bulletin, Verification.model_construct(weeks=weeks), {"one": index})


def test_a_leans_chance_is_that_of_all_its_regimes_at_once_in_the_years_before():
    outcome = judged(1980)
    assert (outcome.by_regime, outcome.came_true) == ({"GL": True, "ZO": False}, False)
    assert outcome.chance == 0.25
    # The record runs on to 2011, but only two of its years came before the forecast.
    assert judged(2008).chance is None


def test_a_count_adds_up_the_chances_if_all_are_known():
    hit, miss = (
        LeanOutcome(by_regime={"GL": h}, chance=c) for h, c in ((True, 0.25), (False, 0.5))
    )
    assert LeanCount.of([hit, miss]) == LeanCount(leans=2, came_true=1, by_chance=0.75)
    assert LeanCount.of([hit, LeanOutcome(by_regime={"GL": True}, chance=None)]).by_chance is None

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tasks.bulletin.published import read_index
from tasks.site import intervals, tables
from tasks.site.issues import Ledger
from tasks.site.pages import Pages
from tasks.site.scorecard import scorecards
from tests.site.example import DEGRADED, VERIFIED, WITHDRAWN, read_json

TRIALS = 600
# Three standard errors of a coverage of 90% in that many trials.
SLACK = 3 * np.sqrt(0.9 * 0.1 / TRIALS)


def overlapping_weeks(count, random):
    """Weekly means, twice a week, of a daily series as persistent as the regime index."""
    leads = np.cumsum(np.resize([3, 4], count))
    daily = lfilter([1], [1, -0.88], random.standard_normal((TRIALS, leads[-1] + 107)))[:, 100:]
    return np.datetime64("2020-01-06") + leads, daily[:, leads[:, None] + np.arange(7)].mean(axis=2)


@pytest.mark.parametrize("count", [64, 300])
def test_intervals_cover_the_truth_although_weeks_overlap(count):
    random = np.random.default_rng(0)
    days, truth = overlapping_weeks(count, random)
    # Two forecasts that know nothing are equally good, so the true skill is zero.
    first, second = ((0.3 * overlapping_weeks(count, random)[1] - truth) ** 2 for _ in range(2))
    skills = np.array(
        [intervals.skill(*pair, days).interval for pair in zip(first, second, strict=True)]
    )
    rates = np.array([intervals.frequency(1.0 * (own > 0), days).interval for own in truth])
    for limits, true_value in ((skills, 0), (rates, 0.5)):
        coverage = np.mean((limits[:, 0] < true_value) & (true_value < limits[:, 1]))
        assert coverage == pytest.approx(0.9, abs=SLACK + 0.02)


def test_many_bulletins_of_one_season_are_still_too_few():
    days = np.arange("2020-11-01", "2021-04-01", dtype="datetime64[D]")
    assert intervals.skill(np.ones(len(days)), 2 * np.ones(len(days)), days).interval is None


def test_an_event_that_never_came_is_not_called_impossible():
    days = np.datetime64("2020-01-06") + 7 * np.arange(52)
    assert intervals.frequency(np.zeros(52), days).interval[1] > 0.1


def test_scores_agree_with_the_verification_files_and_count_the_withdrawn(public):
    (card,) = scorecards(tables.read_history((public / "v1/history.csv").read_bytes()))
    starts = DEGRADED, VERIFIED, WITHDRAWN
    weeks = [read_json(public, start, "verification.json")["weeks"][1] for start in starts]
    for reference, cases in (("climatology", 3), ("ensemble", 2)):
        scores = [week["scores"] for week in weeks if reference in week["scores"]]
        own, theirs = (sum(s[m]["share_active"] for s in scores) for m in ("blend", reference))
        assert card.skill[3, reference].value == pytest.approx(1 - own / theirs, abs=1e-6)
        assert card.skill[3, reference].cases == cases
    said = [read_json(public, s)["weeks"][1]["methods"]["blend"]["dominant"] for s in starts]
    hits = sum(
        w["observed"]["dominant"][max(p, key=p.get)] for p, w in zip(said, weeks, strict=True)
    )
    assert card.hit_rates["forecast"].value == pytest.approx(hits / 3)
    assert sum(calls.hits for calls in card.calls.values()) == hits
    assert sum(calls.misses for calls in card.calls.values()) == 3 - hits
    assert sum(each.observed.cases for each in card.reliability) == 3 * 7
    assert (card.bulletins, card.verified, card.withdrawn, card.degraded) == (4, 3, 1, 1)


def test_kinds_are_kept_apart_and_each_has_its_own_verdict(site, public):
    history = tables.read_history((public / "v1/history.csv").read_bytes())
    one = history[history["start"] == str(VERIFIED)]
    perfect = [
        one.assign(start=f"{day:%Y-%m-%d}", kind="replay", forecast=one["observed"])
        for day in pd.date_range("2010-01-04", periods=40, freq="7D")
    ]
    mixed = pd.concat([*perfect, history.assign(kind="live")])
    newest = read_index(site.store).bulletins[0]
    page = Pages(site.settings.site).scorecard(mixed, newest, Ledger()).decode()
    live, replay = re.split(r'<section id="\w+">', page)[1:]
    assert "Too few cases" in live
    assert "verified for 3 of 4" in live
    assert "Too few cases" not in replay
    assert "+100.0%" in replay
    assert "+100.0%" not in live

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tasks.bulletin.published import read_index
from tasks.bulletin.withdrawal import withdraw
from tasks.site import update_site
from tasks.site.pages import Pages
from tasks.site.record import RECORD, SiteRecord
from tasks.verification.history import read_history
from tasks.verification.scorecard import scorecards
from tasks.verification.start_scores import StartScores
from tests.site.example import DEGRADED, NEWEST, VERIFIED, WITHDRAWN, read_json


def entries(public):
    return SiteRecord.decode((public.parent / RECORD).read_bytes(), RECORD).entries


def test_scores_agree_with_the_verification_files_and_count_the_withdrawn(public):
    by_start = {start: entry.scores for start, entry in entries(public).items()}
    (card,) = scorecards(read_history((public / "v1/history.csv").read_bytes()), by_start)
    starts = DEGRADED, VERIFIED, WITHDRAWN
    weeks = [read_json(public, start, "verification.json")["weeks"][1] for start in starts]
    for reference, cases in (("climatology", 3), ("ensemble", 2)):
        scores = [week["scores"] for week in weeks if reference in week["scores"]]
        own, theirs = (sum(s[m]["share_active"] for s in scores) for m in ("blend", reference))
        assert card.skill[3, reference].value == pytest.approx(1 - own / theirs, abs=1e-6)
        assert card.skill[3, reference].cases == cases
    chances = [read_json(public, s)["weeks"][1]["methods"]["blend"]["dominant"] for s in starts]
    hits = [
        week["observed"]["dominant"][max(chance, key=chance.get)]
        for chance, week in zip(chances, weeks, strict=True)
        if any(week["observed"]["share_active"].values())
    ]
    assert card.hit_rates["forecast"].value == pytest.approx(np.mean(hits))
    assert sum(calls["hits"] for calls in card.calls.values()) == sum(hits)
    assert sum(calls["misses"] for calls in card.calls.values()) == hits.count(0)
    assert sum(each.observed.cases for each in card.reliability) == 3 * 7
    assert (card.bulletins, card.verified, card.withdrawn, card.degraded) == (4, 3, 1, 1)


def scorecard_page(site, history, scores=None):
    """Each start that `repeated` made has its model's scores, but for these views'."""
    drawn = entries(site.store.root / "public")
    own = StartScores(scores=drawn[VERIFIED].scores.scores | (scores or {}))
    like = drawn[VERIFIED].model_copy(update={"scores": own})
    record = SiteRecord(entries={date.fromisoformat(day): like for day in history["start"]} | drawn)
    pages = Pages(site.settings.site, record)
    return pages.scorecard(history, read_index(site.store).bulletins).decode()


def repeated(public, count=40):
    """A history of one verified bulletin, issued again each week."""
    history = read_history((public / "v1/history.csv").read_bytes())
    rows = history[history["start"] == str(VERIFIED)]
    days = pd.date_range("2010-01-04", periods=count, freq="7D")
    return pd.concat([rows.assign(start=f"{day:%Y-%m-%d}") for day in days], ignore_index=True)


def test_weeks_with_no_active_regime_are_neither_hits_nor_misses(site, public):
    history = repeated(public, 5)
    dominant, share = (history["quantity"] == name for name in ("dominant", "share_active"))
    history.loc[dominant, "forecast"] = history["observed"]
    history.loc[share, "observed"] = np.where(history["start"][share] < "2010-01-12", "0.0", "1.0")
    (card,) = scorecards(history, {})
    assert (card.weeks_without_regime, card.hit_rates["forecast"].cases) == (2, 3)
    assert sum(calls["hits"] for calls in card.calls.values()) == 3
    assert "2 weeks had no active regime, and are counted apart" in scorecard_page(site, history)


@pytest.mark.parametrize(("count", "mark"), [(40, "worse"), (3, "worse so far")])
def test_a_series_that_is_worse_than_climatology_is_marked(site, public, count, mark):
    page = scorecard_page(
        site, repeated(public, count), {"impacts": {"forecast": {"Wind": (0.9, 0.4)}}}
    )
    assert re.findall(r"Wind against climatology <span[^>]*>([a-z ]+)<", page) == [mark]


def test_withdrawing_an_unverified_bulletin_shows_on_the_scorecard(site):
    withdraw(site.store, NEWEST, "A test")
    assert update_site(site.settings, site.store, []) == []
    page = site.store.read("public/scorecard.html")
    assert b"2 bulletins were withdrawn, 1 of them not verified yet" in page


def test_kinds_are_kept_apart_and_each_has_its_own_verdict(site, public):
    history = read_history((public / "v1/history.csv").read_bytes())
    mixed = pd.concat([repeated(public).assign(kind="replay"), history.assign(kind="live")])
    page = scorecard_page(site, mixed, {"weeks": {"blend": {"3": (0, 0.1)}}})
    live, replay = re.split(r'<section id="\w+">', page)[1:]
    assert "Too few cases" in live
    assert "verified for 3 of 4" in live
    assert "Too few cases" not in replay
    assert "+100.0%" in replay
    assert "+100.0%" not in live

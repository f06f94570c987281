from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postproc.names import QUANTITIES, REGIME_NAMES, REGIMES
from tasks.base.migrations.published import complete_bulletin
from tasks.bulletin.impact_schema import Impact, ImpactSkill
from tasks.bulletin.schema import Activity, Change, LeanRecord, Week
from tasks.bulletin.wording import change_text, outlook, signed, skill_text, with_meaning
from tasks.releases.stored import Skill


def week(**shares):
    usual = dict.fromkeys(REGIMES, 0.2)
    methods = {"blend": usual | shares, "climatology": usual}
    return Week(
        week=3,
        first_day=date(2010, 1, 19),
        last_day=date(2010, 1, 25),
        methods={n: Activity(**dict.fromkeys(QUANTITIES, own)) for n, own in methods.items()},
        weights={},
    )


def record(skill=0.03, low=0.01):
    about = {"week": 3, "season": "winter", "reference": "climatology", "cases": 800, "years": 20}
    return [Skill(skill=skill, low=low, high=0.05, **about)]


@pytest.mark.parametrize(
    ("shares", "skills", "title"),
    [
        ({"GL": 0.24, "ZO": 0.16}, record(), "No clear signal"),
        ({"GL": 0.3}, record(), "Leaning towards Greenland blocking"),
        ({"GL": 0.4}, record(), "Leaning strongly towards Greenland blocking"),
        (
            {"GL": 0.29, "ScBL": 0.28, "ZO": 0.08, "ScTr": 0.1},
            record(),
            "Leaning towards Greenland blocking and Scandinavian blocking, "
            "away from the zonal regime",
        ),
        (
            {"GL": 0.26, "ZO": 0.02},
            record(),
            "Leaning towards Greenland blocking, strongly away from the zonal regime",
        ),
        (
            {"ZO": 0.1, "ScTr": 0.12},
            record(),
            "Leaning away from the zonal regime and the Scandinavian trough",
        ),
        ({"GL": 0.3}, record(low=-0.01), "No clear signal"),
        ({"GL": 0.3}, record(low=None), "No clear signal"),
        ({"GL": 0.4}, record(skill=-0.01, low=-0.02), "No clear signal"),
        ({"GL": 0.4}, [], "No clear signal"),
    ],
)
def test_the_headline_claims_no_more_than_the_numbers_and_the_record(shares, skills, title):
    assert outlook(week(**shares), skills).title == title


def test_a_bulletin_of_climatology_alone_says_that_there_is_no_forecast_and_why():
    alone = week(GL=0.21).model_copy(update={"weights": {"recent_climatology": 1.0}})
    words = outlook(alone, record(), as_scored=False, degraded=["The analysis is out of date."])
    assert (words.title, words.signal, words.is_climatology) == ("No forecast", "none", True)
    assert words.detail.endswith("The analysis is out of date.")
    assert "No method has done better" in outlook(week(), record()).detail
    assert not outlook(week(GL=0.21), record()).is_climatology


def test_a_forecast_without_its_main_inputs_makes_no_strong_claim():
    assert outlook(week(GL=0.4), record(), as_scored=False).signal == "lean"


def test_the_sentences_quote_the_numbers():
    words = outlook(week(GL=0.312), record(low=None))
    assert words.detail.startswith(
        "Greenland blocking is expected on 31% of days, more than usual (20%)."
    )
    assert "20 years of tests, week-3 forecasts made from November to March" in words.trust
    assert "3.0% less error than climatology, which may be chance" in words.trust


@given(st.fixed_dictionaries(dict.fromkeys(REGIMES, st.floats(0, 1))))
def test_a_regime_is_never_put_on_the_wrong_side(shares):
    words = outlook(week(**shares), record())
    assert all(shares[regime] > 0.249 for regime in words.more)
    assert all(shares[regime] < 0.151 for regime in words.less)
    assert (words.signal == "none") == (words.more + words.less == [])
    if words.signal != "none":
        in_title, in_detail = (
            {code for code, name in REGIME_NAMES.items() if name.lower() in text.lower()}
            for text in (words.title, words.detail)
        )
        assert in_title == in_detail == set(words.named)
        assert words.named[: len(words.more)] == words.more


@pytest.mark.parametrize(
    ("verdict", "trust"),
    [
        (
            "some",
            ", 90 of 200 leans towards Greenland blocking came true: 45%, against 28% by chance.",
        ),
        ("none", "45%, against 28% by chance, which may be luck."),
        ("unknown", " there were too few leans towards Greenland blocking to tell (200)."),
    ],
)
def test_trust_is_the_named_regimes_own_record(verdict, trust):
    own = {"years": 20, "leans": 200, "came_true": 90, "chance": 0.28, "verdict": verdict}
    records = [
        LeanRecord(regime="GL", direction="less", years=20),
        LeanRecord(regime="ZO", direction="more", years=20),
        LeanRecord(regime="GL", direction="more", **own),
    ]
    words = outlook(week(GL=0.3), record(), records)
    assert words.trust.endswith(trust) and words.records == records[2:]


@pytest.mark.parametrize("came_true", [44, 46])
def test_a_record_that_chance_matches_never_reads_like_a_proven_one(came_true):
    own = {"years": 20, "leans": 200, "came_true": came_true, "chance": 0.23, "verdict": "none"}
    words = outlook(week(GL=0.3), record(), [LeanRecord(regime="GL", direction="more", **own)])
    assert words.trust.endswith("against 23% by chance, so no better.")


@pytest.mark.parametrize(("share", "low"), [(0.22, 0.01), (0.3, -0.01)])
def test_with_no_clear_signal_nothing_speaks_of_one(share, low):
    words = outlook(week(GL=share), record(low=low))
    assert words.title == "No clear signal" and "signal" not in words.detail + words.trust


def test_the_meaning_is_given_only_for_series_that_lean_and_have_skill():
    def series(name, cold, verdict):
        return Impact.model_construct(
            name=name,
            labels={"below": "cold", "above": "warm"},
            probability={"below": cold, "normal": 0.33, "above": 0.67 - cold},
            skill=ImpactSkill.model_construct(verdict=verdict),
        )

    impacts = [series("Oslo", 0.6, "none"), series("Rome", 0.36, "some")]
    words = outlook(week(GL=0.3), record())
    assert with_meaning(words, impacts).meaning == ""
    assert with_meaning(words, [*impacts, series("York", 0.47, "some")]).meaning == (
        "York leans cold: 47% likely, against the usual 33%."
    )


@pytest.mark.parametrize(
    ("title", "named"),
    [
        ("Leaning away from the zonal regime", ["ZO"]),
        (
            "Leaning towards fewer days of the zonal regime and the Scandinavian trough than usual",
            ["ZO", "ScTr"],
        ),
        ("Leaning towards Greenland blocking or Scandinavian blocking", ["GL", "ScBL"]),
    ],
)
def test_an_old_bulletin_is_judged_by_the_regimes_in_its_own_title(title, named):
    empty = dict.fromkeys(("ensemble", "impact_periods", "method_titles"))
    words = {"title": title, "more": ["GL", "ScBL"], "less": ["ZO", "ScTr"]}
    complete_bulletin(empty | {"ensembles": [], "windows": [], "outlook": words})
    assert words["named"] == named


def test_a_small_skill_keeps_its_sign():
    assert [skill_text(skill) for skill in (0.0003, 0.031, 0)] == ["+0.03%", "+3.1%", "0.0%"]


def test_a_zero_has_no_sign():
    assert [signed(value) for value in (-0.4, 0.4, 2.6, -3)] == ["0", "0", "+3", "\N{MINUS SIGN}3"]


def test_a_change_says_whose_days_it_is_for():
    # The page has just named the days of the bulletin before.
    change = Change.model_construct(difference=dict.fromkeys(REGIMES, 0.01) | {"GL": -0.05})
    assert change_text(change) == "For this bulletin's days, Greenland blocking is down 5 points."

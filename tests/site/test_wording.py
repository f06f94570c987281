from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postproc.names import QUANTITIES, REGIMES
from tasks.bulletin.schema import Activity, Week
from tasks.bulletin.wording import outlook, signed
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
        ({"GL": 0.3, "ZO": 0.14}, record(), "Leaning towards Greenland blocking"),
        ({"GL": 0.26, "ZO": 0.1}, record(), "Leaning away from the zonal regime"),
        ({"GL": 0.3, "EuBL": 0.28}, record(), "Leaning towards Greenland or European blocking"),
        (
            {"GL": 0.3, "AR": 0.28},
            record(),
            "Leaning towards Greenland blocking or the Atlantic ridge",
        ),
        ({"GL": 0.4}, record(), "Strong lean towards Greenland blocking"),
        ({"GL": 0.4}, record(low=-0.01), "Leaning towards Greenland blocking"),
        ({"GL": 0.4}, record(skill=-0.01, low=-0.02), "No clear signal"),
        ({"GL": 0.4}, [], "No clear signal"),
    ],
)
def test_the_headline_claims_no_more_than_the_numbers_and_the_record(shares, skills, title):
    assert outlook(week(**shares), skills).title == title


def test_a_forecast_without_its_main_inputs_makes_no_strong_claim():
    assert outlook(week(GL=0.4), record(), as_scored=False).signal == "lean"


def test_the_sentences_quote_the_numbers():
    words = outlook(week(GL=0.312), record(low=None))
    assert words.detail == "Greenland blocking is expected on 31% of days, against a usual 20%."
    assert "20 past winters" in words.trust
    assert "3.0% less error than climatology, which may be chance" in words.trust


@given(st.fixed_dictionaries(dict.fromkeys(REGIMES, st.floats(0, 1))))
def test_a_regime_is_never_put_on_the_wrong_side(shares):
    words = outlook(week(**shares), record())
    assert all(shares[regime] > 0.249 for regime in words.more)
    assert all(shares[regime] < 0.151 for regime in words.less)
    assert (words.title == "No clear signal") == (words.more + words.less == [])


def test_a_zero_has_no_sign():
    assert [signed(value) for value in (-0.4, 0.4, 2.6, -3)] == ["0", "0", "+3", "\N{MINUS SIGN}3"]

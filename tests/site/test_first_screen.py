"""What is favoured, on which days, what it means on the ground, and how far to trust it."""

import json

import numpy as np
import pytest

from postproc.names import REGIME_NAMES, REGIMES
from tasks.bulletin.schema import Week
from tasks.bulletin.wording import outlook
from tests.site.example import NEWEST, REAL_STARTS, read_json
from tests.site.reading import SCREENS, TABLES, numbers, visit
from tests.site.test_wording import record


def named_in(text):
    return {code for code, name in REGIME_NAMES.items() if name.lower() in text.lower()}


@pytest.mark.parametrize(
    ("leans", "in_title", "in_card"),
    [
        ({"GL": 0.29, "ScBL": 0.28, "ZO": 0.05, "ScTr": 0.1}, {"GL", "ScBL", "ZO"}, {"GL", "ScBL"}),
        ({"ZO": 0.05}, {"ZO"}, set()),
    ],
)
def test_the_card_describes_only_what_its_map_shows(page, redrawn, leans, in_title, in_card):
    def lean(bulletin):
        methods = bulletin["weeks"][1]["methods"]
        methods["climatology"]["share_active"] = dict.fromkeys(REGIMES, 0.2)
        methods["blend"]["share_active"] = dict.fromkeys(REGIMES, 0.2) | leans
        bulletin["outlook"] = outlook(Week(**bulletin["weeks"][1]), record()).model_dump()
        maps = bulletin["height_maps"]
        north, east = np.meshgrid(maps["latitudes"], maps["longitudes"], indexing="ij")
        high = 50 * np.exp(-(((north - 70) / 8) ** 2) - ((east + 42) / 20) ** 2)
        maps["weeks"][2]["metres"] = high.tolist()

    visit(page, redrawn(NEWEST, lean), NEWEST)
    assert named_in(page.inner_text("h1")) == named_in(page.inner_text("#detail")) == in_title
    assert named_in(" ".join(page.locator(".bars .strong").all_inner_texts())) == in_title
    card = page.inner_text("#meaning")
    assert card.startswith("The expected flow") and named_in(card) == in_card
    assert "Pressure aloft is higher than usual around Greenland." in card
    scale = numbers(*page.locator("#meaning .ramp b").all_inner_texts())
    assert scale == [-80, -40, -20, -10, -5, 5, 10, 20, 40, 80]


def test_a_real_lean_has_its_own_record_and_its_chance(page, real_public):
    start = REAL_STARTS[-1]
    words = read_json(real_public, start)["outlook"]
    assert words["more"] and [each["regime"] for each in words["records"]] == words["named"]
    visit(page, real_public, start)
    first = words["records"][0]
    rate = first["came_true"] / first["leans"]
    assert 0.15 < first["chance"] < 0.45 and first["leans"] > 30
    expected = [
        first["years"],
        first["came_true"],
        first["leans"],
        100 * rate,
        100 * first["chance"],
    ]
    assert numbers(page.inner_text("#trust"))[:5] == pytest.approx(expected, abs=0.5)
    for row, each in zip(page.evaluate(TABLES)["leans"], words["records"], strict=True):
        counts = [each["leans"], each["came_true"], each["leans"] * (each["chance"] or 0)]
        assert named_in(row[0]) == {each["regime"]}
        assert numbers(*row[1:]) == pytest.approx(counts, abs=0.5)
    ledger = json.loads((real_public.parent / "site/ledger.json").read_text())
    chance = 100 * ledger["entries"][str(start)]["lean"]["chance"]
    assert numbers(page.inner_text("#outcome [data-chance]")) == pytest.approx([chance], abs=0.5)
    visit(page, real_public, "archive")
    summary = page.locator("summary", has_text="February 2010").locator(".note").inner_text()
    assert summary.endswith(f"of 1 verified lean came true, against {chance / 100:.1f} by chance")


def test_a_phone_shows_the_meaning_before_the_table(page, redrawn):
    meaning = "Wind <b>power</b> leans calm: 47% likely, against the usual 33%."

    def second_series_leans(bulletin):
        bulletin["outlook"]["meaning"] = meaning
        first, second = bulletin["impacts"]
        first["skill"]["verdict"], second["skill"]["verdict"] = "none", "some"
        second["probability"] = {"below": 0.47, "normal": 0.33, "above": 0.2}

    page.set_viewport_size(SCREENS["phone"])
    public = redrawn(NEWEST, second_series_leans)
    visit(page, public, NEWEST)
    parts = ("h1", "#gist", "#trust", "#ground", "#meaning", "[data-table=outlook]")
    tops = [page.locator(part).bounding_box()["y"] for part in parts]
    assert tops == sorted(set(tops)) and page.inner_text("#gist") == meaning
    assert page.locator(".thirds b").all_inner_texts()[:3] == ["47%", "33%", "20%"]
    assert "leans calm: 47% likely" in (public / "feed.xml").read_text()

"""What the pages say, in a real browser: nothing misleads, and nothing contradicts."""

import re
from datetime import date

import pytest

from postproc.names import REGIMES
from tests.site.example import DEGRADED, NEWEST, REAL_STARTS, STARTS, VERIFIED, read_json
from tests.site.reading import TABLES, visit

WINDOW = {
    **{"driver": "spv", "state": "weak", "reference_state": "neutral", "week": 4, "regime": "ZO"},
    **{"direction": "less", "base_rate": 0.09, "reference_rate": 0.2, "hit_rate": 0.2},
    **{"false_alarm_rate": 0.1, "cases": 300, "years": 20, "q_value": 0.01, "significant": True},
    **{"evidence": "strong", "skill": 0.12, "reference_skill": 0.02},
}


def test_a_window_is_a_plain_sentence_that_quotes_what_was_tested(page, redrawn):
    windows = [
        WINDOW | {"type": "climatological", "tested": "base_rate"},
        WINDOW | {"type": "3", "tested": "skill", "driver": "mjo", "state": "6"},
    ]
    windows[1]["reference_state"] = "inactive"
    visit(page, redrawn(NEWEST, lambda bulletin: bulletin.update(windows=windows)), NEWEST)
    assert page.locator("[data-window]").all_inner_texts() == [
        "After past starts with the polar vortex weak, the zonal regime was active in week 4 in "
        "9% of cases, against 20% when it was neutral.",
        "After past starts with the MJO in phase 6, week-4 forecasts of the zonal regime were more "
        "skilful than when it was inactive: their Peirce skill score was 0.12, against 0.02.",
    ]


def test_the_vortex_gauge_and_the_windows_mean_the_same_by_weak(page, real_public):
    start = date(2009, 12, 14)
    bulletin = read_json(real_public, start)
    assert -1 < bulletin["drivers"]["spv"]["value"] < 0
    assert {w["state"] for w in bulletin["windows"] if w["driver"] == "spv"} == {"weak"}
    visit(page, real_public, start)
    dot, band = (
        page.locator(f"[data-chart=vortex] {part}").bounding_box()
        for part in ("circle", "[data-class=weak]")
    )
    assert band["x"] < dot["x"] + dot["width"] / 2 < band["x"] + band["width"]
    assert "Weak:" in page.inner_text("#today")


def test_a_page_quotes_the_headline_before_and_links_both_neighbours(page, real_public):
    first, withdrawn, start, following = REAL_STARTS
    visit(page, real_public, start)
    since = page.inner_text("#since")
    assert f"“{read_json(real_public, withdrawn)['outlook']['title']}”. It was withdrawn." in since
    assert "little has changed" not in since
    for link, target in (
        ("next", following),
        ("prev", start),
        ("prev", withdrawn),
        ("prev", first),
    ):
        page.click(f"[rel={link}]")
        assert page.url.endswith(f"/{target}.html")
    assert page.locator("[rel=prev]").count() == 0


def test_a_page_says_when_the_bulletin_before_had_other_inputs(page, public):
    visit(page, public, VERIFIED)
    assert "It had other inputs: it lacked the simulated ensemble." in page.inner_text("#since")
    visit(page, public, NEWEST)
    assert "other inputs" not in page.inner_text("#since")


def test_pages_use_readers_words_and_one_season(page, public, real_public):
    pages = [(public, name) for name in (*STARTS, "archive", "scorecard")]
    for folder, name in [*pages, (real_public, REAL_STARTS[-1])]:
        visit(page, folder, name)
        text = re.sub(r"(Atlantic|Ridge) \w+", "", page.inner_text("body"))
        assert re.findall(r"\w+_\w+|\(s\)|\bspv\b|\bridge\b|\blim\b", text, re.IGNORECASE) == []
        assert not ("summer" in text.lower() and "winter" in text.lower()), name


def test_published_sentences_lose_their_keys_on_the_page(page, redrawn):
    degraded = [
        "The polar vortex index (spv) is missing or stale.",
        "The analysis is stale: it ends 1 day(s) earlier than usual.",
    ]
    notes = ["enso_climatology had too few similar past days."]

    def as_first_published(bulletin):
        bulletin.update(degraded=degraded, notes=notes)
        del bulletin["method_titles"]

    public = redrawn(NEWEST, as_first_published)
    visit(page, public, NEWEST)
    assert page.inner_text(".banner.degraded") == (
        "Degraded. The polar vortex index is missing or stale. "
        "The analysis is stale: it ends 1 day earlier than usual."
    )
    assert '"Past days by ENSO" had too few' in page.inner_text("#methods")


def test_a_driver_of_the_users_own_is_shown_under_its_name_as_text(page, redrawn):
    name = "<b>snow</b> cover"

    def add(bulletin):
        bulletin["drivers"][name] = {"index": "table", "day": "2025-03-27", "value": 1.25}
        bulletin["provenance"]["inputs"][name] = "2025-03-27"
        about = {"driver": name, "state": "high", "type": "1", "tested": "base_rate"}
        bulletin["windows"] = [WINDOW | about]

    visit(page, redrawn(NEWEST, add), NEWEST)
    assert name in page.inner_text("#inputs")
    assert f"starts with {name} high," in page.inner_text("#windows")


def test_rounding_never_contradicts_the_words(page, redrawn):
    def near_the_limits(bulletin):
        bulletin["drivers"]["mjo"]["value"] = 0.996
        bulletin["impacts"][0] |= {"lower_limit": 14.92, "upper_limit": 16.4}

    redrawn(VERIFIED, near_the_limits)
    just_under = {"mean": 14.88, "tercile": "below"}
    public = redrawn(VERIFIED, lambda v: v["impacts"][0].update(just_under), "verification.json")
    visit(page, public, VERIFIED)
    assert "Inactive with amplitude 0.996" in page.inner_text("#today")
    card = page.locator(".impact").first.inner_text()
    assert "mean was 14.9 °C: just under the lower limit, so cold." in card
    tables = page.evaluate(TABLES)
    cells = [row[1] for row in tables["impact-0"]] + [c for r in tables["fan-0"] for c in r[1:]]
    assert {len(n.partition(".")[2]) for n in re.findall(r"[\d.]+", " ".join(cells))} == {1}


def test_noaa_is_credited_when_only_a_series_uses_its_ensemble(public, redrawn):
    def from_gefs(bulletin):
        model = {"name": "gefs", "source": "gefs", "run": "2025-03-29", "members": 31}
        model |= {"past_runs": 100, "weights": {}, "median": [None] * 63, "note": None}
        bulletin["impact_series"][-1]["models"] = [model]

    page = f"bulletins/{NEWEST}.html"
    assert "NOAA does not endorse" not in (public / page).read_text()
    assert "NOAA does not endorse" in (redrawn(NEWEST, from_gefs) / page).read_text()


@pytest.mark.parametrize(
    ("blocking", "words"),
    [(0.9, "No regime was active"), (1.04, "Greenland blocking (index +1.04) was active")],
)
def test_the_regime_state_says_whether_any_regime_is_active(page, redrawn, blocking, words):
    def nearest_is_zonal(bulletin):
        bulletin["state"]["probability"] = dict.fromkeys(REGIMES, 0) | {"ZO": 0.99, "GL": 0.01}
        bulletin["observed"][-1]["index"] = dict.fromkeys(REGIMES, 0.06) | {"GL": blocking}

    visit(page, redrawn(NEWEST, nearest_is_zonal), NEWEST)
    assert words in page.inner_text("#today")
    assert "nearest pattern was the zonal regime (99% likely)" in page.inner_text("#today")


def test_no_table_is_cut_off_on_a_phone(page, public):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, public, VERIFIED)
    cut = page.eval_on_selector_all(
        ".scroll",
        "all => all.filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.ariaLabel)",
    )
    assert cut == []


def test_the_data_page_explains_every_column_and_links_the_verification(page, public):
    visit(page, public, "data")
    explained = set(page.locator("th code").all_inner_texts())
    methods = {
        name for start in (DEGRADED, NEWEST) for name in read_json(public, start)["method_titles"]
    }
    for table in [*public.glob("v1/*.csv"), public / "v1/days/2025.csv"]:
        columns = set(table.read_text().partition("\n")[0].split(","))
        assert columns - methods - explained == set(), table.name
    assert page.locator("a[href$='/verification.json']").count() == 1


def test_the_guide_explains_the_sites_words(page, public):
    (guide,) = public.glob("guides/*.html")
    visit(page, public, f"guides/{guide.stem}")
    assert "Leads 15 to 21" in page.locator("#glossary tr", has_text="Week 3").inner_text()

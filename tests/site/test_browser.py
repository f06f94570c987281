"""The site in a real browser. SITE_FOLDER aims the crawl at another `public` folder."""

import json
import os
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urldefrag, urlsplit
from urllib.request import url2pathname

import pytest
from axe_playwright_python.sync_playwright import Axe

from postproc.names import QUANTITIES, REGIME_NAMES, REGIMES
from tasks.site.glossary import CLASSIC_NAMES
from tests.site.example import DEGRADED, NEWEST, REASON, TITLE, VERIFIED, WITHDRAWN, read_json
from tests.site.reading import SCREENS, TABLES, UNFOLD, shows, visit

# A chart's numbers are in a table in its section, or in words beside it.
CHARTS_WITHOUT_TABLE = """() => [...document.querySelectorAll('svg[role=img], main img')]
    .filter(chart => !chart.closest('section').querySelector('table tbody td')).length"""
UNLABELLED_COLOURS = """codes => [...document.querySelectorAll('.dot')]
    .filter(dot => !codes.some(code => dot.parentNode.textContent.includes(code))).length"""
LABELS = [*REGIMES, *REGIME_NAMES.values(), *CLASSIC_NAMES.values(), "No regime"]


@pytest.fixture
def crawled(request):
    folder = os.environ.get("SITE_FOLDER")
    return Path(folder).resolve() if folder else request.getfixturevalue("public").resolve()


def bulletin_pages(public):
    listings = json.loads((public / "v1/index.json").read_text())["bulletins"]
    pages = {public / f"bulletins/{b['start']}.html": b["start"] for b in listings}
    return pages | {public / "index.html": listings[0]["start"]}


@pytest.mark.parametrize("screen", ["phone", pytest.param("desktop", marks=pytest.mark.slow)])
def test_every_link_leads_to_a_sound_page(page, crawled, screen):
    page.set_viewport_size(SCREENS[screen])
    trouble, requested = [], []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append("a dialog"), dialog.dismiss()))
    page.on("requestfailed", lambda request: trouble.append(request.url))
    page.on("request", lambda request: requested.append(request.url))
    waiting, anchors, links, axe = [(crawled / "index.html").as_uri()], {}, set(), Axe()
    while waiting:
        if (url := waiting.pop()) in anchors:
            continue
        page.goto(url)
        page.evaluate(UNFOLD)
        anchors[url] = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
        assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["width"], (
            url
        )
        assert page.evaluate(CHARTS_WITHOUT_TABLE) == 0, url
        assert page.evaluate(UNLABELLED_COLOURS, LABELS) == 0, url
        # The long tables are alike on all pages, and take most of the audit's time.
        if not (screen == "phone" and url.endswith("/index.html")):
            page.evaluate("document.querySelectorAll('.numbers').forEach(d => d.open = false)")
        findings = axe.run(page).response["violations"]
        serious = [f for f in findings if f["impact"] in ("serious", "critical")]
        assert [(f["id"], f["nodes"][0]["html"]) for f in serious] == [], url
        own = page.eval_on_selector_all("a", "all => all.map(each => each.href)")
        links |= set(map(urldefrag, own))
        waiting += [urldefrag(link).url for link in own if urldefrag(link).url.endswith(".html")]

    assert trouble == []
    assert set(anchors) == {path.as_uri() for path in crawled.rglob("*.html")}
    for url in {*requested, *(link.url for link in links)}:
        assert url.startswith(f"{crawled.as_uri()}/")
        assert Path(url2pathname(urlsplit(url).path)).is_file(), url
    assert [
        link for link in links if link.fragment and link.fragment not in anchors[link.url]
    ] == []


def test_the_numbers_on_each_page_are_those_in_its_json(page, crawled):
    for path, start in bulletin_pages(crawled).items():
        page.goto(path.as_uri())
        bulletin, tables = read_json(crawled, start), page.evaluate(TABLES)
        weeks = {week["week"]: week for week in bulletin["weeks"]}
        methods, change = weeks[3]["methods"], bulletin["change"]
        assert page.inner_text("h1") == bulletin["outlook"]["title"]
        for row, regime in enumerate(REGIMES):
            name, *cells = tables["outlook"][row]
            assert name == f"{REGIME_NAMES[regime]} {regime}"
            pair = [methods[m]["share_active"][regime] for m in ("blend", "climatology")]
            assert shows(cells, pair + ([change["difference"][regime]] if change else []))
            for quantity in QUANTITIES:
                said = [
                    week["methods"][method][quantity][regime]
                    for week in weeks.values()
                    for method in ("blend", "climatology")
                ]
                assert shows(tables[quantity][row][1:], said)
        rows = {row[0]: row[1:] for row in tables["methods"] + tables.get("other-methods", [])}
        assert rows.keys() == methods.keys()
        for name, cells in rows.items():
            weight = [] if name == "blend" else [weeks[3]["weights"].get(name, 0)]
            assert shows(cells, weight + list(methods[name]["share_active"].values()))
        assert shows(tables["state"][0][1:], bulletin["state"]["probability"].values())
        assert shows([row[1] for row in tables["skill"]], [s["skill"] for s in bulletin["skill"]])
        for number, impact in enumerate(bulletin["impacts"]):
            chances = impact["probability"].values()
            assert shows([row[2] for row in tables[f"impact-{number}"]], chances)
            thirds = page.locator(f"[data-impact='{impact['name']}'] .thirds b").all_inner_texts()
            assert shows(thirds, chances)
        if (crawled / f"v1/bulletins/{start}/verification.json").exists():
            for week in read_json(crawled, start, "verification.json")["weeks"]:
                cells = [row[3] for row in tables[f"happened-{week['week']}"]]
                assert shows(cells, week["observed"]["share_active"].values())


def test_bars_are_as_long_as_their_numbers(page, public):
    page.goto((public / "index.html").as_uri())
    widths = page.eval_on_selector_all(
        ".bars .bar span", "all => all.map(bar => bar.getBoundingClientRect().width)"
    )
    shares = read_json(public, NEWEST)["weeks"][1]["methods"]["blend"]["share_active"].values()
    assert [w / sum(widths) for w in widths] == pytest.approx(
        [share / sum(shares) for share in shares], abs=0.002
    )


@pytest.mark.parametrize("screen", SCREENS)
def test_the_first_screen_has_the_outlook_its_days_and_how_far_to_trust_it(page, public, screen):
    page.set_viewport_size(SCREENS[screen])
    page.clock.install(time=str(NEWEST))
    page.goto((public / "index.html").as_uri())
    for part in (".eyebrow", "h1", "#trust", "#ground"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= SCREENS[screen]["height"], part
        assert box["x"] + box["width"] <= SCREENS[screen]["width"] - 12, part
    assert read_json(public, NEWEST)["outlook"]["trust"] in page.inner_text("#trust")


def test_nobody_waits_for_a_simulated_bulletin(page, public):
    page.clock.install(time=datetime.fromisoformat("2026-01-01T00:00Z"))
    page.goto((public / "index.html").as_uri())
    assert "days late" not in page.inner_text("body")


def test_the_front_page_says_how_late_the_next_is(page, real_public):
    due = datetime.fromisoformat("2010-02-13T06:00Z")
    page.clock.install(time=due - timedelta(minutes=5))
    page.goto((real_public / "index.html").as_uri())
    assert "Next due Sat 13 Feb 2010, 06:00 UTC" in page.inner_text(".lead")
    assert page.locator(".banner.overdue").is_hidden()
    page.clock.run_for(7 * 60_000)
    assert page.inner_text(".banner.overdue") == (
        "The next bulletin is 2 minutes late. It was due Sat 13 Feb 2010, 06:00 UTC and is not out."
    )
    assert "Next due" not in page.inner_text(".lead")
    for late, words in ((timedelta(hours=5), "5 hours late"), (timedelta(9), "9 days late")):
        page.clock.set_system_time(due + late)
        page.clock.run_for(60_000)
        assert words in page.inner_text(".banner.overdue")


def test_banners_say_what_is_wrong_and_operators_words_stay_text(page, public):
    def banners(start):
        page.goto((public / f"bulletins/{start}.html").as_uri())
        return page.locator(".banner").all_inner_texts()

    (only,) = banners(VERIFIED)
    assert "Simulated" in only
    assert "no ensemble forecast" in banners(DEGRADED)[0]
    assert banners(WITHDRAWN)[0].startswith(f"Withdrawn: do not use this bulletin. {REASON}")
    assert page.title().endswith(TITLE)
    assert page.inner_text(".brand").startswith(TITLE)
    visit(page, public, "archive")
    assert REASON in page.inner_text("main")

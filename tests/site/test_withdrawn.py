"""A withdrawn bulletin is marked wherever a reader may meet it."""

from datetime import UTC, datetime

import feedparser

import regimecast
from tasks.base import clock
from tasks.bulletin.withdrawal import withdraw
from tasks.site import update_site
from tests.site.example import DEGRADED, NEWEST, REASON, VERIFIED, WITHDRAWN
from tests.site.reading import SCREENS, visit


def test_it_is_marked_in_the_tab_and_at_every_anchor(page, public):
    page.set_viewport_size(SCREENS["phone"])
    visit(page, public, WITHDRAWN)
    assert page.title().startswith("Withdrawn: ")
    anchors = page.eval_on_selector_all(
        "main section[id], .fold > [id]", "all => all.map(a => a.id)"
    )
    assert len(anchors) >= 8
    for anchor in anchors:
        page.goto(f"{(public / f'bulletins/{WITHDRAWN}.html').as_uri()}#{anchor}")
        banner = page.locator(".banner.withdrawn").bounding_box()
        assert page.evaluate("scrollY") > 0
        assert banner["y"] == 0
        assert page.locator(f"#{anchor}").bounding_box()["y"] >= banner["height"]
    assert page.get_attribute("a:has-text('The newest good')", "href").endswith(f"/{NEWEST}.html")
    page.click("a:has-text('The last good one before')")
    assert page.url.endswith(f"/{VERIFIED}.html")
    assert "ithdrawn" not in page.title()


def test_print_keeps_the_mark_the_bars_and_what_is_folded(page, public):
    page.goto((public / f"bulletins/{WITHDRAWN}.html").as_uri())
    page.emulate_media(media="print")

    def style(selector, name):
        return page.eval_on_selector(selector, f"each => getComputedStyle(each).{name}")

    assert style(".banner.withdrawn", "color") == "rgb(157, 28, 28)"
    assert style(".bar span", "printColorAdjust") == "exact"
    assert page.eval_on_selector("#inputs", "each => each.checkVisibility()")
    headings = page.locator("section > h2, summary > h2").all_inner_texts()
    assert headings and all(heading.endswith("withdrawn") for heading in headings)


def test_the_data_page_marks_its_files_and_links_the_notice(page, site):
    withdraw(site.store, NEWEST, "A test")
    assert update_site(site.settings, site.store, []) == []
    visit(page, site.store.root / "public", "data")
    card = page.locator(".card", has=page.locator(f"a[href$='{NEWEST}/bulletin.nc']"))
    assert "Do not use these files. A test" in card.inner_text()
    assert card.locator(f"a[href$='{NEWEST}/withdrawal.json']").count() == 1
    assert REASON in page.inner_text("#withdrawn")


def test_both_tables_give_the_reason_and_are_filtered_alike(site):
    withdraw(site.store, NEWEST, REASON)
    assert update_site(site.settings, site.store, []) == []
    published = regimecast.open(site.store.root / "public")
    for table in (published.history(), published.impacts()):
        assert set(table["withdrawn"].dropna()) == {REASON}
        assert set(table.query("withdrawn.isna()")["start"].dt.date) == {DEGRADED, VERIFIED}


def test_correcting_the_reason_moves_the_feeds_time(site, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: datetime(2099, 1, 2, tzinfo=UTC))
    withdraw(site.store, WITHDRAWN, "A better reason")
    assert update_site(site.settings, site.store, []) == []
    feed = feedparser.parse(site.store.read("public/feed.xml"))
    (entry,) = (entry for entry in feed.entries if "A better reason" in entry.summary)
    assert entry.updated == feed.feed.updated == "2099-01-02T00:00:00Z"

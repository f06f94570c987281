"""The archive stays short, and says whether each lean came true."""

import re
from datetime import timedelta

import pytest

from postproc.names import REGIME_NAMES, REGIMES
from tasks.base.store.formats import read_record
from tasks.bulletin.published import read_index
from tasks.site.pages import Pages
from tasks.site.record import RECORD, SiteRecord
from tests.site.example import VERIFIED
from tests.site.reading import SCREENS, visit


@pytest.mark.parametrize(
    ("more", "less", "verdict"),
    [
        (["GL"], [], "came true"),
        (["ZO"], [], "did not come true"),
        ([], ["ZO"], "came true"),
        (["GL", "ZO"], [], "partly came true"),
    ],
)
def test_each_lean_is_judged_and_regimes_go_by_their_names(page, redrawn, more, less, verdict):
    lean = {"signal": "lean", "title": "A lean", "more": more, "less": less, "named": more + less}
    blocked = {"share_active": dict.fromkeys(REGIMES, 0) | {"GL": 3 / 7}}
    redrawn(VERIFIED, lambda bulletin: bulletin["outlook"].update(lean))
    public = redrawn(
        VERIFIED, lambda seen: seen["weeks"][1]["observed"].update(blocked), "verification.json"
    )
    visit(page, public, "archive")
    cells = page.locator("tr", has_text="A lean").locator("td").all_inner_texts()
    # The chance is that of the whole lean, which is far less than that of a part.
    whole = "all of it " * (len(more + less) > 1)
    assert re.fullmatch(rf"A lean {verdict} {whole}comes true by chance \d+% of the time", cells[1])
    assert cells[2] == f"{REGIME_NAMES['GL']} 3 days"


def many(site, count, folder):
    """Draw the archive of so many bulletins, and return its pages."""
    record, listing = (
        read_record(site.store, RECORD, SiteRecord),
        read_index(site.store).bulletins[2],
    )
    starts = [VERIFIED - timedelta(7 * number // 2) for number in range(count)]
    record.entries = dict.fromkeys(starts, record.entries[VERIFIED])
    listings = [listing.model_copy(update={"start": start}) for start in starts]
    pages = dict(Pages(site.settings.site, record).archives(listings))
    for name, content in pages.items():
        (folder / name).write_bytes(content)
    return pages


def test_months_fold_under_their_years_and_cells_have_labels_on_a_phone(page, site, tmp_path):
    many(site, 131, tmp_path)
    page.set_viewport_size(SCREENS["phone"])
    page.goto((tmp_path / "archive.html").as_uri())
    assert page.locator("h2").all_inner_texts() == ["2025", "2024", "2023"]
    assert page.locator("h3").all_inner_texts()[:2] == ["January 2025", "December 2024"]
    assert page.locator("tbody tr").count() == 131
    assert page.evaluate("document.documentElement.scrollHeight") < 4000
    labels = page.eval_on_selector_all(
        "tbody td", "all => all.slice(0, 3).map(td => getComputedStyle(td, '::before').content)"
    )
    assert labels == ['"For: "', '"Outlook: "', '"What happened: "']


def test_earlier_years_get_pages_of_their_own_so_that_each_stays_small(site, tmp_path):
    pages = many(site, 1318, tmp_path)
    assert sum(page.count(b'<th scope="row">') for page in pages.values()) == 1318
    assert max(map(len, pages.values())) < 400_000
    assert all(name.encode() in pages["archive.html"] for name in pages.keys() - {"archive.html"})

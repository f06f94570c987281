"""Updating is safe to repeat, to interrupt and to race, and its cost does not grow."""

import shutil
from datetime import date

import pytest

from benchmarks import site as benchmark
from tasks.base.store.folder import Folder
from tasks.base.store.formats import read_record
from tasks.base.store.objects import StoreUnavailable
from tasks.bulletin.change import bulletin_before
from tasks.bulletin.published import FRONT_PAGE, bulletin_key, edit_index, read_bulletin
from tasks.bulletin.withdrawal import withdraw
from tasks.site import damaged_files, drawing, rebuild_site, update_site
from tasks.site.pages import Pages
from tasks.site.record import RECORD, SiteRecord
from tasks.verification.verify import verify
from tests.site.example import DEGRADED, NEWEST, STARTS, VERIFIED, WITHDRAWN, linked_files
from tests.worlds import snapshot


class Watched(Folder):
    """Calls back before each write."""

    def __init__(self, root, before_write):
        super().__init__(root)
        self._before_write = before_write

    def write(self, key, content):
        self._before_write(key)
        super().write(key, content)


def erase_drawn(root):
    for key in read_record(Folder(root), RECORD, SiteRecord).files:
        (root / key).unlink()
    shutil.rmtree(root / "site")


def dead_links(root):
    pages = [*root.glob("public/**/*.html"), *root.glob("public/feed.xml")]
    return {link for page in pages for link in linked_files(page) if not link.exists()}


def drawn(root):
    return snapshot(root / "public") | snapshot(root / "site")


def test_repeating_writes_nothing(site):
    written = []
    site.store = Watched(site.store.root, written.append)
    assert (
        update_site(site.settings, site.store, STARTS)
        == update_site(site.settings, site.store, [])
        == []
    )
    assert written == []


def test_the_history_is_written_once_and_only_when_it_changes(site):
    written = []
    site.store = Watched(site.store.root, written.append)
    withdraw(site.store, NEWEST, "A test")
    for _ in range(2):
        assert update_site(site.settings, site.store, STARTS) == []
    assert written.count(drawing.HISTORY) == 1


def test_the_next_cycle_restores_lost_files_and_a_cut_history(site):
    root = site.store.root
    before = drawn(root)
    (image,) = root.glob("public/guides/*/GL.svg")
    lost = [image.relative_to(root).as_posix(), bulletin_key(DEGRADED, "bulletin.nc")]
    lost.append("public/v1/days/2025.csv")
    for key in lost:
        site.store.delete(key)
    assert damaged_files(site.store) == lost
    assert update_site(site.settings, site.store, []) == []
    assert drawn(root) == before
    site.store.write(drawing.HISTORY, b"".join(before["v1/history.csv"].splitlines(True)[:-5]))
    assert damaged_files(site.store) == [drawing.HISTORY]
    assert update_site(site.settings, site.store, []) == []
    assert drawn(root) == before


def test_a_cut_table_of_days_is_built_anew_and_not_added_to(site):
    whole = site.store.read(key := "public/v1/days/2025.csv")
    assert whole.count(b"\n") == 1 + 3 * 46 * 7
    site.store.write(key, b"".join(whole.splitlines(True)[:9]))
    assert update_site(site.settings, site.store, [NEWEST]) == []
    assert site.store.read(key) == whole


def test_a_cut_page_is_named_and_a_rebuild_restores_it(site):
    key = drawing.page_key(DEGRADED)
    whole = site.store.read(key)
    site.store.write(key, whole[:999])
    assert damaged_files(site.store) == [key]
    assert rebuild_site(site.settings, site.store) == []
    assert (damaged_files(site.store), site.store.read(key)) == ([], whole)


def test_a_store_without_bulletins_gets_no_site(small_world, offline_cli):
    assert update_site(small_world.settings, small_world.store, []) == []
    offline_cli("site").refused("no bulletin", "regimecast issue")
    assert small_world.store.keys("public/") == []


def test_one_command_rebuilds_the_same_bytes_without_the_archive(site, offline_cli):
    root = site.store.root
    before = drawn(root)
    erase_drawn(root)
    shutil.rmtree(root / "archive")
    assert "4 bulletin(s)" in offline_cli("site").succeeded().out
    assert drawn(root) == before


def test_no_page_ever_links_to_what_is_not_written_yet(site):
    root, dead = site.store.root, set()
    erase_drawn(root)
    site.store = Watched(root, lambda key: dead.update(dead_links(root)))
    assert update_site(site.settings, site.store, []) == []
    assert dead | dead_links(root) == set()
    assert len(linked_files(root / FRONT_PAGE)) >= 8


def test_the_next_call_repairs_an_update_interrupted_at_any_write(site, tmp_path):
    root = site.store.root
    withdraw(site.store, NEWEST, "A test")
    moments = []

    def keep(key):
        moments.append(tmp_path / f"moment-{len(moments)}")
        for part in ("public", "site"):
            shutil.copytree(root / part, moments[-1] / part)

    site.store = Watched(root, keep)
    update_site(site.settings, site.store, [NEWEST])
    expected, site.store = drawn(root), Folder(root)
    assert len(moments) >= 6
    for moment in moments:
        shutil.copytree(moment, root, dirs_exist_ok=True)
        assert update_site(site.settings, site.store, []) == []
        assert drawn(root) == expected


def test_a_page_that_fails_is_reported_left_unlinked_and_tried_again(site, monkeypatch):
    root, draw = site.store.root, Pages.bulletin
    before = drawn(root)
    erase_drawn(root)

    def failing(pages, issue, *arguments, **options):
        if issue.bulletin.start == VERIFIED:
            raise ZeroDivisionError("no scale")
        return draw(pages, issue, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Pages, "bulletin", failing)
        (fault,) = update_site(site.settings, site.store, STARTS)
    assert str(VERIFIED) in fault
    assert "no scale" in fault
    assert dead_links(root) == set()
    assert site.store.read(drawing.HISTORY) == before["v1/history.csv"]
    assert update_site(site.settings, site.store, []) == []
    assert drawn(root) == before


def test_a_damaged_bulletin_costs_only_its_own_page(site, offline_cli):
    site.store.write(bulletin_key(DEGRADED), b"{")
    site.store.delete(FRONT_PAGE)
    outcome = offline_cli("site")
    assert outcome.status == 1
    assert str(DEGRADED) in outcome.err
    assert b"15\xe2\x80\x9321 Apr 2025" in site.store.read(FRONT_PAGE)


def test_a_store_outage_is_raised_so_that_the_step_is_retried(site):
    def away(key):
        raise StoreUnavailable("The store is away.")

    site.store.delete(FRONT_PAGE)
    site.store = Watched(site.store.root, away)
    with pytest.raises(StoreUnavailable):
        update_site(site.settings, site.store, [])


def test_a_slow_run_does_not_leave_its_old_pages_over_a_newer_runs(site, monkeypatch):
    draw = Pages.bulletin

    def overtaken(*arguments, **options):
        monkeypatch.setattr(Pages, "bulletin", draw)
        withdraw(site.store, NEWEST, "Found meanwhile")
        update_site(site.settings, site.store, [NEWEST])
        return draw(*arguments, **options)

    monkeypatch.setattr(Pages, "bulletin", overtaken)
    assert update_site(site.settings, site.store, [NEWEST]) == []
    for key in (FRONT_PAGE, f"public/bulletins/{NEWEST}.html", drawing.HISTORY, drawing.FEED):
        assert b"Found meanwhile" in site.store.read(key)


def test_later_verification_reaches_the_page_and_keeps_the_impact_outcomes(site):
    page = f"public/bulletins/{WITHDRAWN}.html"
    assert b"Not known yet" in site.store.read(page)
    assert WITHDRAWN in verify(site.settings, site.store, date(2025, 3, 1)).starts
    update_site(site.settings, site.store, [])
    assert b"Not known yet" not in site.store.read(page)
    assert site.store.read(page).count(b"The week's mean was") == 2


def test_a_withdrawn_or_differently_defined_bulletin_is_not_compared_with(site):
    definition = read_bulletin(site.store, VERIFIED).provenance.index_definition
    start = date(2025, 1, 13)
    assert bulletin_before(site.store, start, definition).start == VERIFIED
    assert bulletin_before(site.store, start, "another") is None
    edit_index(site.store, lambda index: setattr(index.bulletins[1], "withdrawn", None))
    assert bulletin_before(site.store, start, definition).start == WITHDRAWN


@pytest.mark.slow
def test_a_cycle_takes_as_many_requests_with_more_bulletins(small_world, tmp_path):
    benchmark.cycle(small_world, benchmark.STARTS[:-1])
    early, late = (benchmark.last_cycle(tmp_path, count) for count in (17, 20))
    assert 0 < late.requests <= early.requests
    assert 0 < early.bytes_written < late.bytes_written
    assert late.history_writes == 1

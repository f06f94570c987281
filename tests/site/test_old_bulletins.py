"""Bulletins that version 0.1.0 published are drawn beside new ones."""

from postproc.names import REGIMES
from tasks.site import update_site
from tasks.sources import read_local_sources
from tasks.verification.verify import verify
from tests.site.example import issue, read_json
from tests.site.reading import TABLES, shows, visit
from tests.upgrade.old_stores import PREVIEWED, PUBLISHED, old_deployment
from tests.worlds import copy_of


def test_the_first_cycle_after_an_upgrade_redraws_old_bulletins(page, tmp_path_factory, tmp_path):
    old = old_deployment(tmp_path_factory, "v1-full")
    service, public, new = copy_of(old, tmp_path), tmp_path / "store/public", PREVIEWED[1]
    read_local_sources(service.settings, service.store)
    issue(service, [new])
    verify(service.settings, service.store, new)
    assert update_site(service.settings, service.store, [new]) == []

    visit(page, public, PUBLISHED[0])
    bulletin = read_json(public, PUBLISHED[0])
    methods = bulletin["weeks"][1]["methods"]
    assert "days" not in bulletin and page.inner_text("h1") == bulletin["outlook"]["title"]
    shares = [methods["blend"]["share_active"][regime] for regime in REGIMES]
    assert shows([row[1] for row in page.evaluate(TABLES)["outlook"]], shares)
    assert page.locator("#days, #maps, #calendar").count() == 0
    assert "before calibration" in page.inner_text("#plumes")
    assert page.locator("circle[data-method=ensemble]").count() == len(REGIMES)
    line = page.get_attribute("[data-chart=plume-GL] [data-part=observed]", "d")
    assert (line.count("M"), line.count("L")) == (1, 21 + 28)

    visit(page, public, new)
    assert page.locator("#days").count() == 1 and page.locator("#maps").count() == 0
    assert "the maps and the four classic regimes are left out" in page.inner_text("#methods")
    weekly = [
        w["methods"]["blend"]["share_active"]["GL"]
        for w in read_json(public, PUBLISHED[2])["weeks"]
    ]
    earlier_run = [row[1] for row in page.evaluate(TABLES)["moved-GL"]]
    assert shows(earlier_run, [share for share in weekly for _ in range(7)])

"""A report's page, in a real browser."""

import pandas as pd

from tasks.reports.page import Report

A4_LANDSCAPE = {"width": 1030, "height": 700}
OVERHANG = "(element) => element.scrollWidth - element.clientWidth"


def test_a_wide_table_scrolls_on_a_phone_and_prints_whole(page, tmp_path):
    columns = {f"probability_of_detection_{n}": [-0.123] for n in range(16)}
    report = Report("Windows", data="None", days=None, paper="None", simulated=True)
    report.table(pd.DataFrame({"state": ["MJO phase 7, strong"]} | columns), "Wide")
    report.write(tmp_path / "report.html")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("html").evaluate(OVERHANG) == 0
    page.locator("td").last.scroll_into_view_if_needed()
    assert page.locator("td").last.bounding_box()["x"] < 375

    page.emulate_media(media="print")
    page.set_viewport_size(A4_LANDSCAPE)
    assert page.locator("figure").evaluate(OVERHANG) == 0

"""Charts and maps can be enlarged, and read by pointing or tapping."""

from datetime import date, timedelta

import pytest
import xarray as xr

from postproc.names import REGIME_NAMES
from tests.site.example import VERIFIED, WITHDRAWN, read_json
from tests.site.reading import SCREENS, numbers, shows, visit


def reading(page, name, across, down=0.5, action="hover"):
    """What a chart says when it is pointed at, at these shares of its width and height."""
    chart = page.locator(f"[data-chart={name}]").last
    width, height = chart.evaluate("chart => [chart.clientWidth, chart.clientHeight]")
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    left, top = chart.evaluate("c => [c.getClientRects()[0].x, c.getClientRects()[0].y]")
    point = page.touchscreen.tap if action == "tap" else page.mouse.move
    point(left + across * width, top + down * height)
    return chart.locator("xpath=following::output[1]").inner_text()


def test_pointing_reads_the_published_values(page, public):
    visit(page, public, VERIFIED)
    bulletin, folder = read_json(public, VERIFIED), public / f"v1/bulletins/{VERIFIED}"
    label, _, text = reading(page, "seven", 17.5 / 46).partition(": ")
    by_name = dict(part.rsplit(" ", 1) for part in text.split(", "))
    names, leading = REGIME_NAMES | {"none": "No regime"}, bulletin["days"][17]["leading"]
    assert label == "24 Jan" and shows([by_name[names[code]] for code in leading], leading.values())

    paths = xr.load_dataset(folder / "trajectories.nc")["index"].sel(regime="GL", lead=18)
    said = numbers(reading(page, "plume-GL", (21 + 18.5) / 68))
    assert said[:4] == pytest.approx([24, *paths.quantile([0.5, 0.1, 0.9]).values], abs=0.051)

    name = bulletin["impacts"][0]["name"]
    paths = xr.load_dataset(folder / "series.nc")["value"].sel(series=name, lead=18)
    said = numbers(reading(page, "fan-0", 17.5 / 62))
    assert said == pytest.approx([24, *paths.quantile([0.5, 0.05, 0.95]).values], abs=0.051)


def test_pointing_at_a_map_reads_its_height(page, real_public):
    start = date(2010, 2, 8)
    visit(page, real_public, start)
    maps = read_json(real_public, start)["height_maps"]
    metres = xr.DataArray(maps["weeks"][0]["metres"], [maps["latitudes"], maps["longitudes"]])
    assert metres.loc[66, -45] > 80 and metres.loc[42, -30] < -80
    # Those two places, on the drawing of 600 by 400.
    assert reading(page, "map-1", 234 / 600, 146 / 400) == "Here: over +80 m"
    assert reading(page, "map-1", 249 / 600, 311 / 400) == "Here: under \N{MINUS SIGN}80 m"


def test_a_tap_reads_a_day_of_an_enlarged_chart_and_escape_closes_it(page, public):
    with page.context.browser.new_context(has_touch=True, viewport=SCREENS["phone"]) as phone:
        page = phone.new_page()
        visit(page, public, VERIFIED)
        page.locator("#days .tools input").first.tap()
        day = VERIFIED + timedelta(10)
        assert reading(page, "seven", 9.5 / 46, action="tap").startswith(f"{day.day} Jan: ")
        page.keyboard.press("Escape")
        assert page.locator("[data-chart=seven]").bounding_box()["width"] < 360


def test_charts_and_maps_enlarge_with_no_script(page, public):
    screen = SCREENS["desktop"]
    with page.context.browser.new_context(java_script_enabled=False, viewport=screen) as plain:
        page = plain.new_page()
        page.goto((public / f"bulletins/{WITHDRAWN}.html").as_uri())
        assert "tap" not in page.inner_text("#days")
        for part in ("#meaning", "#days", "#maps", "#moved", "#impacts"):
            chart = page.locator(f"{part} [data-chart]:visible").first
            switch, small = page.locator(f"{part} .tools input").first, chart.bounding_box()
            switch.check()
            large = chart.bounding_box()
            assert large["height"] > 2 * small["height"] and large["width"] > 800, part
            assert 0 < large["y"] < screen["height"] - large["height"], part
            switch.uncheck()
            assert chart.bounding_box()["height"] == pytest.approx(small["height"]), part

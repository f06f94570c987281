"""The charts as a browser draws them, measured against the published numbers."""

import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.names import REGIMES
from tasks.site.charts.maps import FORECAST_LEVELS, HEIGHT, WIDTH
from tasks.site.charts.runs import ACTIVE, LEVELS
from tasks.site.colours import DIVERGING
from tests.site.example import DEGRADED, NEWEST, VERIFIED, WITHDRAWN, read_json
from tests.site.reading import TABLES, numbers, shows, visit

# The corners of a path, in the page's pixels.
POINTS = r"""path => {
    const point = (x, y) => new DOMPoint(x, y).matrixTransform(path.getScreenCTM());
    return [...path.getAttribute('d').matchAll(/[ML]([-\d.]+) ([-\d.]+)(?:h[-\d.]+v([-\d.]+))?/g)]
        .map(([, x, y, h]) => [point(+x, +y).x, point(+x, +y).y, point(+x, +y + +(h || 0)).y]);
}"""
# Each label of the vertical axis with the height of its rule, in the page's pixels.
LEVELS_DRAWN = """chart => [...chart.querySelectorAll('line.rule')].map(rule =>
    [rule.nextElementSibling.textContent, rule.getBoundingClientRect().y])"""
# The fill of the topmost path at each point, given in the paths' own units.
FILLS = """(group, points) => points.map(([x, y]) => [...group.querySelectorAll('path')]
    .findLast(path => path.isPointInFill(new DOMPoint(x, y)))?.getAttribute('fill'))"""


def measure(page, chart, part):
    """A path's corners as a reader would read them off the axis: x, value, and a bar's foot."""
    plot = page.locator(f"[data-chart={chart}]")
    labels, heights = zip(*plot.evaluate(LEVELS_DRAWN), strict=True)
    scale = np.polyfit(heights, numbers(*(label.replace(",", "") for label in labels)), 1)
    x, top, foot = np.array(plot.locator(part).evaluate(POINTS)).T
    return x, np.polyval(scale, top), np.polyval(scale, foot)


@pytest.mark.parametrize(("chart", "view"), [("seven", "leading"), ("four", "four")])
def test_the_daily_bars_are_as_tall_as_their_probabilities(page, public, chart, view):
    visit(page, public, VERIFIED)
    days, rows = read_json(public, VERIFIED)["days"], page.evaluate(TABLES)[chart]
    codes = page.locator(f"[data-table={chart}] thead th").all_text_contents()[1:]
    assert set(codes) == set(days[0][view]) and len(rows) == len(days) == 46
    below = np.zeros(46)
    for code in codes:
        chances = 100 * np.array([day[view][code] for day in days])
        x, top, foot = measure(page, chart, f"[data-regime='{code}']")
        assert (np.diff(x) > 0).all()
        assert foot == pytest.approx(below[chances > 0], abs=0.3)
        below += chances
        assert top == pytest.approx(below[chances > 0], abs=0.3)
    for row, day in zip(rows, days, strict=True):
        assert shows(row[1:], [day[view][code] for code in codes])


def test_the_classic_four_are_not_drawn_for_april(page, public):
    visit(page, public, NEWEST)
    assert page.locator("[data-chart=seven]").count() == 1
    assert page.locator("[data-chart=four]").count() == 0


def test_successive_runs_stand_over_the_same_days_and_end_in_what_happened(page, public):
    visit(page, public, WITHDRAWN)
    page.click("label[for=moved-GL]")
    chart = page.locator("[data-chart^=moved-]:visible")
    assert chart.get_attribute("data-chart") == "moved-GL"
    days = [str(WITHDRAWN + timedelta(lead)) for lead in range(-13, 29)]

    def fills(row):
        points = [[100 * (n + 0.5) / len(days), 100 * (row + 0.5) / 3] for n in range(len(days))]
        return dict(zip(days, chart.locator(".area").evaluate(FILLS, points), strict=True))

    for row, start in enumerate((VERIFIED, WITHDRAWN)):
        drawn, cells = fills(row), [cells[row + 1] for cells in page.evaluate(TABLES)["moved-GL"]]
        forecast = [day for day in read_json(public, start)["days"] if day["day"] in days]
        assert shows(cells, [day["active"]["GL"] for day in forecast])
        for day in forecast:
            departure = 100 * (day["active"]["GL"] - day["climatology"]["active"]["GL"])
            assert drawn[day["day"]] == DIVERGING[np.digitize(departure, LEVELS)]
    observed = pd.read_csv(public / "v1/observed.csv", index_col="day")
    regime = observed.loc[days[0] :, list(REGIMES)].max().idxmax()
    page.click(f"label[for=moved-{regime}]")
    active = {day for day, fill in fills(2).items() if fill == ACTIVE}
    assert active and active == {day for day in days if observed[regime].get(day, 0) > 1}


def test_the_maps_have_the_published_heights_in_the_right_places(page, real_public):
    start = date(2010, 2, 8)
    visit(page, real_public, start)
    maps = read_json(real_public, start)["height_maps"]
    assert "only the part that the regimes describe" in page.inner_text("#maps")
    north, east = np.deg2rad(np.meshgrid(maps["latitudes"], maps["longitudes"], indexing="ij"))
    # Lambert's azimuthal projection about 56.5N 19.5W, from Snyder (1987), equations 24-2 to 24-4.
    centre, east = np.deg2rad(56.5), east + np.deg2rad(19.5)
    cosine = np.sin(centre) * np.sin(north) + np.cos(centre) * np.cos(north) * np.cos(east)
    k = 375 * np.sqrt(2 / (1 + cosine))
    up = np.cos(centre) * np.sin(north) - np.sin(centre) * np.cos(north) * np.cos(east)
    points = np.stack([WIDTH / 2 + k * np.cos(north) * np.sin(east), 0.55 * HEIGHT - k * up], -1)
    inner = np.s_[1:-2:2, 1:-1:2]
    for week, row in zip(maps["weeks"], page.evaluate(TABLES)["maps"], strict=True):
        metres = np.array(week["metres"])
        group = page.locator(f"#contours-{week['week']}")
        drawn = group.evaluate(FILLS, points[inner].reshape(-1, 2).tolist())
        shades = np.array(DIVERGING)[np.digitize(metres[inner].ravel(), FORECAST_LEVELS)]
        assert np.mean(shades == drawn) > 0.95
        centres = [numbers(cell)[0] for cell in row[1:]]
        assert centres == pytest.approx([metres.max(), metres.min()], abs=1.5)
    # That February had a deeply negative NAO.
    first_week = xr.DataArray(maps["weeks"][0]["metres"], [maps["latitudes"], maps["longitudes"]])
    assert first_week.loc[66, -45] > 80


def test_calendar_periods_have_their_names_dates_and_numbers(page, real_public):
    start = date(2009, 12, 14)
    visit(page, real_public, start)
    bulletin = read_json(real_public, start)
    outcomes = read_json(real_public, start, "verification.json")
    names = page.locator("[data-period] th").all_inner_texts()
    expected = {"28 Dec - 3 Jan Mon to Sun", "January 1-31 Jan", "Rest of December 15-31 Dec"}
    assert expected <= {name.replace("\N{EN DASH}", "-") for name in names}
    assert len(names) == len(bulletin["periods"]) == len(outcomes["periods"])
    for period in bulletin["periods"]:
        row = f"[data-period='{period['period']}']"
        pairs = [period[name][r] for r in REGIMES for name in ("share_active", "climatology")]
        assert shows(page.locator(f"{row} td").all_inner_texts(), pairs)
        is_later = page.locator(f"[data-table=later-periods] {row}").count()
        assert is_later == (period["basis"] == "climatology")
    for outcome in outcomes["periods"]:
        cells = page.locator(f"[data-period='{outcome['period']}'] + tr td").all_inner_texts()
        assert shows(cells, outcome["share_active"].values())
    cards = page.locator("[data-spell] p:nth-child(2)").all_inner_texts()
    happened = {outcome["name"]: outcome["happened"] for outcome in outcomes["spells"]}
    for card, spell in zip(cards, bulletin["spells"], strict=True):
        assert shows([card], [spell["probability"], spell["climatology"]])
        assert ("it happened" in card) == happened[spell["name"]]


def test_impact_fans_are_daily_in_the_series_unit_with_each_models_median(page, public):
    visit(page, public, VERIFIED)
    bulletin = read_json(public, VERIFIED)
    paths = xr.load_dataset(public / f"v1/bulletins/{VERIFIED}/series.nc")["value"]
    for number, series in enumerate(bulletin["impact_series"]):
        periods = [p for p in bulletin["impact_periods"] if p["series"] == series["name"]]
        weeks, chart = pd.DataFrame(p for p in periods if p["kind"] == "week"), f"fan-{number}"
        days = paths.sel(series=series["name"], lead=slice(1, 62))
        low, median, high = days.quantile([0.05, 0.5, 0.95], "member").values
        lines = {
            "[data-part=median]": median,
            "[data-part=outer]": [*low, *high[::-1]],
            ".normal": [*weeks["lower_limit"], *weeks["upper_limit"]],
        }
        for model in series.get("models", []):
            lines[f"[data-model={model['name']}]"] = [
                v for v in model["median"][1:] if v is not None
            ]
        for part, values in lines.items():
            slack = (high.max() - low.min()) / 100
            assert measure(page, chart, part)[1] == pytest.approx(list(values), abs=slack)
        assert periods[0]["unit"] in page.locator(f"[data-chart={chart}]").text_content()
        assert len(page.evaluate(TABLES)[chart]) == len(periods)


def test_without_its_paths_a_series_has_a_fan_of_weeks(page, redrawn):
    public = redrawn(VERIFIED, lambda bulletin: bulletin.pop("series_file"))
    visit(page, public, VERIFIED)
    periods = pd.json_normalize(read_json(public, VERIFIED)["impact_periods"])
    medians = periods.query("kind == 'week' and unit == '°C'")["quantiles.q50"].tolist()
    assert measure(page, "fan-0", "[data-part=median]")[1] == pytest.approx(medians, abs=0.1)


@pytest.mark.parametrize(
    ("unproven", "warning"),
    [
        ((), None),
        (("2025-W04", "2025-W06"), "No proven skill for the weeks from 20 Jan and 3 Feb."),
        (("2025-W09", "2025-W10"), "No proven skill from 24 Feb on."),
    ],
)
def test_a_fan_names_the_weeks_that_have_no_proven_skill(redrawn, unproven, warning):
    def judge(bulletin):
        for period in bulletin["impact_periods"]:
            period["skill"]["verdict"] = "none" if period["period"] in unproven else "some"

    html = (redrawn(VERIFIED, judge) / f"bulletins/{VERIFIED}.html").read_text()
    assert set(re.findall("data-unproven>(.*?)<", html)) == ({warning} if warning else set())


def test_fifty_series_keep_the_page_small(redrawn):
    def multiply(bulletin):
        first = bulletin["impacts"][0]
        periods = [p for p in bulletin["impact_periods"] if p["series"] == first["name"]]
        bulletin["impacts"] = [first | {"name": f"Series {n}"} for n in range(50)]
        bulletin["impact_periods"] = [
            period | {"series": f"Series {n}"} for n in range(50) for period in periods
        ]

    content = (redrawn(WITHDRAWN, multiply) / f"bulletins/{WITHDRAWN}.html").read_bytes()
    assert b"Series 49" in content and len(content) < 450_000


def test_plumes_show_the_calibrated_trajectories_and_one_unbroken_observed_line(page, public):
    visit(page, public, VERIFIED)
    paths = xr.load_dataset(public / f"v1/bulletins/{VERIFIED}/trajectories.nc")["index"]
    paths = paths.sel(regime="GL", lead=slice(0, 46))
    low, median, high = paths.quantile([0.1, 0.5, 0.9], "member").values
    assert measure(page, "plume-GL", "[data-part=median]")[1] == pytest.approx(median, abs=0.03)
    outer = measure(page, "plume-GL", "[data-part=outer]")[1]
    assert outer == pytest.approx([*low, *high[::-1]], abs=0.03)
    observed = pd.read_csv(public / "v1/observed.csv", index_col="day")["GL"]
    line = "[data-part=observed]"
    expected = observed[str(VERIFIED - timedelta(21)) : str(VERIFIED + timedelta(46))].tolist()
    assert measure(page, "plume-GL", line)[1] == pytest.approx(expected, abs=0.03)
    assert page.get_attribute(f"[data-chart=plume-GL] {line}", "d").count("M") == 1


def test_each_model_stands_beside_the_blend_with_its_vortex(page, public):
    visit(page, public, NEWEST)
    bulletin = read_json(public, NEWEST)
    (ensemble,), methods = bulletin["ensembles"], bulletin["weeks"][1]["methods"]
    bars = [bar.bounding_box() for bar in page.locator("[data-chart=models] rect").all()]
    pixels = bars[0]["width"] / methods["blend"]["share_active"]["AT"]
    rows = {row[0]: row[1:] for row in page.evaluate(TABLES)["models"]}
    for method in (ensemble["method"], ensemble["calibrated_method"]):
        dots = [d.bounding_box() for d in page.locator(f"circle[data-method={method}]").all()]
        shares = [(dot["x"] + dot["width"] / 2 - bars[0]["x"]) / pixels for dot in dots]
        assert shares == pytest.approx([*methods[method]["share_active"].values()], abs=0.005)
        assert shows(rows[f"3 {method}"], methods[method]["share_active"].values())
    medians = [day["quantiles"]["q50"] for day in ensemble["vortex"]]
    assert measure(page, "vortex-0", "[data-part=median]")[1] == pytest.approx(medians, abs=0.3)
    visit(page, public, DEGRADED)
    assert page.locator("#models").count() == 0


def test_the_scorecard_has_skill_by_lead_day_and_by_model(page, public):
    visit(page, public, "scorecard")
    tables, starts = page.evaluate(TABLES), (DEGRADED, VERIFIED, WITHDRAWN)
    outcomes = {start: read_json(public, start, "verification.json") for start in starts}
    errors = np.zeros((46, 2))
    for start in starts:
        days = read_json(public, start)["days"]
        for lead, (day, seen) in enumerate(zip(days, outcomes[start]["days"], strict=False)):
            errors[lead] += [
                sum((chances["active"][r] - seen["active"][r]) ** 2 for r in REGIMES)
                for chances in (day, day["climatology"])
            ]
    skill = 1 - errors[:, 0] / errors[:, 1]
    assert shows([row[1] for row in tables["lead-skill"]], skill)
    table = pd.concat(map(pd.read_csv, public.glob("v1/days/*.csv"))).dropna(subset="observed")
    squared = table[["forecast", "climatology"]].sub(table["observed"], axis=0) ** 2
    sums = squared.groupby(table["lead"]).sum()
    assert [*(1 - sums["forecast"] / sums["climatology"])] == pytest.approx(skill)
    assert measure(page, "lead-skill", ".trace")[1] == pytest.approx(100 * skill, abs=1)

    scores = [outcomes[start]["weeks"][1]["scores"] for start in starts[1:]]
    totals = {name: sum(s[name]["share_active"] for s in scores) for name in scores[0]}
    rows = {(row[0], row[1]): row for row in tables["model-skill"]}
    for title, method in (("raw", "ensemble"), ("calibrated", "calibrated_ensemble")):
        row = rows[f"simulated, {title}", "3"]
        expected = [1 - totals[name] / totals["climatology"] for name in (method, "blend")]
        assert shows([row[2], row[5]], expected)


def test_a_live_bulletin_with_a_preliminary_outcome(page, redrawn):
    def preliminary(verification):
        for outcome in (*verification["weeks"], *verification["periods"]):
            outcome["preliminary"] = True

    def live(index):
        for listing in index["bulletins"]:
            listing["kind"] = "live"

    redrawn(None, live, "index.json")
    redrawn(VERIFIED, lambda bulletin: bulletin.update(kind="live"))
    visit(page, redrawn(VERIFIED, preliminary, "verification.json"), VERIFIED)
    assert page.locator(".banner").count() == 0
    assert re.search("simulated data", page.inner_text("body"), re.IGNORECASE) is None
    for part in ("#outcome", "#happened", "#calendar"):
        assert "preliminary" in page.inner_text(part)

"""Events, from the settings to the page, in the simulated world."""

from datetime import date

import pandas as pd
import pytest
import xarray as xr

import regimecast
from postproc.errors import InputError
from tasks.base.settings.events import EventSettings
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.hindcast import hindcast
from tasks.bulletin.hindcast_files import write_hindcast
from tasks.bulletin.impacts.series import read_series
from tasks.bulletin.published import read_bulletin, read_verification
from tasks.operation.doctor import check_events
from tasks.verification.start_scores import StartScores
from tasks.verification.verify import verify
from tests.site.example import EVENT, NEWEST, VERIFIED, WITHDRAWN, read_json
from tests.site.reading import SCREENS, TABLES, numbers, shows, visit

CONDITION = {"below": {"Simulated temperature": 6.0}, "above": {"GL": -0.5}, "days": 2}


def with_events(service, *tables):
    events = tuple(EventSettings(**table) for table in tables)
    return service.settings.model_copy(update={"events": events})


def two_days(holds):
    return (holds[..., 1:] & holds[..., :-1]).any(axis=-1)


def test_the_bulletin_and_the_library_give_a_readers_own_count(public):
    folder, events = public / f"v1/bulletins/{VERIFIED}", read_json(public, VERIFIED)["events"]
    cold = xr.load_dataset(folder / "series.nc")["value"].sel(series="Simulated temperature") < 6
    holds = cold & (xr.load_dataset(folder / "trajectories.nc")["index"].sel(regime="GL") > -0.5)
    bulletin = regimecast.open(public).bulletin(VERIFIED)
    leads = {"week1": (1, 7), "week2": (8, 14), "week3": (15, 21), "week4": (22, 28)}
    leads["30days"] = (1, 30)
    assert [event["period"] for event in events] == list(leads)
    for event in events:
        chance = two_days(holds.sel(lead=slice(*leads[event["period"]])).values).mean()
        days = {name: event[name] for name in ("first_day", "last_day")}
        assert event["probability"] == pytest.approx(chance) != event["climatology"]
        assert bulletin.chance(**CONDITION, **days) == pytest.approx(chance)
        assert bulletin.chance(**CONDITION, first_day=event["period"]) == pytest.approx(chance)
    assert bulletin.chance(above={"GL": 1}, days=5, first_day="30days") == pytest.approx(
        bulletin.spell("GL", 5, "30days")
    )
    with pytest.raises(ValueError, match="279 seems to be in another unit"):
        bulletin.chance(below={"Simulated temperature": 279}, first_day="week2")
    with pytest.raises(ValueError, match="lasts 1 to 7, not 8"):
        bulletin.chance(above={"GL": 1}, days=8, first_day="week2")


@pytest.mark.parametrize("now", [[], [{"name": EVENT, "above": {"Simulated temperature": 30.0}}]])
def test_an_event_that_was_changed_or_removed_is_verified_as_published(site, now):
    assert len(read_verification(site.store, WITHDRAWN).events) < 5
    verify(with_events(site, *now), site.store, date(2025, 3, 31))
    temperature = read_series(site.settings, site.store)[0].values
    verification = read_verification(site.store, WITHDRAWN)
    index = pd.Series({pd.Timestamp(day.day): day.index["GL"] for day in verification.observed})
    holds = (temperature[index.index] < 6) & (index > -0.5)
    events = read_bulletin(site.store, WITHDRAWN).events
    for event, outcome in zip(events, verification.events, strict=True):
        happened = two_days(holds[str(event.first_day) : str(event.last_day)].to_numpy())
        assert (outcome.period, outcome.happened) == (event.period, happened)
        assert outcome.scores["forecast"] == pytest.approx((event.probability - happened) ** 2)


def test_the_scorecard_does_not_pool_two_conditions_of_one_name(site):
    published = read_bulletin(site.store, VERIFIED), read_verification(site.store, VERIFIED)
    before = StartScores.of(*published).scores["events"]["forecast"]
    for event in published[0].events:
        event.days = 3
    assert before and not before.keys() & StartScores.of(*published).scores["events"]["forecast"]


def test_an_event_that_cannot_be_forecast_leaves_a_note_and_the_others(site, tmp_path):
    absent = site.settings.series[0].model_copy(update={"file": str(tmp_path / "absent.csv")})
    wind = absent.model_copy(update={"name": "Wind", "file": str(tmp_path / "wind.csv")})
    read_series(site.settings, site.store)[1].values.rename_axis("date").to_csv(wind.file)
    settings = with_events(
        site,
        {"name": "Cold"} | CONDITION,
        {"name": "Megawatts", "below": {"Wind": 9000.0}},
        {"name": "Long", "above": {"GL": 1.0}, "days": 10},
    ).model_copy(update={"impacts": (absent, wind)})
    bulletin = Forecaster(settings, site.store, [NEWEST]).draft(NEWEST, preview=True).bulletin
    assert [(event.name, event.period) for event in bulletin.events] == [("Long", "30days")]
    cold, megawatts = (note for note in bulletin.notes if note.startswith("The event"))
    assert "Cold is left out: Simulated temperature has no daily paths" in cold
    assert "Megawatts is left out: 9000 seems to be in another unit than Wind" in megawatts
    with pytest.raises(InputError, match="'Megawatts': 9000 seems to be in another unit"):
        check_events(settings, site.store)


def test_a_back_test_gives_the_bulletins_events_and_outcomes(site, public, tmp_path):
    batches, out = list(hindcast(site.settings, site.store, [VERIFIED])), tmp_path / "out.csv"
    write_hindcast(site.settings, site.store, batches, out, events=tmp_path / "events.csv")
    rows = pd.read_csv(tmp_path / "events.csv")
    published = pd.DataFrame(read_json(public, VERIFIED)["events"])
    columns = ["name", "period", "first_day", "last_day", "probability", "climatology"]
    assert list(rows) == ["start", "known_at", *columns, "observed", "data"]
    pd.testing.assert_frame_equal(rows[columns], published[columns])
    observed = rows.set_index("period")["observed"]
    outcomes = read_verification(site.store, VERIFIED).events
    assert outcomes and all(observed[each.period] == each.happened for each in outcomes)

    kelvins = with_events(site, {"name": "Cold", "below": {"Simulated temperature": 279.0}})
    with pytest.raises(InputError, match="279 seems to be in another unit"):
        write_hindcast(kelvins, site.store, batches, out, events=tmp_path / "events.csv")


@pytest.mark.parametrize("screen", SCREENS)
def test_the_page_shows_each_chance_and_outcome(page, public, screen):
    page.set_viewport_size(SCREENS[screen])
    visit(page, public, WITHDRAWN)
    assert page.text_content("#events h3") == EVENT
    assert page.text_content("[data-condition]") == (
        "Simulated temperature below 6 °C and Greenland blocking above \N{MINUS SIGN}0.5, "
        "for 2 days running."
    )
    outcomes = read_json(public, WITHDRAWN, "verification.json")["events"]
    words = {each["period"]: "happened" if each["happened"] else "did not" for each in outcomes}
    events = read_json(public, WITHDRAWN)["events"]
    for event, row in zip(events, page.evaluate(TABLES)["event-0"], strict=True):
        assert shows(row[1:3], [event["probability"], event["climatology"]])
        assert row[3].removesuffix(" preliminary") == words.get(event["period"], "")
    assert page.locator("#events .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


@pytest.mark.parametrize(
    ("view", "own"), [("events", {}), ("impact_periods", {"series": "Simulated temperature"})]
)
def test_the_scorecard_pools_each_period(page, public, view, own):
    visit(page, public, "scorecard")
    files = public.glob("v1/bulletins/*/verification.json")
    outcomes = [o for f in files for o in read_json(public, f.parent.name, f.name)[view]]
    for week, row in enumerate(page.evaluate(TABLES)[f"{view}-0"][:4], 1):
        wanted = own | {"period": f"week{week}"}
        scores = pd.DataFrame(o["scores"] for o in outcomes if wanted.items() <= o.items())
        skill = 100 * (1 - scores["forecast"].sum() / scores["climatology"].sum())
        assert row[0].startswith(f"Days {7 * week - 6}")
        assert numbers(row[1].replace(",", ""), row[3]) == pytest.approx(
            [skill, len(scores)], abs=0.051
        )

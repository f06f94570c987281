"""Impacts in the cycle, on the real record with a release to mid-2009."""

import io
import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import regimecast
from postproc.errors import InputError
from postproc.impacts.normal import Normal
from tasks.bulletin.drafting import Forecaster
from tasks.bulletin.impacts.parts import COLUMNS
from tasks.bulletin.impacts.series import impacts_in_use, read_series
from tasks.bulletin.published import bulletin_key, read_index, read_series_paths, read_verification
from tasks.bulletin.publishing import publish
from tasks.operation.audit import find_damage
from tasks.readers.series import SeriesFile
from tasks.releases.training import Candidate
from tasks.site import update_site
from tasks.verification.verify import verify
from tests.shared_data import shared
from tests.worlds import deploy, snapshot

START, LATER = date(2010, 2, 15), date(2010, 6, 1)
WEEK_3 = slice("2010-03-02", "2010-03-08")


@pytest.fixture(scope="module")
def england():
    path = shared("impacts/hadcet_meantemp_daily.txt")
    return SeriesFile(path, path.name).series()["1990":"2012"].rename_axis("date")


class Deployment:
    """The real record's service, with settings and series that a test changes."""

    def __init__(self, folder):
        self.folder, self.base_settings = folder, (folder / "regimecast.toml").read_text()
        self.name()

    def name(self, *tables):
        text = "".join(
            "\n[[impacts]]\n" + "".join(f"{k} = {json.dumps(str(v))}\n" for k, v in table.items())
            for table in tables
        )
        service = deploy(self.folder, self.base_settings + text)
        self.settings, self.store = service.settings, service.store

    def write(self, series, file="t.csv"):
        series.to_csv(self.folder / file)

    def draft(self, start=START, preview=True):
        return Forecaster(self.settings, self.store, [start]).draft(start, preview=preview)

    def issue(self, start=START):
        draft = self.draft(start, preview=False)
        publish(self.store, draft.bulletin, draft.members)
        return draft.bulletin

    def verify(self, last_day=LATER):
        """The week-3 outcomes by name, and the faults."""
        self.changed, faults = verify(self.settings, self.store, last_day)
        return {o.name: o for o in read_verification(self.store, START).impacts}, " ".join(faults)

    def table(self, name):
        assert update_site(self.settings, self.store, self.changed) == []
        return pd.read_csv(self.folder / "store/public/v1" / name)


ENGLAND = {"name": "England", "file": "t.csv", "unit": "°C"}


def power(column):
    return {"name": "Power", "file": shared("impacts/opsd_germany_daily.csv"), "column": column}


@pytest.fixture
def service(real_record, england, tmp_path):
    deployment = Deployment(tmp_path)
    deployment.write(england)
    deployment.name(ENGLAND)
    return deployment


def test_every_period_is_published_verified_and_tabled(service, england):
    bulletin = service.issue()
    periods = {period.period: period for period in bulletin.impact_periods}
    weeks = [f"2010-W{week:02}" for week in range(8, 16)]
    assert list(periods) == [
        "week1",
        "week2",
        "week3",
        "week4",
        *weeks,
        "rest-of-2010-02",
        "2010-03",
    ]
    (main,) = bulletin.impacts
    assert main.probability == periods["week3"].probability
    assert main.typical["GL"] == min(filter(None, main.typical.values())) < -1
    assert main.learned_until == date(2010, 1, 31)
    assert bulletin.impact_series[0].known_until == START - timedelta(2)
    assert periods["week1"].skill.verdict == "some"
    assert periods["week1"].skill.skill > 0.03 > periods["week3"].skill.skill
    for period in periods.values():
        assert sum(period.probability.values()) == pytest.approx(1)
        assert period.quantiles["q05"] < period.lower_limit < period.quantiles["q95"] < 14

    assert service.verify(date(2010, 3, 20))[0]["England"].mean == pytest.approx(
        england[WEEK_3].mean()
    )
    assert service.table("impacts.csv")["observed_mean"].count() == 8
    service.verify()
    table = service.table("impacts.csv").set_index("period", drop=False)
    assert tuple(table.columns[: len(COLUMNS)]) == COLUMNS
    assert set(table["known_at"]) == {"2010-02-17T06:00:00Z"}
    for name, row in table.iterrows():
        assert row["observed_mean"] == pytest.approx(england[row.first_day : row.last_day].mean())
        assert (row["q50"], row["above"]) == pytest.approx(
            (periods[name].quantiles["q50"], periods[name].probability["above"])
        )
        assert row["verdict"] == periods[name].skill.verdict
    assert service.table("history.csv").query("quantity == 'tercile'")["week"].tolist() == [3] * 3
    saved = xr.load_dataset(io.BytesIO(service.store.read(bulletin_key(START, "bulletin.nc"))))
    assert saved["impact_lower_limit"].item() == main.lower_limit
    assert saved["impact_upper_limit"].item() == main.upper_limit
    assert saved["series_unit"].item() == "°C"


def test_every_figure_is_a_sum_that_readers_can_do_on_the_paths(service, england):
    service.write(england[england.index.day_of_week < 5], "weekdays.csv")
    service.name(ENGLAND, {"name": "Gone", "file": "no.csv"}, {"name": "Ø", "file": "weekdays.csv"})
    service.issue()
    bulletin = regimecast.open(service.folder / "store/public").bulletin(START)
    paths, table = bulletin.series, bulletin.impacts()
    assert dict(paths.sizes) == {"member": 1000, "lead": 63, "series": 2}
    assert paths["unit"].to_series().to_dict() == {"England": "°C", "Ø": ""}
    assert paths.notnull().all("member").sum("lead").values.tolist() == [63, 45]
    assert len(table) == 28 and set(table["verdict"]) == {"some", "none"}
    for row in table.itertuples():
        days = (paths["day"] >= row.first_day) & (paths["day"] <= row.last_day)
        means = paths.sel(series=row.series, lead=days).astype(float).mean("lead").values
        assert row.below == np.mean(means < row.lower_limit)
        assert row.above == np.mean(means > row.upper_limit)
        assert [row.q05, row.q95] == pytest.approx(np.quantile(means, [0.05, 0.95]), rel=1e-5)
    greenland = bulletin.trajectories.sel(regime="GL", lead=18)
    assert np.corrcoef(greenland, paths.sel(series="England", lead=18))[0, 1] < -0.2

    (service.folder / "store" / bulletin_key(START, "series.nc")).unlink()
    assert list(find_damage(service.store)) == ["public/v1/bulletins/2010-02-15/series.nc"]


@pytest.mark.parametrize(
    ("missing", "last_day", "has_outcome"),
    [
        ([], "2010-03-08", True),
        ([], "2010-03-07", False),
        (["2010-03-08"], "2010-03-09", True),
        (["2010-03-03", "2010-03-04"], "2010-03-09", False),
    ],
)
def test_an_outcome_needs_its_week_to_be_over_and_four_fifths_of_its_days(
    service, england, missing, last_day, has_outcome
):
    weekdays = england[england.index.day_of_week < 5].drop(pd.to_datetime(missing))
    service.write(weekdays[:last_day])
    service.issue()
    means = [outcome.mean for outcome in service.verify()[0].values()]
    assert means == pytest.approx([weekdays[WEEK_3].mean()] * has_outcome)


def test_demands_limits_follow_its_level_and_show_no_unsupported_regime(service):
    service.name(power("Consumption"))
    (impact,) = service.issue().impacts
    # That week's mean was 1,451, 1,409, 1,458 and, in the slump, 1,343 GWh in the years before.
    assert 1370 < impact.lower_limit < impact.upper_limit < 1480
    assert (impact.typical["GL"] or 0) >= 0
    periods = {p.period: p for p in service.draft(date(2010, 11, 29)).bulletin.impact_periods}
    assert periods["2010-W52"].upper_limit < periods["2010-W50"].lower_limit - 100


def test_each_issue_follows_the_settings_and_leaves_the_regimes_alone(service):
    def issued(*tables):
        service.name(*tables)
        bulletin = service.draft().bulletin
        assert bulletin.degraded == plain.degraded and bulletin.weeks == plain.weeks
        return [impact.name for impact in bulletin.impacts], " ".join(bulletin.notes)

    service.name()
    plain = service.issue(START)
    assert issued(ENGLAND, power("Consumption"))[0] == ["England", "Power"]
    assert issued(ENGLAND | {"name": "Renamed"})[0] == ["Renamed"]
    names, notes = issued({"name": "Gone", "file": "gone.csv"}, power("Wind"), ENGLAND)
    assert names == ["England"]
    assert "Gone is left out: gone.csv" in notes and str(service.folder) not in notes
    assert "Power is left out: it has under two whole years" in notes


def test_a_fit_that_fails_in_an_unforeseen_way_stops_nothing(service, monkeypatch):
    monkeypatch.setattr(Normal, "fit", lambda *_: np.linalg.inv(np.zeros((2, 2))))
    assert "England is left out" in service.draft().bulletin.impact_series[0].note


def test_an_unreadable_series_does_not_touch_training(service):
    service.base_settings = (
        service.base_settings.split("methods =")[0] + 'methods = ["climatology"]\n'
    )
    identifiers = set()
    for tables in ([], [{"name": "Gone", "file": "gone.csv"}]):
        service.name(*tables)
        candidate = Candidate(service.settings, service.store, date(1989, 6, 30))
        identifiers.add(candidate.train()[0].id)
    assert len(identifiers) == 1


@pytest.mark.parametrize("delay", [0, 20])
def test_a_forecast_sees_the_newest_value_that_is_due_and_none_after(service, england, delay):
    service.name(ENGLAND | {"delay_days": delay})
    due = pd.Timestamp(START - timedelta(delay))
    before = service.issue().impact_periods
    service.write(england.where(england.index <= due, 1000))
    assert service.draft().bulletin.impact_periods == before
    service.write(england + 3 * (england.index == due))
    assert service.draft().bulletin.impact_periods[0].probability != before[0].probability


def test_a_renamed_series_still_verifies_its_earlier_bulletins(service, england):
    service.issue()
    service.write(england, "moved.csv")
    service.write(england + 0.1, "nearby.csv")
    service.name({"name": "Nearby", "file": "nearby.csv"}, {"name": "CET", "file": "moved.csv"})
    assert service.verify()[0]["England"].mean == pytest.approx(england[WEEK_3].mean())


def test_another_column_under_the_same_name_verifies_nothing(service, england):
    service.write(pd.DataFrame({"a": england, "b": england[::-1].values}))
    service.name(ENGLAND | {"column": "a"})
    service.issue()
    service.name(ENGLAND | {"column": "b"})
    assert service.verify()[0] == {}
    service.name(ENGLAND | {"column": "a"})
    assert list(service.verify()[0]) == ["England"]


@pytest.mark.parametrize("since", ["1990-01-01", "2010-02-20"])
def test_a_file_that_turns_to_fahrenheit_is_neither_verified_nor_forecast(service, england, since):
    service.issue()
    service.write(england.where(england.index < since, 1.8 * england + 32))
    outcomes, faults = service.verify()
    assert outcomes == {} and "another unit" in faults
    later = service.issue(date(2010, 3, 1))
    assert later.impacts == [] and "another unit" in later.impact_series[0].note
    service.write(england)
    outcomes, faults = service.verify()
    assert outcomes["England"].tercile == "below" and not faults


def test_a_wild_day_is_missing_and_two_take_their_outcome_with_them(service, england):
    wild = england.mask(england.index.isin(pd.to_datetime(["2010-02-13", "2010-03-04"])), 85)
    service.write(england.drop(pd.Timestamp("2010-02-13")))
    without = service.issue()
    assert list(service.verify()[0]) == ["England"]
    service.write(wild)
    bulletin = service.draft().bulletin
    assert bulletin.impact_periods == without.impact_periods
    assert "England is left out on 2010-02-13: it jumps" in bulletin.notes[-1]
    outcomes, faults = service.verify()
    assert "2 days, 2010-02-13 to 2010-03-04" in faults
    assert outcomes["England"].mean == pytest.approx(england[WEEK_3].drop("2010-03-04").mean())
    service.write(wild.mask(wild.index == "2010-03-07", 85))
    assert service.verify()[0] == {}


def test_a_lasting_drop_is_forecast_once_it_is_declared(service):
    table = {"name": "Load", "file": shared("../faults/awkward-series.csv"), "column": "step_down"}
    service.name(table)
    bulletin = service.draft(date(2010, 6, 14)).bulletin
    assert not bulletin.impacts and "add 2010-06-01 to the series' `breaks`" in bulletin.notes[-1]
    text = (service.folder / "regimecast.toml").read_text() + "breaks = [2010-06-01]\n"
    service.settings = deploy(service.folder, text).settings
    week_3 = service.draft(date(2010, 6, 14)).bulletin.impact_periods[2]
    # At its old level, such a week has about 920.
    assert 720 < week_3.quantiles["q05"] < week_3.quantiles["q95"] < 850


def test_values_outside_the_bounds_are_left_out_and_no_path_goes_there(service):
    def drafted(bounds):
        service.name(ENGLAND)
        text = (service.folder / "regimecast.toml").read_text() + f"bounds = {bounds}\n"
        service.settings = deploy(service.folder, text).settings
        return service.draft()

    draft = drafted("[-2, inf]")
    assert draft.members.series.min() == -2 and "outside its `bounds`" in draft.bulletin.notes[-1]
    draft = drafted("[0, 1]")
    assert draft.members.series is None and "most of its values lie" in draft.bulletin.notes[-1]


def test_a_file_of_the_newest_days_continues_the_series(service, england):
    whole = service.draft().bulletin.impact_periods
    service.write(england[:"2010-02-08"])
    service.issue(date(2010, 2, 11))
    newest = england["2010-02-04":"2010-02-13"]
    service.write(newest.rename({pd.Timestamp("2010-02-13"): pd.Timestamp("2001-02-13")}))
    verify(service.settings, service.store, LATER)
    service.write(newest)
    assert service.draft().bulletin.impact_periods == whole
    service.write(newest.mask(newest.index > "2010-02-06"))
    assert service.draft().bulletin.impact_series[0].known_until == date(2010, 2, 6)


def test_a_series_that_stops_says_so(service, england):
    service.write(england[:"2010-01-20"])
    bulletin = service.issue()
    assert (
        bulletin.impacts and "out of date: its newest value is of 2010-01-20" in bulletin.notes[-1]
    )
    assert service.verify() == ({}, bulletin.notes[-1])
    assert "over a year before" in service.draft(date(2011, 6, 6)).bulletin.notes[-1]


def test_an_outcome_is_corrected_when_its_file_is_restored(service, england):
    service.issue()
    service.write(england + 8 * (england.index.year == 2010) * (england.index.month == 3))
    wrong = service.verify()[0]["England"]
    assert (wrong.tercile, wrong.revised_at) == ("above", None)
    service.table("impacts.csv")
    service.write(england)
    right = service.verify()[0]["England"]
    assert (right.tercile, right.verified_at) == ("below", wrong.verified_at)
    assert service.changed == [START]
    assert right.revised_at == read_index(service.store).bulletins[0].revised_at is not None
    for rows in (
        service.table("impacts.csv").query("period == 'week3'"),
        service.table("history.csv").query("quantity == 'tercile'"),
    ):
        assert rows["observed_mean"].eq(right.mean).all() and rows["revised_at"].notna().all()
    # Days that leave the file take no outcome with them.
    service.write(england["2010-04":])
    assert service.verify()[0]["England"] == right and service.changed == []


def test_a_bulletin_of_the_first_version_is_verified_by_name_unless_that_is_absurd(service):
    service.name(power("Consumption"))
    bulletin = json.loads(service.issue().encode())
    del bulletin["impact_periods"], bulletin["impact_series"]
    service.store.write(bulletin_key(START), json.dumps(bulletin).encode())
    service.name(ENGLAND | {"name": "Power"})
    outcomes, faults = service.verify()
    assert outcomes == {} and "limits that were published lie outside" in faults
    service.name(power("Consumption"))
    assert service.verify()[0]["Power"].mean == pytest.approx(1462, abs=0.5)
    (row,) = service.table("impacts.csv").itertuples()
    assert (row.period, round(row.observed_mean)) == ("week3", 1462) and np.isnan(row.q50)


def test_a_release_scored_in_sample_keeps_its_odds_and_has_unknown_skill(service):
    before = service.draft().bulletin.impact_periods
    for path in service.folder.glob("store/releases/*/manifest.json"):
        path.write_text(path.read_text().replace('_held_out":true', '_held_out":false'))
    after = service.draft().bulletin.impact_periods
    assert [p.probability for p in after] == [p.probability for p in before]
    assert {p.skill.verdict for p in after} == {"unknown"} != {p.skill.verdict for p in before}


def test_a_release_without_out_of_fold_forecasts_has_unknown_skill(service):
    (service.folder / next(k for k in snapshot(service.folder) if "out_of_fold" in k)).unlink()
    assert {p.skill.verdict for p in service.draft().bulletin.impact_periods} == {"unknown"}


def test_a_file_is_read_once_until_it_changes(service, england, monkeypatch):
    calls = []

    def count(owner, name, word):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(word) or function(*given))

    count(SeriesFile, "__init__", "read")
    service.write(pd.DataFrame({"a": england, "b": -england}))
    service.name(*({"name": name, "file": "t.csv", "column": name} for name in "ab"))
    before = snapshot(service.folder)
    fresh = service.draft(date(2010, 2, 22)).bulletin
    assert snapshot(service.folder) == before
    calls.clear()
    service.issue()
    service.verify()
    assert service.issue(date(2010, 2, 22)).impact_periods == fresh.impact_periods
    assert calls == ["read"]
    for key in service.store.keys("impacts/"):
        service.store.write(key, b"cut")
    assert service.draft(date(2010, 2, 22)).bulletin.impact_periods == fresh.impact_periods
    assert service.verify()[1] == ""


def test_the_hindcast_writes_what_the_bulletin_has(service, england, offline_cli):
    span = "--from", "2010-02-15", "--through", "2010-02-18"
    before = snapshot(service.folder / "store")
    files = "--out", "h.csv", "--impacts", "i.csv", "--trajectories", "t.nc"
    offline_cli("hindcast", *span, *files).succeeded()
    assert snapshot(service.folder / "store") == before
    rows = pd.read_csv("i.csv")
    assert tuple(rows.columns) == COLUMNS and rows["start"].nunique() == 2
    service.issue()
    service.verify()
    published = service.table("impacts.csv")[list(COLUMNS)]
    pd.testing.assert_frame_equal(rows[rows["start"] == str(START)], published)
    paths = xr.load_dataset("t.nc")["value"]
    assert paths.dims == ("start", "member", "lead", "series") and paths["unit"].item() == "°C"
    np.testing.assert_array_equal(paths[0], read_series_paths(service.store, START))


def test_a_netcdf_series_is_read_despite_its_wrong_valid_range(service):
    table = {"name": "Germany", "file": shared("impacts/Observations_Germany.nc")}
    service.name(table | {"column": "t2m"}, table | {"name": "Unclear"})
    clear, unclear = read_series(service.settings, service.store)
    assert clear.values.mean() == pytest.approx(282.940, abs=1e-3)
    with pytest.raises(InputError, match=r"Observations_Germany.*`column`.*t2m"):
        unclear.until(START)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ('[[impacts]]\nname = "A"\nfile = "a.csv"\n' * 2, "two series are called 'A'"),
        ('[[impacts]]\nname = "A\\u0007"\nfile = "a.csv"', "impacts.0.name.*one line"),
        ('[[impacts]]\nname = "A"\nfile = "a.csv"\ndelay_days = -1', "delay_days"),
        ('[[impacts]]\nname = "A"\nfile = "a.csv"\nbounds = [inf, 0]', "lower bound and then"),
        ('[site]\nurl = "javascript:alert(1)"', "site.url"),
        ('[site]\nurl = "https://user:password@example.org"', "site.url: an address holds no"),
    ],
)
def test_bad_settings_are_refused(tmp_path, tables, words):
    with pytest.raises(InputError, match=words):
        impacts_in_use(deploy(tmp_path, tables).settings)

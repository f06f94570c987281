"""Series as people export them: the right values on the right days, or the cause."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from postproc.errors import InputError
from tasks.readers.series import SeriesFile
from tests.shared_data import shared


@pytest.fixture
def read(tmp_path):
    def read(content, column=None, **options):
        path = tmp_path / "series"
        path.write_text(content) if isinstance(content, str) else content.to_netcdf(path)
        return SeriesFile(path, "series").series(column, **options)

    return read


def table(*cells, separator=";", dates="%Y-%m-%d"):
    days = pd.date_range("2021-01-01", periods=len(cells)).strftime(dates)
    return "".join(
        f"{a}{separator}{b}\n" for a, b in [("date", "v"), *zip(days, cells, strict=True)]
    )


def by_day(series):
    return dict(zip(series.index.strftime("%m-%d"), series, strict=True))


def test_real_series():
    def series(name, column=None):
        return SeriesFile(shared(name), name).series(column)

    england = series("impacts/hadcet_meantemp_daily.txt")
    assert (england.size, england["2022-07-19"]) == (91769, 28.1)
    assert england["1981":"2012"].mean() == pytest.approx(9.973, abs=5e-4)
    power = SeriesFile(shared("impacts/opsd_germany_daily.csv"), "power")
    assert power.series("wind").mean() == pytest.approx(164.81, abs=0.005)
    assert power.series("Wind+Solar")["2017-12-31"] == 741.156
    with pytest.raises(InputError, match=r"unclear which column.*Consumption"):
        power.series()
    germany = series("impacts/Observations_Germany.nc", "t2m")
    assert germany["2010-12"].mean() == pytest.approx(269.344, abs=5e-4)


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        (table("12,480", "874", "101,350.5"), {}, [12480, 874, 101350.5]),
        (table("12,480", "874.25"), {}, [12480, 874.25]),
        (table("12.480", "874,25"), {}, [12480, 874.25]),
        (table("12.480", "0.874"), {}, [12.48, 0.874]),
        (table("12,480", "1874"), {}, [12.48, 1874]),
        (table("12.480", "874"), {"decimal": ","}, [12480, 874]),
        (table("12.480", "874"), {"decimal": "."}, [12.48, 874]),
        (table("3.120", "4.005", "-999", separator=","), {}, [3.12, 4.005]),
        (table("12 480,5", "1\N{NO-BREAK SPACE}874"), {}, [12480.5, 1874]),
        (table("1,069.5", "999", "-999", "9999"), {}, [1069.5, 999]),
        (table("10.25", "11.75", "12.5").rstrip(), {}, [10.25, 11.75, 12.5]),
    ],
)
def test_a_file_has_one_convention_for_numbers(read, text, options, values):
    assert list(read(text, **options)) == values


@pytest.mark.parametrize("seed", range(20))
def test_any_convention_gives_the_values_or_names_the_setting(read, seed):
    random = np.random.default_rng(seed)
    values = (10 ** random.uniform(1, 6.3, 4)).round(random.integers(4))
    grouping, marks = random.choice(["", ","]), random.choice([",.", ".,", " ,"])
    cells = [f"{value:{grouping}.3f}".rstrip("0").rstrip(".") for value in values]
    text = table(*(cell.translate(str.maketrans(",.", marks)) for cell in cells))
    np.testing.assert_allclose(read(text, decimal=marks[1]), values)
    try:
        np.testing.assert_allclose(read(text), values)
    except InputError as error:
        assert "`decimal`" in str(error)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        (table("12.480", "96.210"), None, "line 2: '12.480' is ambiguous.*`decimal`"),
        (table("12,480", "96,210", separator="\t"), None, "`decimal`"),
        (table("12.480", "874", separator=","), None, "`decimal`"),
        (table("12.480", "96.210", separator="\t", dates="%d.%m.%Y"), None, "`decimal`"),
        (table("1.5", "2.5", "3,5"), None, "line 4: '3,5' is not a number"),
        (table("12.5²", "3.5"), None, "is not a number"),
        ("date,Wind (offshore)\n2021-01-01,1\n", "Wind (onshore)", "no column"),
        ("date,Load [MWh]\n2021-01-01,1\n", "Load [GWh]", "no column"),
        ("date,Wind (on),Wind (off)\n2021-01-01,1,2\n", "wind", "2 columns called"),
        ("date,v\n2021-01,1\n2021-02,2\n2021-03,3\n", None, "not daily"),
        ("time,v\n2021-01-01 23:00,1\n2021-01-02 23:00,2\n", None, "`timezone`"),
        ("date,v\n2021-01-01,1\nno data,sorry\n2021-01-03,3\n2021-01-04,4\n", None, "line 3"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, column, cause):
    with pytest.raises(InputError, match=f"^series: .*{cause}"):
        read(text, column)


def test_a_column_may_be_named_without_its_unit(read):
    text = "date,Load [MWh],Wind  (onshore),Wind (offshore)\n2021-01-01,1,2,3\n"
    assert [read(text, name).item() for name in ("load", "wind (Onshore)")] == [1, 2]


def test_the_data_are_found_below_tables_about_the_station(read):
    text = (
        "Station;Number\nLund;53430\n\nFrom;To;Height;Latitude;Longitude\n"
        "1863-01-01 00:00:00;1974-06-30 23:59:59;73.0;55.7\n"
        "1974-07-01 00:00:00;2021-01-31 23:59:59;26.5;55.7;13.2\n\n"
        "From (UTC);To (UTC);Representative day;Rain;Quality;;Period:\n"
        "2020-12-31 18:00:01;2021-01-01 18:00:00;2021-01-01;2.3;G;;Checked\n"
        "2021-01-01 18:00:01;2021-01-02 18:00:00;2021-01-02;0.5;G\n"
    )
    assert by_day(read(text)) == {"01-01": 2.3, "01-02": 0.5}


@pytest.mark.parametrize("clock", ["00:00", "09:00", "T18:00Z", "23:59", "24:00", "23:00+01:00"])
@pytest.mark.parametrize("timezone", [None, "America/New_York"])
def test_one_stamp_a_day_keeps_its_date(read, clock, timezone):
    text = table(1, 2, dates=f"%Y-%m-%d{'' if clock[0] == 'T' else ' '}{clock}")
    assert by_day(read(text, timezone=timezone)) == {"01-01": 1, "01-02": 2}


def hours(first_day, step="h"):
    """Three days in Berlin and a few hours of a fourth. Each value is its day of the month."""
    last = pd.Timestamp(first_day) + pd.Timedelta(days=3, hours=5)
    times = pd.date_range(first_day, last, freq=step, tz="Europe/Berlin")
    return pd.Series(times.day + 0.5 * (times.hour == 2), times)


LAYOUTS = {
    "offsets": ("time,v", lambda t: f"{t.isoformat()},", None),
    "utc": ("time,v", lambda t: f"{t.tz_convert('UTC'):%Y-%m-%dT%H:%MZ},", "Europe/Berlin"),
    "named utc": (
        "utc_time,v",
        lambda t: f"{t.tz_convert('UTC'):%Y-%m-%d %H:%M},",
        "Europe/Berlin",
    ),
    "clock": ("time,v", lambda t: f"{t:%Y-%m-%d %I:%M %p},", "Europe/Berlin"),
    "apart": ("Datum;Uhrzeit;v", lambda t: f"{t:%d.%m.%Y;%H:%M};", "Europe/Berlin"),
    "intervals": (
        "MTU,v",
        lambda t: f"{t:%d.%m.%Y %H:%M} - {t + pd.Timedelta(hours=1):%d.%m.%Y %H:%M} (CET/CEST),",
        None,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("first_day", "step"), [("2021-03-27", "h"), ("2021-10-30", "15min")])
def test_whole_days_are_averaged_across_a_clock_change(read, caplog, layout, first_day, step):
    header, stamp, timezone = LAYOUTS[layout]
    values = hours(first_day, step)
    text = "\n".join([header, *(f"{stamp(time)}{value}" for time, value in values.items()), ""])
    expected = values.groupby(values.index.date).mean()[:3]
    found = read(text, timezone=timezone)
    assert list(found.index.date) == list(expected.index)
    np.testing.assert_allclose(found, expected)
    assert "1 incomplete day(s)" in caplog.text


def test_a_day_that_lacks_an_hour_is_left_out(read):
    values = hours("2021-01-01").tz_localize(None).drop(pd.Timestamp("2021-01-02 13:00"))
    assert list(read(values.to_csv()).index.day) == [1, 3]


def test_utc_hours_are_not_taken_for_a_zones_clock(read):
    text = hours("2021-03-27").tz_convert(None).to_csv()
    with pytest.raises(InputError, match="Europe/Berlin skipped"):
        read(text, timezone="Europe/Berlin")


def test_netcdf_hours_and_zones(read):
    hourly = hours("2021-01-01").tz_convert(None).rename_axis("time").rename("v").to_xarray()
    assert list(read(hourly, timezone="Europe/Berlin").round()) == [1, 2, 3]
    time = ("time", [0, 1], {"units": "days since 2021-01-01 00:00:00 +01:00"})
    assert by_day(read(xr.Dataset({"v": ("time", [1, 2])}, {"time": time}))) == {
        "01-01": 1,
        "01-02": 2,
    }


def test_a_second_tables_column_may_have_digits_in_its_name(read):
    hourly = "".join(f"2023-01-11T{hour:02}:00,5\n" for hour in range(24))
    content = f"time,rain\n{hourly}\ntime,soil_0-7cm\n2023-01-11,1\n2023-01-12,2\n"
    assert by_day(read(content, "soil_0-7cm")) == {"01-11": 1, "01-12": 2}

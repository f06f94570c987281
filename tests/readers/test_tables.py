import numpy as np
import pandas as pd
import pytest

from postproc.errors import InputError
from tasks.readers import text as table_text
from tasks.readers.drivers import read_driver

CLEAN = "date,value\n2024-01-12,1.197\n2024-01-13,-0.250\n2024-01-14,2.000\n"
DAYS = pd.date_range("2024-01-12", periods=3)


def read(text, name="nao"):
    return read_driver(name, text.encode(), "table.csv")


def with_dates(layout):
    text = CLEAN
    for day in DAYS:
        text = text.replace(f"{day:%Y-%m-%d}", day.strftime(layout))
    return text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.rstrip(),
        CLEAN[:-3],
        CLEAN[:-5],
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "   ", " , ")),
        *(CLEAN.replace(",", separator).replace(".", ",") for separator in ";\t "),
        CLEAN.replace("1.197", '"1,197"').replace("-0.250", '"-0,25"').replace("2.000", "2"),
        CLEAN.replace("-0.250", "\N{MINUS SIGN}2.5E-1"),
        CLEAN.replace("date,value", " DATE , NAO (std)"),
        CLEAN.replace("date,value", "Datum,Wert"),
        CLEAN.replace("date,value\n", ""),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("value", "value\n,std"),
        "NAO, daily\nExported,2025-03-01\n\n" + CLEAN + "\nSource: CPC, 2025\n",
        "# a comment\n" + CLEAN + CLEAN,
        CLEAN + "2024-01-15,\n2024-01-16,NaN\n2024-01-17,-999\n2024-01-18,#N/A\n2024-01-19,-9.99\n",
        ",note,date,x\n0,a,2024-01-14,2\n1,,2024-01-13,-.25\n2,b,2024-01-12,+1.197\n",
        f"```csv\n{CLEAN}```\n",
        "year,month,day,v\n,,,std\n2024.0,1.0,12.0,1.197\n2024,1,13,-0.25\n2024,1,14,2\n",
        "Year Month Day NAO\n2024 1 12 1.197\n2024 1 13 -0.25\n2024 1 14 2\n",
        *map(with_dates, ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%Y/%m/%d", "%d-%b-%Y")),
        *map(with_dates, ('"%B %d, %Y"', "%Y-%m-%dT12:00:00Z", "%Y-%m-%d 00:00:00+01:00")),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(text):
    values = read(text)
    assert list(values.values) == [1.197, -0.25, 2.0]
    assert list(values.day.values) == list(DAYS)
    assert values.attrs == {"index": "table", "cadence": "daily", "causal": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("year,month,day\n2024,1,12\n2024,1,13\n", "dates and no values"),
        ("", "empty"),
        ("date,value\n", "no table"),
        ("<!DOCTYPE html><p>2024-01-01,404</p>", "web page"),
        (CLEAN.encode("utf-16-le").decode(), "UTF-8"),
        ("date,value\n01/02/2024,1\n02/02/2024,2\n", "line 2: '01/02/2024' is ambiguous"),
        ("date,value\n13/02/2024,1\n02/14/2024,2\n", "line 3: .* month first"),
        (with_dates("%d/%m/%y"), "line 2: .*four-digit year"),
        (CLEAN.replace("01-13", "02-30"), "line 3: '2024-02-30' is not a real date"),
        (CLEAN.replace("01-12", "01-1x"), "line 2: .* not a real date"),
        (CLEAN.replace("2024-01-12", "x2024-01-12"), "line 2: .* not a real date"),
        (CLEAN + "2024-01-13,0.3\n", "line 5: '2024-01-13' comes a second time"),
        (CLEAN.replace("-0.250", "o.25"), "line 3: 'o.25' is not a number"),
        (CLEAN.replace("-0.250", "-0,250"), "line 3 has 3 cells"),
        (CLEAN.replace("1.197", '"1,197"'), "line 2: '1,197' is ambiguous"),
        (CLEAN[:-4], "line 4 seems cut short"),
        (CLEAN.replace("2.000", "2000"), "2024-01-14 has a size of 2000"),
        ("date,a,b\n2024-01-12,1,2\n", "unclear which column"),
        ("date,value,Value\n2024-01-12,1,2\n", "2 columns called"),
        ("date,value\n2024-01-12,-999\n", "all its values are missing"),
    ],
)
def test_refusals_name_the_file_and_the_cause(text, cause):
    with pytest.raises(InputError, match=f"^table.csv: .*{cause}"):
        read(text)


def test_size_limit(monkeypatch):
    monkeypatch.setattr(table_text, "MAX_TABLE_BYTES", 10)
    with pytest.raises(InputError, match="past the limit"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("days", "cadence", "first"),
    [
        (["2024-01-03", "2024-01-10", "2024-01-24"], "weekly", "2024-01-03"),
        (["2024-01-31", "2024-02-29", "2024-03-31"], "monthly", "2024-01-01"),
        (["2024-01", "2024-02", "2024-04"], "monthly", "2024-01-01"),
    ],
)
def test_cadence_is_inferred(days, cadence, first):
    values = read("date,value\n" + "".join(f"{day},1\n" for day in days), "enso")
    assert (values.attrs["cadence"], values.day[0]) == (cadence, np.datetime64(first))


@pytest.mark.parametrize(
    ("columns", "row", "plane", "index"),
    [
        ("RMM1,RMM2,phase,amplitude", "1.2,-0.9,4,1.5", (1.2, -0.9), "rmm"),
        ("PC1,PC2", "0.9,1.2", (1.2, -0.9), "omi"),
        ("phase,amplitude", "4,2", (1.8478, -0.7654), "table"),
    ],
)
def test_mjo_tables_land_in_the_rmm_plane(columns, row, plane, index):
    values = read(f"date,{columns}\n2024-01-12,{row}\n", "mjo")
    np.testing.assert_allclose(values.sel(component=["x", "y"])[0], plane, atol=1e-4)
    assert values.attrs["index"] == index


def test_a_phase_outside_1_to_8_is_refused():
    with pytest.raises(InputError, match="line 2: '9' is not an MJO phase"):
        read("date,phase,amplitude\n2024-01-12,9,1\n", "mjo")

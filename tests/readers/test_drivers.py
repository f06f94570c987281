"""The providers' index files, against events that are known to be in them."""

from functools import cache

import numpy as np
import pytest

from postproc.errors import InputError
from tasks.readers.drivers import read_driver
from tests.shared_data import shared

ROMI, RMM, OMI = "romi.cpcolr.1x.txt", "rmm.74toRealtime.txt", "omi.era5.1x.webpage.4023.txt"
NAO = "norm.daily.nao.cdas.z500.19500101_current.csv"
PNA = "norm.daily.pna.cdas.z500.19500101_current.csv"
AAO = "norm.daily.aao.cdas.z700.19790101_current.csv"
AO = "nnr1.19790101_20011230.ao.daily.csv"


def content(file):
    return shared(f"drivers/{file}").read_bytes()


def head(file, lines=40):
    return b"".join(content(file).splitlines(keepends=True)[:lines])


@cache
def driver(name, file):
    return read_driver(name, content(file), "download")


@pytest.mark.parametrize(
    ("name", "file", "index", "cadence", "first", "last"),
    [
        ("mjo", ROMI, "romi", "daily", "1991-01-01", "2026-08-01"),
        ("mjo", RMM, "rmm", "daily", "1974-06-01", "2023-10-29"),
        ("mjo", OMI, "omi", "daily", "1940-01-02", "2023-08-31"),
        ("mjo", "PCs.txt", "omi", "daily", "1979-01-01", "2018-08-28"),
        ("nao", NAO, "cpc-daily", "daily", "1950-01-01", "2025-03-28"),
        ("aao", AAO, "cpc-daily", "daily", "1979-01-01", "2025-06-11"),
        ("ao", AO, "table", "daily", "1948-01-01", "2020-05-30"),
        ("ao", "ao.data", "monthly", "monthly", "1950-01-01", "2024-09-01"),
        ("enso", "wksst9120.for", "nino34-weekly", "weekly", "1981-09-02", "2026-08-12"),
        ("enso", "oni.ascii.txt", "oni", "seasonal", "1950-01-01", "2025-07-01"),
        ("enso", "RONI.ascii.txt", "roni", "seasonal", "1950-01-01", "2026-06-01"),
        ("qbo", "qbo.dat", "qbo-singapore-50hpa", "monthly", "1953-01-01", "2024-12-01"),
        ("qbo", "qbo.data", "qbo-30hpa", "monthly", "1948-01-01", "2024-09-01"),
        ("qbo", "qbo.u50.index", "qbo-50hpa", "monthly", "1979-01-01", "2021-05-01"),
        ("sst", "tna.data", "tna", "monthly", "1948-01-01", "2024-08-01"),
        ("spv", "../record/spv.csv", "table", "daily", "1981-01-05", "2012-12-31"),
    ],
)
def test_each_file_is_recognised_and_read_to_its_end(name, file, index, cadence, first, last):
    values = driver(name, file)
    assert values.attrs == {"index": index, "cadence": cadence, "causal": int(index != "omi")}
    assert list(values.day.values[[0, -1]]) == [np.datetime64(first), np.datetime64(last)]
    assert np.isfinite(values).all()


@pytest.mark.parametrize(
    ("name", "file", "first", "last", "mean"),
    [
        ("nao", NAO, "2009-12", "2010-02", -0.91),
        ("aao", AAO, "2019-11", "2019-12", -1.54),
        ("ao", AO, "2010-02", "2010-02", -4.11),
        ("ao", "ao.data", "2010-02", "2010-02", -4.27),
        ("sst", "tna.data", "2024-02", "2024-02", 1.61),
        ("enso", "wksst9120.for", "2015-11-18", "2015-11-18", 3.0),
        ("enso", "wksst9120.for", "1981-09-02", "1981-09-02", -0.2),
        ("enso", "oni.ascii.txt", "2015-12", "2015-12", 2.64),
        ("enso", "RONI.ascii.txt", "1950-02", "1950-02", -1.08),
        ("qbo", "qbo.dat", "1953-02", "1953-02", 6.0),
        ("qbo", "qbo.dat", "1968-11", "1968-11", -14.4),
        ("qbo", "qbo.data", "2024-03", "2024-03", -28.56),
    ],
)
def test_known_events(name, file, first, last, mean):
    assert driver(name, file).sel(day=slice(first, last)).mean() == pytest.approx(mean, abs=0.005)


@pytest.mark.parametrize("file", [RMM, OMI, "PCs.txt"])
def test_the_mjo_is_in_phase_7_in_march_2015(file):
    x, y = driver("mjo", file).sel(day="2015-03-16").values
    assert 90 < np.degrees(np.arctan2(y, x)) < 135


@pytest.mark.parametrize(
    ("file", "day", "size"), [(ROMI, "1997-03-26", 4.05), (RMM, "2015-03-16", 4.69)]
)
def test_record_amplitudes(file, day, size):
    amplitude = np.hypot(*driver("mjo", file).T)
    assert amplitude.idxmax() == np.datetime64(day)
    assert amplitude.max() == pytest.approx(size, abs=0.005)


def test_romi_runs_29_degrees_ahead_of_rmm():
    romi, rmm = (driver("mjo", file).to_pandas() @ np.array([1, 1j]) for file in (ROMI, RMM))
    assert np.angle((romi * np.conj(rmm)).sum(), deg=True) == pytest.approx(29, abs=3)


def test_missing_days_are_dropped():
    assert not driver("mjo", RMM).sel(day=slice("1978-03-17", "1978-12-31")).size
    assert driver("nao", NAO).sel(day=slice("2006-10-25", "2006-10-27")).size == 2
    glued = b"2006 10 25 -1.250\n2006 10 26-99.000\n2006 10 27  0.500\n"
    assert list(read_driver("nao", glued, "ascii")) == [-1.25, 0.5]


def test_the_two_winds_at_50_hpa_agree():
    station, reanalysis = (driver("qbo", file).to_series() for file in ("qbo.dat", "qbo.u50.index"))
    assert station.corr(reanalysis) == pytest.approx(0.93, abs=0.005)


def test_only_the_first_of_the_live_qbo_tables_is_read():
    original = content("qbo.u50.index")
    anomalies = original.replace(b"ORIGINAL", b"ANOMALY").replace(b"7.38", b"1.11")
    assert read_driver("qbo", original + anomalies, "live").identical(
        driver("qbo", "qbo.u50.index")
    )


@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
@pytest.mark.parametrize(("name", "file"), [("qbo", "qbo.u50.index"), ("sst", "tna.data")])
def test_year_rows_with_other_line_endings(name, file, ending):
    saved = ending.join([*content(file).splitlines(), b""])
    assert read_driver(name, saved, file).identical(driver(name, file))


def test_omi_in_the_layout_of_romi_is_still_not_causal():
    plane = driver("mjo", OMI).sel(day=slice("1991", "1994")).to_pandas()
    rows = [f"{d:%Y %m %d} 0 {-y} {x} {np.hypot(x, y)}\n" for d, x, y in plane.itertuples()]
    assert read_driver("mjo", "".join(rows).encode(), "omi.1x.txt").attrs["causal"] == 0


@pytest.mark.parametrize(
    ("name", "file", "cause"),
    [
        ("spv", "ssw_events_era5.txt", "no known index"),
        ("nao", ROMI, "index of mjo, not of nao"),
        ("nao", "PCs.txt", "index of mjo, not of nao"),
        ("nao", PNA, "index of pna, not of nao"),
        ("ao", AAO, "index of aao, not of ao"),
        ("mjo", AO, "needs two"),
        ("qbo", "tna.data", "index of sst, not of qbo"),
        ("sst", "oni.ascii.txt", "index of enso, not of sst"),
    ],
)
def test_a_file_of_another_index_is_refused(name, file, cause):
    with pytest.raises(InputError, match=f"^download: .*{cause}"):
        read_driver(name, head(file, 100), "download")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("mjo", ROMI),
        ("mjo", RMM),
        ("enso", "wksst9120.for"),
        ("enso", "oni.ascii.txt"),
        ("qbo", "qbo.dat"),
        ("qbo", "qbo.u50.index"),
        ("sst", "tna.data"),
        ("nao", NAO),
    ],
)
def test_a_file_cut_in_its_last_row_is_refused_or_right(name, file):
    whole, refused = head(file, 14), 0
    for length in range(len(head(file, 13)) + 1, len(whole), 1 if len(whole) < 700 else 7):
        try:
            values = read_driver(name, whole[:length], "download")
        except InputError:
            refused += 1
        else:
            expected = driver(name, file).sel(day=values.day)
            np.testing.assert_allclose(values, expected, atol=1e-12)
    assert refused

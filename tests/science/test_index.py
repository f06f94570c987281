import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from flows.service import Service
from postproc.calendar import calendar_day, is_sample_day, season, winter_year
from postproc.names import REGIMES
from postproc.regimes.activity import member_activity, observed_outcomes, week_activity
from postproc.regimes.fitting import fit_definition
from postproc.regimes.index import AREA, project
from postproc.regimes.lowpass import lanczos_weights, lowpass
from postproc.regimes.patterns import name_clusters, pattern_correlation, templates
from tasks.archive.loading import load_analysis, load_heights
from tasks.readers.patterns import read_patterns
from tests.shared_data import shared

END = np.datetime64("2012-12-31")


def test_lanczos_weights_and_gains():
    expected = [0.198062, 0.182252, 0.140229, 0.085782, 0.035057, 0]
    expected += [-0.015581, -0.015756, -0.008764, -0.002250, 0]
    assert lanczos_weights()[10:] == pytest.approx(expected, abs=1e-6)
    gains = [lowpass(np.cos(2 * np.pi * np.arange(-10, 11) / n))[10] for n in (5, 10, 20)]
    assert gains == pytest.approx([-0.0047, 0.4958, 0.9407], abs=1e-4)


def test_a_missing_day_spoils_its_whole_window_and_no_more():
    values = np.ones(80)
    values[40] = np.nan
    assert np.flatnonzero(np.isfinite(lowpass(values))).tolist() == [*range(10, 30), *range(51, 70)]


def test_projection_is_area_weighted():
    coords = {"latitude": [30, 60], "longitude": [0]}
    anomaly, pattern = (xr.DataArray(v, coords) for v in ([[-50], [100]], [[-0.2], [0.5]]))
    assert project(anomaly / 50, pattern).item() == pytest.approx(0.492820, abs=1e-6)


def test_a_date_has_the_same_calendar_day_in_every_year():
    days = np.array(["1900-03-01", "2000-02-29", "2000-03-01", "2001-12-31"], "datetime64[D]")
    assert calendar_day(days).tolist() == [60, 59, 60, 365]
    assert winter_year(np.array(["2009-06-30", "2009-07-01"], "datetime64[D]")).tolist() == [
        2009,
        2010,
    ]


def test_a_tie_for_dominant_goes_to_the_longer_run():
    index = np.array([[1.2, 1.4, 1.1, 0.9, 0.8, 1.0, 1.3], [1.1, 1.1, 1.1, 1.1, 0.2, 0.1, 0]]).T
    activity = week_activity(index)
    assert activity["mean_active"].tolist() == [1, 0]
    assert activity["share_active"] == pytest.approx([4 / 7, 4 / 7])
    assert activity["dominant"].tolist() == [0, 1]


def test_week_3_is_leads_15_to_21_and_members_are_counted_one_by_one():
    index = np.zeros((1, 2, 29, 7))
    index[0, 0, [14, 15, 21, 22], 6] = 1.5
    assert member_activity(index)["share_active"][0, :, 6] == pytest.approx(
        [1 / 14, 2 / 14, 1 / 14]
    )


@given(arrays(float, (7, 7), elements=st.floats(-3, 3)), st.integers(0, 48))
def test_activity_is_coherent_and_a_gap_is_unknown(index, gap):
    activity = week_activity(index)
    assert activity["dominant"].sum() == 1
    assert activity["share_active"] @ activity["dominant"] == activity["share_active"].max()
    assert (activity["share_active"] >= activity["mean_active"] / 7).all()
    index.flat[gap] = np.nan
    assert all(np.isnan(values).all() for values in week_activity(index).values())


def test_clusters_are_named_by_their_centres_of_action():
    rng = np.random.default_rng(0)
    noisy = templates() + rng.normal(0, 0.1, templates().shape)
    named, correlation = name_clusters(rng.permutation(noisy))
    assert np.array_equal(named, noisy)
    assert correlation == pytest.approx(np.diag(pattern_correlation(templates(), noisy)))


@pytest.fixture(scope="module")
def record(real_record_folder):
    service = Service.open(real_record_folder / "regimecast.toml")
    patterns = read_patterns(shared("record/patterns.nc")).values
    definition = fit_definition(load_heights(service.store, END), patterns=patterns)
    return service, load_analysis(service.store, definition)


def test_the_index_agrees_with_the_published_life_cycles(record):
    labels = pd.read_csv(shared("record/regime-labels.csv"), index_col=0, parse_dates=True)
    index = record[1].index.to_pandas().dropna()
    labels = labels.iloc[:, 0].set_axis(labels.index.normalize()).reindex(index.index)
    in_cycle = labels.isin(REGIMES)
    assert in_cycle.sum() > 8000
    assert (index.idxmax(axis=1) == labels)[in_cycle].mean() >= 0.78


def test_the_reference_figures_of_the_record(record):
    inputs = record[1]
    day = inputs.index.sel(day="2010-01-04").values
    assert day == pytest.approx([-0.05, -3.14, 0.36, 1.82, -1.51, -0.29, 3.23], abs=0.05)
    winter = inputs.days[season(inputs.days) == 0]
    outcomes = observed_outcomes(inputs.index, winter).sel(week=3)
    rates = outcomes["mean_active"].mean("start").values
    assert rates == pytest.approx([0.20, 0.18, 0.16, 0.15, 0.11, 0.11, 0.16], abs=0.03)
    shares = outcomes["share_active"].isel(start=is_sample_day(winter))
    assert shares.var("start").mean().item() == pytest.approx(0.099, abs=0.003)


def test_reducing_first_gives_the_distances_of_the_whole_fields(record):
    service, inputs = record
    definition, position = inputs.definition, calendar_day(inputs.days[:50])
    fields = load_heights(service.store, inputs.days[49]).values - definition.baseline[position]
    gaps = (fields / definition.norm[position, None, None])[:, None] - definition.patterns
    assert inputs.distances[:50] == pytest.approx(
        np.sqrt(gaps.reshape(50, 7, -1) ** 2 @ AREA), 1e-4
    )

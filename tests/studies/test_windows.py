import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

from postproc.calendar import is_sample_day
from postproc.names import REGIMES
from postproc.studies.onsets import by_centre, find_onsets, onset_composites, onset_positions
from postproc.studies.window_tests import LEVEL, TESTED
from postproc.studies.windows import find_windows, supported_types, window_type
from tests.studies.synthetic import binomial_bound

WINTERS, DAYS = 24, 151
STARTS = np.concatenate(
    [np.datetime64(f"{1990 + n}-11-01") + np.arange(DAYS) for n in range(WINTERS)]
)


def persistent(rng, memory, *shape):
    kept = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=(len(STARTS), *shape)), 0)


def world(seed):
    """Driver states, and outcomes that last as regimes do and have good and bad winters."""
    rng = np.random.default_rng(seed)
    winters = np.repeat(rng.normal(size=(WINTERS, 1, 7)), DAYS, axis=0)
    happened = (0.95 * persistent(rng, 10, 1, 7) + 0.3 * winters > 1).astype(float)
    phase = 1 + np.cumsum(rng.uniform(0, 0.35, len(STARTS))).astype(int) % 8
    states = {
        "mjo": np.where(persistent(rng, 10) < -0.3, 0, phase),
        "spv": np.searchsorted([-0.43, 0.43], persistent(rng, 30)),
    }
    coords = {"start": STARTS.astype("datetime64[ns]"), "week": [3], "regime": list(REGIMES)}
    return rng, states, xr.DataArray(happened, coords)


@pytest.mark.parametrize(
    ("anomalies", "expected"),
    [
        ((0.1, 0.1, -0.02), "1"),
        ((0.1, 0.1, 0.08), "2"),
        ((-0.05, 0.1, 0.12), "3"),
        ((0.1, -0.1, -0.1), "climatological"),
        ((0.1, np.nan, np.nan), "climatological"),
        ((-0.1, 0.1, -0.1), "none"),
    ],
)
def test_types_go_by_sign(anomalies, expected):
    assert window_type(*map(np.array, anomalies)) == expected


def test_a_state_gets_the_scores_of_its_own_starts():
    _, _, happened = world(0)
    happened = happened[:10].copy(data=np.tile([1, 0, 1, 0, 0], 2)[:, None, None] * np.ones(7))
    forecast = (happened[:5] * 0).copy(
        data=np.array([0.9, 0.6, 0.4, 0.1, 0.3])[:, None, None] * np.ones(7)
    )
    table = find_windows({"spv": np.repeat([0, 1], 5)}, happened, forecast)
    weak = table[table["state"] == "weak"].iloc[0]
    scores = weak[["base_rate", "forecast_rate", "hit_rate", "false_alarm_rate", "pss"]]
    assert list(scores) == pytest.approx([0.4, 0.46, 0.65, 0.333333, 0.316667], abs=1e-6)
    assert table.groupby("state")["forecast_cases"].max().to_dict() == {
        "weak": 5,
        "neutral": 0,
        "strong": 0,
    }
    assert table["p_value"].isna().all(), "one winter is no evidence"


def test_a_planted_type_3_window_is_found():
    rng, states, happened = world(1)
    planted = states["mjo"] == 4
    happened.values[planted & (persistent(rng, 10) > 0.5), 0, -1] = 0
    forecast = happened.copy(data=0.3 / (1 + np.exp(-persistent(rng, 5, 1, 7))))
    forecast.values[planted, 0, -1] += 0.4 * happened.values[planted, 0, -1]
    # However the base rate fell by chance, it is to be no higher than after an inactive MJO.
    happened.values[(states["mjo"] == 0) & (persistent(rng, 10) > 1), 0, -1] = 1
    table = find_windows(states, happened, forecast).set_index(["driver", "state", "regime"])
    window = table.loc["mjo", "4", "GL"]
    assert (window["type"], window["significant"]) == ("3", True)
    assert window["pss_low"] < 0.4 + 0.05 and window["pss_high"] > 0.4 - 0.05
    assert table["pss_q"].idxmin() == ("mjo", "4", "GL")


@pytest.mark.parametrize(
    ("kind", "p_values", "listed"),
    [
        ("2", (0.01, 0.01, 0.02), [["2", 0.01]]),
        ("2", (0.01, 0.01, 0.5), [["climatological", 0.01]]),
        ("1", (0.01, 0.5, 0.01), [["climatological", 0.01]]),
        ("3", (0.5, 0.01, 0.02), [["3", 0.02]]),
        ("3", (0.01, np.nan, np.nan), [["climatological", 0.01]]),
        ("none", (0.5, 0.01, 0.01), []),
    ],
)
def test_a_bulletin_claims_only_the_gain_that_passed_its_test(kind, p_values, listed):
    tests = {f"{n}_{k}": [p] for n, p in zip(TESTED, p_values, strict=True) for k in "pq"}
    table = supported_types(pd.DataFrame(tests).assign(type=kind), 0.05)
    assert table[["type", "q_value"]].to_numpy().tolist() == listed


def test_shuffled_winters_give_no_more_windows_than_stated():
    rng, states, happened = world(2)
    rows = is_sample_day(STARTS)
    forecast = (0.1 * happened + 0.3 / (1 + np.exp(-persistent(rng, 5, 1, 7))))[rows]

    def shuffled(**options):
        order = rng.permutation(WINTERS)
        moved = {n: s.reshape(WINTERS, DAYS)[order].ravel()[rows] for n, s in states.items()}
        return find_windows(moved, happened[rows], forecast, **options)

    tables = [shuffled() for _ in range(100)]
    assert sum(table["significant"].any() for table in tables) <= binomial_bound(100, LEVEL)
    for score in TESTED:
        rate = (pd.concat(tables)[f"{score}_p"].dropna() <= LEVEL).mean()
        assert LEVEL / 4 < rate <= binomial_bound(100, LEVEL) / 100


def test_the_papers_bootstrap_is_too_ready_on_daily_starts():
    _, states, happened = world(3)
    table = find_windows(states, happened, happened * 0 + 0.2, paper_test=True)
    tested = table.dropna(subset="base_rate_p")
    assert tested["base_rate_paper"].sum() > binomial_bound(len(tested), LEVEL)


def test_onsets_are_turns_from_0_to_1():
    assert onset_positions(np.array([0, 0, 1, 1, 0, 1])).tolist() == [2, 5]
    assert onset_positions(np.array([0, np.nan, 1])).tolist() == []


def test_a_perfect_forecast_has_the_observed_composite_and_a_late_one_lags():
    days = np.arange("2000-01-01", "2008-01-01", dtype="datetime64[D]").astype("datetime64[ns]")
    pulses = 2.0 * (np.arange(len(days)) % 80 >= 70)
    index = xr.DataArray(pulses[:, None], {"day": days, "regime": ["GL"]})
    onsets = find_onsets(index)
    assert ((onsets["GL"] - np.datetime64("2000-01-01")).astype(int) % 80 == 70).all()

    def composites(late):
        weeks = [
            [pulses[s + 7 * w - 6 - late :][:7].mean() / 2 for w in (2, 3, 4)] for s in range(2800)
        ]
        coords = {"start": days[:2800], "week": [2, 3, 4], "regime": ["GL"]}
        table = onset_composites(
            onsets, by_centre(xr.DataArray(np.array(weeks)[..., None], coords)), index
        )
        return table[table["regime"] == "GL"].set_index(["composite", "day"])

    perfect, late = composites(0), composites(5).loc["fixed-lead"]
    np.testing.assert_allclose(perfect["forecast"], perfect["observed"])
    assert perfect.loc["single-run", "forecast"].to_dict() == pytest.approx(
        {-7: 0, 0: 4 / 7, 7: 6 / 7}
    )
    assert late["forecast"].idxmax() - late["observed"].idxmax() == 5

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from postproc.regimes.index import AREA
from postproc.regimes.patterns import templates
from postproc.studies import interannual
from postproc.studies.winter_regimes import NAMES, WinterRegimes

REGIMES = WinterRegimes(np.full(templates().shape[1:], 5500.0), 100 * templates()[:6], np.ones(6))


def test_detection_and_bayes_factors_give_the_worked_values():
    winters = np.arange(1981, 2017)
    peaks, events = np.isin(winters, [1982, 1997, 2002, 2009]), np.isin(winters, [1982, 1997, 2015])
    assert interannual.detection(peaks, events) == pytest.approx((2 / 3, 1 / 2))
    assert interannual.bayes_factor(0.44**2, 36, 1) == pytest.approx(8.0157, abs=1e-4)
    assert interannual.bayes_factor(0.3**2, 36, 1) == pytest.approx(0.9101, abs=1e-4)


def test_a_regression_agrees_with_scipy_on_the_shared_winters():
    x, y = np.random.default_rng(0).normal(size=(2, 36))
    found = interannual.regress(pd.Series(y), pd.DataFrame({"x": x})[6:]).iloc[0]
    peer = stats.linregress(x[6:], y[6:])
    assert [found["slope"], found["p_value"]] == pytest.approx([peer.slope, peer.pvalue])
    assert found["slope_high"] == pytest.approx(peer.slope + stats.t.isf(0.05, 28) * peer.stderr)


def test_a_winters_enso_is_its_december_to_february():
    days = pd.date_range("1997-01-01", "1998-12-01", freq="MS")
    enso = interannual.winter_enso(xr.DataArray(np.arange(24.0), {"day": days}))
    assert enso.to_dict() == {1998: 12}


def test_reduced_fields_keep_their_distances():
    fields = REGIMES.mean + np.random.default_rng(1).normal(0, 80, (5, *REGIMES.mean.shape))
    squares = (fields[:, None] - REGIMES.mean - REGIMES.centroids).reshape(5, 6, -1) ** 2
    np.testing.assert_allclose(REGIMES.distances(REGIMES.reduce(fields)), np.sqrt(squares @ AREA))


def test_ten_members_detect_a_planted_el_nino_response():
    rng = np.random.default_rng(2)
    starts = np.array([f"{year}-12-01" for year in range(1981, 2017)], dtype="datetime64[D]")
    classes = interannual.paper_classes()
    spells = rng.integers(6, size=(36, 15, 8))
    spells[(classes == "El Nino").to_numpy(), :, :3] = NAMES.index("SB-")
    balanced = WinterRegimes(
        REGIMES.mean, REGIMES.centroids - REGIMES.centroids.mean(axis=0), np.ones(6)
    )
    centres = balanced.reduce(balanced.mean + balanced.centroids)
    reduced = centres[spells.repeat(4, axis=2)] + rng.normal(0, 2, (36, 15, 32, 7))
    reduced[..., :-1] += 500  # A model bias, which its own winter mean removes.
    ensemble = interannual.WinterEnsemble.fit(balanced, reduced, starts)
    table = interannual.subset_detection(ensemble.subsets(), classes)
    found = table.query("enso_class == 'El Nino' and extreme == 'peak' and percentile == 90")
    found = found.set_index("regime")
    assert found.loc["SB-", "detection"] == 1
    assert found.loc["SB-", "false_alarm_ratio"] <= 1 / 4, "three events among at most four peaks"
    assert found["detection"].drop("SB-").max() < 0.5

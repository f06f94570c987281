import numpy as np
import pandas as pd
import pytest

from postproc.evaluation.ranking import differences_from_best
from postproc.verification.bootstrap import skill_with_interval

YEARS = np.repeat(np.arange(20), 10)


def test_a_steady_gain_is_seen_though_the_intervals_overlap():
    rng = np.random.default_rng(0)
    shared = 0.9 + rng.normal(0, 0.2, 20)[YEARS]
    errors = pd.DataFrame(
        {"climatology": 1.0, "worse": shared + rng.normal(0.01, 0.01, 200), "better": shared}
    )
    table = differences_from_best(errors, YEARS).set_index("method")
    assert list(table.index) == ["better", "worse", "climatology"]
    assert set(table["best"]) == {"better"}
    worse, better = (
        skill_with_interval(errors[name], errors["climatology"], YEARS)
        for name in ("worse", "better")
    )
    assert worse[2] > better[1]
    assert table.loc["worse", "from_best"] == pytest.approx(worse[0] - better[0])
    assert -0.013 < table.loc["worse", "from_best_low"] < table.loc["worse", "from_best_high"] < 0


def test_a_method_is_not_best_for_covering_only_the_easy_years():
    easy = YEARS >= 10
    errors = pd.DataFrame(
        {"climatology": 1.0, "late": np.where(easy, 0.6, np.nan), "all": np.where(easy, 0.5, 1)}
    )
    table = differences_from_best(errors, YEARS).set_index("method")
    assert table["from_best"].to_dict() == pytest.approx(
        {"all": 0, "late": -0.1, "climatology": -0.25}
    )

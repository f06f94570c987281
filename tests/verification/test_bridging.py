"""A day that ARCO lacks is bridged for verification, and for nothing else."""

from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pytest

from postproc.cases.bridging import with_short_gaps_bridged
from postproc.cases.inputs import Inputs
from tasks.archive.decoding import take
from tasks.base.store.formats import decode_arrays, encode_arrays
from tasks.bulletin.published import read_index, read_verification
from tasks.verification.verify import verify
from tests.site.example import issue

START, YEAR = date(2010, 1, 4), "archive/height/2010.npz"
_ = np.nan


def record(values):
    days = np.datetime64("2010-01-01") + np.arange(len(values))
    return Inputs(None, days, np.array(values, float)[:, None], np.zeros(len(values), bool))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, _, 3, _, _, 6], [1, 2, 3, 4, 5, 6]),
        ([1, _, _, _, 5], [1, _, _, _, 5]),
        ([_, 2, 3, _], [_, 2, 3, _]),
    ],
)
def test_only_short_gaps_between_known_days_are_bridged(values, expected):
    bridged = with_short_gaps_bridged(record(values))
    np.testing.assert_array_equal(bridged.analysis[:, 0], expected)
    np.testing.assert_array_equal(bridged.preliminary, np.isnan(values) & ~np.isnan(expected))


def test_outcomes_are_preliminary_until_the_day_comes(real_record, tmp_path):
    issue(real_record, [START])
    store, settings = real_record.store, real_record.settings
    analysis = settings.analysis.model_copy(update={"source": "open"})
    verify_until = partial(verify, settings.model_copy(update={"analysis": analysis}), store)
    whole = store.read(YEAR)
    year = decode_arrays(whole, YEAR)
    store.write(YEAR, encode_arrays(take(year, year["day"] != np.datetime64("2010-01-30"))))

    def observed():
        return pd.read_csv(tmp_path / "store/public/v1/observed.csv", index_col="day")

    # The day after the gap is not known yet, so nothing may rest on it.
    verify_until(date(2010, 1, 30))
    assert observed().index[-1] == "2010-01-19"

    verify_until(date(2010, 6, 1))
    (listing,), bridged = read_index(store).bulletins, observed()
    assert (listing.verified_weeks, listing.final_weeks) == ([2, 3, 4], [2])
    marked = bridged.index[bridged["preliminary"]]
    assert (marked[0], marked[-1], len(marked)) == ("2010-01-20", "2010-02-09", 21)

    store.write(YEAR, whole)
    assert verify_until(date(2010, 6, 1)).starts == [START]
    assert not read_verification(store, START).preliminary and not observed()["preliminary"].any()
    assert 0 < (observed().loc[:, "AT":"GL"] - bridged.loc[:, "AT":"GL"]).abs().max().max() < 0.1

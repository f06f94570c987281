"""An event's condition: what it counts, and what is refused."""

from datetime import date
from itertools import groupby

import numpy as np
import pytest
import xarray as xr

from postproc.errors import InputError
from regimecast.conditions import Condition
from regimecast.names import REGIMES
from regimecast.views import event
from tasks.base.settings.loading import load_settings

MONDAY, EVERY_DAY, WORKING_DAYS = date(2010, 1, 4), range(1, 8), range(1, 6)
NAN = np.nan


def labelled(index):
    labels = {"member": range(len(index)), "lead": range(index.shape[1]), "regime": list(REGIMES)}
    return xr.DataArray(index, labels)


@pytest.mark.parametrize(
    ("week_1", "weekdays", "expected"),
    [
        pytest.param([5, 5, 5, 5, -1, -1, -1], EVERY_DAY, 1, id="at-the-end"),
        pytest.param([-1, -1, 5, 5, 5, -1, -1], EVERY_DAY, 0, id="days-outside-do-not-count"),
        pytest.param([5, -1, 0, -1, -1, 5, 5], EVERY_DAY, 0, id="on-the-threshold"),
        pytest.param([-1, -1, -1, 5, NAN, 5, 5], EVERY_DAY, NAN, id="a-gap-is-unknown"),
        pytest.param([-1, -1, -1, 5, NAN, NAN, 5], WORKING_DAYS, 1, id="a-weekend-is-no-gap"),
        pytest.param([5, 5, -1, -1, -1, NAN, -1], WORKING_DAYS, 0, id="a-weekend-ends-a-run"),
    ],
)
def test_three_frosty_days(week_1, weekdays, expected):
    frost, series = Condition({"T": 0}, {}, 3), {"T": np.array([[-1, *week_1, -1]], float)}
    index = labelled(np.full((1, 9, 7), NAN))
    happened = event(frost, index, series, MONDAY, range(1, 8), weekdays)
    np.testing.assert_equal(happened, [expected])


def test_a_joint_event_is_what_a_plain_count_gives():
    rng = np.random.default_rng(1)
    index, wind = rng.normal(size=(300, 20, 7)), rng.normal(size=(300, 20))
    condition = Condition({"Wind": 1}, {"Wind": -1, "GL": -0.5}, 3)
    holds = ((abs(wind) < 1) & (index[..., 6] > -0.5))[:, 8:15]
    expected = [any(on and len(list(run)) >= 3 for on, run in groupby(days)) for days in holds]
    happened = event(condition, labelled(index), {"Wind": wind}, MONDAY, range(8, 15), EVERY_DAY)
    assert happened.tolist() == expected and 0.2 < np.mean(expected) < 0.8


def described(lowest, highest, bounds=(None, None), weekdays=EVERY_DAY):
    record = {"lowest": lowest, "highest": highest, "bounds": bounds, "weekdays": weekdays}
    return [{"name": "X", "record": record}]


@pytest.mark.parametrize(
    ("series", "below", "days", "cause"),
    [
        (described(-12, 25), 276, 1, "276 seems to be in another unit than X"),
        (described(261, 298), 3, 1, "another unit"),
        (described(0.1, 40), 2500, 1, "another unit"),
        (described(130, 40_000), 2.5, 1, "another unit"),
        (described(0, 80, (0, None)), 0, 1, "X is never below 0"),
        (described(0, 100, (0, 100)), 101, 1, "X is always below 101"),
        (described(0, 9, weekdays=WORKING_DAYS), 3, 6, "at most 5 days running, not 6"),
        ([{"name": "X", "record": None}], 3, 1, "X has no daily paths"),
    ],
)
def test_a_threshold_that_the_record_makes_senseless_is_refused(series, below, days, cause):
    with pytest.raises(ValueError, match=cause):
        Condition({"X": below}, {}, days).weekdays_in(series)


@pytest.mark.parametrize(
    ("series", "below"),
    [(described(-12, 25), -20), (described(0, 80, (0, None)), 0.01), (described(5, 100), 300)],
)
def test_a_threshold_that_is_only_rare_is_taken(series, below):
    assert Condition({"X": below}, {}, 30).weekdays_in(series) == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("below = { wind = 2 }", "'Lull': no series or regime is called 'wind'; write Wind"),
        ("above = { Blocked = 1 }", "one of Wind, AT, ZO"),
        ("below = { Wind = nan }", "finite number, not nan"),
        ("below = { Wind = true }", "events.0.below.Wind: Input should be a valid number"),
        ("below = { Wind = -1 }", "Wind is never below -1, since its bounds are 0 and inf"),
        ("above = { GL = 50 }", "the index of GL never reaches 50"),
        ("below = { Wind = 2 }\nabove = { Wind = 2 }", "cannot be both above 2 and below 2"),
        ("days = 2", "give a series or a regime"),
        ("below = { Wind = 2 }\ndays = 0", "from 1 up, not 0"),
        ("below = { Wind = 2 }\ndays = 31", "days = 31 cannot fit in the longest period, of 30"),
        ("below = { Wind = 2 }\n[[events]]\nname = 'Lull'", "two .* have the name 'Lull'"),
    ],
)
def test_settings_that_make_no_sense_are_refused(tmp_path, table, cause):
    impacts = "[[impacts]]\nname = 'Wind'\nfile = 'wind.csv'\nbounds = [0, inf]"
    (tmp_path / "r.toml").write_text(f"{impacts}\n[[events]]\nname = 'Lull'\n{table}")
    with pytest.raises(InputError, match=cause):
        load_settings(tmp_path / "r.toml")

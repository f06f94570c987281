"""No run of a series is used before it was due."""

import pytest
import xarray as xr

from tests.impact_runs import known, starts, write_run


@pytest.mark.parametrize(
    ("setting", "newest"),
    [
        ("", "01-04"),
        ("delay_hours = 54", "01-04"),
        ("delay_hours = 55", "01-03"),
        ("delay_hours = 30", "01-05"),
    ],
)
def test_the_newest_run_is_the_last_that_is_due_54_hours_after_the_start(tmp_path, setting, newest):
    for day in range(2, 8):
        write_run(tmp_path, f"2010-01-0{day}")
    assert starts(known(tmp_path, "2010-01-04", setting))[-1] == newest


def test_later_runs_change_nothing_not_even_those_of_the_same_day(tmp_path):
    for start in ("2010-01-04 00:00", "2010-01-04 12:00", "2010-01-05 00:00"):
        write_run(tmp_path, start)
    before = known(tmp_path, "2010-01-04", "delay_hours = 24")
    assert before.values.notnull().any("lead").sum("member").values.tolist() == [6, 3]
    write_run(tmp_path, "2010-01-05 12:00", add=500)
    write_run(tmp_path, "2010-01-06", unit="K", add=273, edit=lambda run: run.assign(more=283.0))
    after = known(tmp_path, "2010-01-04", "delay_hours = 24")
    xr.testing.assert_identical(after.values, before.values)
    assert after.note == before.note

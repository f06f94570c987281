"""What a bulletin, a hindcast and `inspect` make of spoiled analyses and drivers."""

from datetime import date

import numpy as np
import pandas as pd

from tasks.archive.analyses import archived_years
from tasks.archive.fresh import as_known_at_issue
from tasks.archive.inspection import driver_table, field_table
from tasks.archive.loading import load_analysis, load_heights
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tests.cycle.published import drafted
from tests.cycle.records import after, altered_heights
from tests.shared_data import shared
from tests.worlds import deploy, real_settings

START = date(2010, 1, 4)


def test_spoiled_new_inputs_are_left_out_and_named_but_not_erased(real_record, tmp_path, caplog):
    def raised(z):
        return z + 981 * (after("2009-12-09", z) & ~after("2010-01-09", z))

    wind = pd.read_csv(shared("record/spv.csv"), index_col=0, parse_dates=True, comment="#")
    wind.loc["2009-12-30":"2010-01-20"] += 12
    wind.to_csv(tmp_path / "spv.csv")
    heights = altered_heights(tmp_path / "z.nc", raised)
    service = deploy(tmp_path, real_settings(z500=heights, spv="spv.csv"))

    bulletin = drafted(service, START)
    # The faults go on, but the bulletin knows only the days up to 31 December.
    assert bulletin.degraded[0].startswith(
        "The analysis is left out on 22 days, 2009-12-10 to 2009-12-31: its mean height jumped"
    )
    assert "(spv) is left out on 2 days, 2009-12-30 to 2009-12-31" in bulletin.degraded[-1]
    assert bulletin.state.day == date(2009, 12, 9)
    assert bulletin.drivers["spv"].day == date(2009, 12, 29)
    later = drafted(service, date(2010, 3, 22))
    assert later.degraded == [] and "2009-12-19 to 2010-01-09" in " ".join(later.notes)

    store = service.store
    assert len(next(archived_years(store, "height", 2009))["day"]) == 365
    fitted = load_heights(store, np.datetime64("2010-06-30"))
    assert int(fitted.isnull().any(["latitude", "longitude"]).sum()) == 31

    caplog.clear()
    assert len(field_table(service.settings, heights, "height", False)) == 11684
    assert len(driver_table("spv", tmp_path / "spv.csv")) == len(wind)
    assert "31 days, 2009-12-10 to 2010-01-09" in caplog.text
    assert "22 days, 2009-12-30 to 2010-01-20" in caplog.text


def test_fresh_days_are_screened_too(real_record):
    store = real_record.store
    inputs = load_analysis(store, load_definition(store, read_releases(store).current().definition))
    year = next(archived_years(store, "height", 2010))
    fresh = {"day": year["day"][:6], "values": year["values"][:6].copy()}
    fresh["values"][4] += 100
    (flag,) = as_known_at_issue(inputs, {"height": fresh}).screening.analysis
    assert flag.days.astype(str).tolist() == ["2010-01-05"]

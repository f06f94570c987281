"""`status` shows whether live runs drift as the reforecasts did."""

from datetime import date

import numpy as np
import pytest

from tasks.archive.catalogue import Delivery
from tasks.archive.gridded import write_gridded
from tasks.archive.intake import intake
from tests.open_sources.conftest import START


def admit(store, kind, first_day, heights, leads=None):
    days = np.datetime64(first_day) + np.arange(len(heights)) * (leads is None)
    fields = {"day": days, "values": heights[:, None, None] * np.ones((21, 40))}
    source = "open" if leads is None else "gefs"
    with intake(store) as arrivals:
        path = arrivals.scratch / "fields"
        write_gridded(path, "height", fields if leads is None else fields | {"lead": leads})
        arrivals.examine(path, Delivery(name=f"{kind} {first_day}", source=source, kind=kind))


def test_status_gives_the_mean_error_by_lead(small, time, offline_cli):
    _, store = small()
    leads = np.arange(1, 36)
    runs = [
        ("forecast", START, -0.4),
        ("reforecast", date(2019, 2, 6), 0.1),
        ("reforecast", date(2018, 1, 31), 0.3),
        ("reforecast", date(2019, 7, 3), 5.0),  # of another season
    ]
    for kind, start, drift in runs:
        analysed = 5500.0 + np.arange(36)
        admit(store, "analysis", start, analysed[: 23 if kind == "forecast" else None])
        admit(store, kind, start, analysed[1:] + drift * leads, leads)
    time.skip(days=28)
    lines = offline_cli("status").out.partition("GEFS less ERA5")[2].splitlines()[2:7]
    rows = [[float(cell) for cell in line.split()] for line in lines if line.strip()[:1].isdigit()]
    expected = [[lead, 1, -0.4 * lead, 2, 0.2 * lead] for lead in (1, 7, 14, 21)]
    assert np.array(rows) == pytest.approx(np.array(expected), abs=0.06)

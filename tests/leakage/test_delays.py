"""No delay is shorter than its provider's, and `known_at` is no earlier than any input."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from postproc.cases.basis import CaseBasis
from postproc.cases.table import build_cases
from postproc.errors import InputError
from tasks.archive.delays import known_at, source_delays
from tasks.base.settings.loading import load_settings
from tests.leakage.record import DAYS, day, noise, span
from tests.memory_world import series

OPEN, FILES = 'analysis.source = "open"\n', 'analysis = {source = "files", files = "z.nc"}\n'
GEFS, ECMWF, NONE = (f'[[ensemble]]\nsource = "{name}"\n' for name in ("gefs", "ecds", "none"))
EARLY = "schedule.delay_hours = 6\n"
MONDAY = date(1998, 1, 5)


@pytest.fixture
def settings(tmp_path):
    def load(text):
        (path := tmp_path / "regimecast.toml").write_text(text)
        return load_settings(path)

    return load


def driver(name, days):
    return f'[drivers]\n{name} = {{ file = "default", delay_days = {days} }}'


@pytest.mark.parametrize(
    ("text", "key", "least"),
    [
        (f"{ECMWF}delay_hours = 6", "ensemble.delay_hours", 52),
        (f"{GEFS}{ECMWF}delay_hours = 51", "ensemble.delay_hours", 52),
        (f"{EARLY}{ECMWF}", "schedule.delay_hours", 52),
        (f"{EARLY}ensemble.source = 'mars'", "schedule.delay_hours", 52),
        (f"{GEFS}delay_hours = 27", "ensemble.delay_hours", 28),
        (ECMWF + driver("mjo", 5), "drivers.mjo.delay_days", 6),
        (ECMWF + driver("nao", 0), "drivers.nao.delay_days", 1),
        (GEFS + driver("nao", 1), "drivers.nao.delay_days", 2),
        (ECMWF + driver("spv", 3), "drivers.spv.delay_days", 4),
        (ECMWF + driver("sst", 10), "drivers.sst.delay_days", 90),
    ],
)
def test_a_delay_shorter_than_the_providers_is_refused(settings, text, key, least):
    with pytest.raises(InputError, match=f"{key} = .* see the future.* {least} or more"):
        settings(text)


@pytest.mark.parametrize(
    ("text", "analysis", "offsets"),
    [
        (f"{ECMWF}delay_hours = 52", 4, {"ecmwf": 0}),
        (f"{EARLY}{ECMWF}delay_hours = 54", 6, {"ecmwf": -2}),
        (f"{EARLY}{GEFS}", 0, {"gefs": -1}),
        (f"{EARLY}{NONE}", 6, {}),
        (GEFS + driver("nao", 2), -1, {"gefs": 0}),
    ],
)
def test_an_early_issue_uses_older_inputs(settings, text, analysis, offsets):
    delays = source_delays(settings(text))
    assert (delays.analysis, delays.run_offsets) == (analysis, offsets)


@pytest.mark.parametrize(
    ("models", "newest"),
    [
        # Issued on the 7th, the 6th and the 5th.
        (ECMWF + GEFS, {"nao": "1998-01-04", "aao": "1998-01-04", "mjo": "1997-12-30"}),
        (GEFS, {"nao": "1998-01-03", "aao": "1998-01-03", "mjo": "1997-12-29"}),
        (EARLY + GEFS, {"nao": "1998-01-02", "aao": "1998-01-02", "mjo": "1997-12-28"}),
    ],
)
def test_training_uses_the_drivers_day_that_a_live_run_has(settings, models, newest):
    daily = series(DAYS, np.ones(len(DAYS)), "cpc-daily")
    drivers = {"nao": daily, "aao": daily, "mjo": series(DAYS, np.ones((len(DAYS), 2)), "romi")}
    inputs = replace(noise(), drivers=drivers, delays=source_delays(settings(OPEN + models)))
    case = build_cases(inputs, np.array([day(MONDAY)]), CaseBasis.fit(inputs, day("1997-06-30")))
    assert {name: span(case[f"{name}_day"])[0] for name in newest} == newest


@pytest.mark.parametrize(
    ("trained", "now", "expected"),
    [
        (OPEN + GEFS + ECMWF, OPEN + GEFS + ECMWF, "1998-01-07 06:00"),
        (OPEN + GEFS, OPEN + GEFS + ECMWF, "1998-01-07 06:00"),
        # GEFS's run of the 6th is complete at 05:00 on the 7th.
        (OPEN + GEFS + ECMWF, OPEN + GEFS, "1998-01-07 05:00"),
        (FILES + GEFS + ECMWF, FILES + GEFS, "1998-01-07 05:00"),
        (OPEN + NONE, OPEN + EARLY + NONE, "1998-01-07 06:00"),
        (FILES + NONE, FILES + NONE + driver("nao", 5), "1998-01-11 06:00"),
    ],
)
def test_known_at_follows_the_newest_input_of_the_release(settings, trained, now, expected):
    drivers = {"nao": series(DAYS, np.ones(len(DAYS)))} if "nao" in now else {}
    release = source_delays(settings(trained)).with_drivers(drivers)
    inputs = replace(noise(), drivers=drivers, delays=source_delays(settings(now)))
    assert f"{known_at(settings(now), release, inputs, MONDAY):%Y-%m-%d %H:%M}" == expected

"""The demo's settings file."""

import os
from pathlib import Path

from postproc.errors import InputError
from tasks.base.settings.loading import FILE_NAME, PREFIX

SETTINGS = """\
# The demo: a simulated world, which is no evidence of skill in the real one.
store = "store"

[analysis]
source = "simulated"

[[ensemble]]
source = "simulated"

[[ensemble]]
name = "shorter"
source = "simulated"
length_days = 35
members = 21
reforecast_weekdays = ["wednesday"]

[[events]]
name = "Cold and calm"
below = { "Simulated temperature" = 6.0, "Simulated wind power" = 15.0 }
days = 2

[simulation]
first_day = 2009-07-01
last_day = 2025-03-31
first_forecast = 2024-10-31
reforecast_years = 8
trend = 1.0  # metres a year, as in the real world

[training]
network_seeds = 2  # ten by default; fewer keep the demo short
"""


def prepare_demo(folder: Path) -> Path:
    """Write the settings, and see that nothing points the demo at a real deployment."""
    for name in [name for name in os.environ if name.upper().startswith(PREFIX)]:
        del os.environ[name]
    path = folder.absolute() / FILE_NAME
    try:
        if path.exists() and path.read_bytes() != SETTINGS.encode():
            raise InputError(f"{path} holds other settings", "Give the demo another --dir.")
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(SETTINGS)
    except OSError as error:
        raise InputError(
            f"--dir: {folder} cannot be written: {error.strerror}", "Change it."
        ) from None
    return path

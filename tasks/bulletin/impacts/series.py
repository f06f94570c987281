"""The impact series in use, and their values."""

from datetime import date
from pathlib import Path

import pandas as pd

from postproc.errors import InputError
from tasks.base.settings import Settings
from tasks.base.settings.site import ImpactSettings
from tasks.bulletin.impacts.simulated import SIMULATED_IMPACTS, simulated_series
from tasks.readers.series import SeriesFile


def impacts_in_use(settings: Settings) -> tuple[ImpactSettings, ...]:
    """The operator's series. A simulated world that names none has its own."""
    if settings.simulated and "impacts" not in settings.model_fields_set:
        return SIMULATED_IMPACTS
    names = [impact.name for impact in settings.impacts]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"impacts: two series are called {twice[0]!r}. Rename one.")
    return settings.impacts


def read_impact(settings: Settings, impact: ImpactSettings, last_day: date) -> pd.Series:
    """The values by day, up to `last_day`."""
    if impact in SIMULATED_IMPACTS:
        return simulated_series(settings.simulation, impact, last_day)
    file = SeriesFile(Path(impact.file), f"{impact.file} (the impact {impact.name!r})")
    series = file.series(impact.column, timezone=impact.timezone, decimal=impact.decimal)
    return series[: pd.Timestamp(last_day)]

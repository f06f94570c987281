"""What a forecast had to do without, in words."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from postproc.calendar import as_days
from postproc.cases.bias import MIN_SETS
from postproc.cases.delays import MAX_ANALYSIS_AGE
from postproc.cases.table import present
from postproc.names import DRIVER_NAMES, MAIN_WEEK
from tasks.archive.driver_places import driver_places
from tasks.base.settings import Settings
from tasks.releases.stored import Release


def awaited(case: xr.Dataset, release: Release, settings: Settings) -> list[str]:
    """The inputs that are worth waiting for and have not come."""
    late = ["the analysis"] if case["analysis_age"].item() > 0 else []
    if settings.ensemble.source != "none" and not present(case, "ensemble").all():
        late.append("the ensemble")
    if _lacks_wind(case, release):
        late.append("the ensemble's wind")
    return late


def degraded_reasons(
    case: xr.Dataset, table: xr.Dataset, release: Release, settings: Settings
) -> list[str]:
    reasons = list(_analysis_reasons(case))
    if settings.ensemble.source != "none" or release.manifest.ensemble:
        reasons += _ensemble_reasons(case, table)
    if _lacks_wind(case, release):
        reasons.append("The ensemble's forecast of the polar vortex is missing, so it is not used.")
    reasons += [
        f"The method {name} is no longer installed, so the headline does without it."
        for name in release.model.fitted
        if name not in release.model.methods
    ]
    return reasons + [
        f"The {name} index ({driver}) is missing or stale, so the forecast does without it."
        for driver, name in DRIVER_NAMES.items()
        if driver in {*driver_places(settings), *release.manifest.drivers}
        and not present(case, driver).all()
    ]


def _lacks_wind(case: xr.Dataset, release: Release) -> bool:
    if not (release.manifest.ensemble_wind and present(case, "ensemble").all()):
        return False
    run = case.isel(run=0).sel(week=MAIN_WEEK)
    return bool(run["corrected"] & run["ensemble_vortex"].isnull())


def _analysis_reasons(case: xr.Dataset) -> Iterator[str]:
    age = case["analysis_age"].item()
    recent = case["past"].sel(past_lead=slice(None, int(case["state_lead"]))).values[0, :, 0]
    spoiled_windows = case["window"].values[case["recent"].isnull().any(["start", "regime"])]
    if age > MAX_ANALYSIS_AGE:
        yield (
            f"The analysis is over {MAX_ANALYSIS_AGE} days out of date, so the methods that need "
            "it are left out."
        )
    elif age > 0:
        yield f"The analysis is stale: it ends {age:.0f} day(s) earlier than usual."
    elif gaps := int(np.isnan(recent).sum()):
        yield f"The analysis is missing on {gaps} of its last {len(recent)} days."
    elif len(spoiled_windows):
        yield f"The analysis is missing on over half of its last {spoiled_windows.max()} days."


def _ensemble_reasons(case: xr.Dataset, table: xr.Dataset) -> Iterator[str]:
    if not present(case, "ensemble").all():
        yield f"There is no ensemble forecast from {as_days(case['start'])[0]}."
        return
    run = case.isel(run=0)
    if not run["corrected"]:
        yield (
            "No reforecasts cover this time of year, so the ensemble is shown without bias "
            "correction and the headline does without it."
        )
        return
    if not table["trusted"].item():
        yield (
            "The release was not trained on reforecasts for this time of year, so the ensemble "
            "is shown and the headline does without it."
        )
    cycle, bias_cycle, sets = (run[name].item() for name in ("cycle", "bias_cycle", "bias_sets"))
    if cycle != bias_cycle:
        yield (
            f"The ensemble's model cycle ({cycle}) has under {MIN_SETS} reforecast sets, so its "
            f"bias is taken from the cycle before ({bias_cycle})."
        )
    elif sets < MIN_SETS:
        yield f"The ensemble's bias rests on only {sets} reforecast set(s)."
    for week in run["week"].values[run["ensemble_mean_index"].isnull().any("regime")]:
        yield f"The ensemble does not reach far enough for week {week}."

"""What a forecast had to do without, in words."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from postproc.calendar import DAY, as_days
from postproc.cases.delays import MAX_ANALYSIS_AGE
from postproc.cases.drivers import MAX_DEPARTURE, drivers_of, drivers_out_of_range
from postproc.cases.inputs import Screening
from postproc.cases.table import of_model, present
from postproc.names import DRIVER_NAMES
from tasks.archive.driver_places import driver_places
from tasks.base.settings import Settings
from tasks.bulletin.ensembles import EnsembleUse
from tasks.bulletin.wording import counted
from tasks.releases.stored import Release


def awaited(case: xr.Dataset, ensembles: Sequence[EnsembleUse]) -> list[str]:
    """The inputs that a bulletin waits for, and that have not come."""
    late = ["the analysis"] if case["analysis_age"].item() > 0 else []
    return late + [name for ensemble in ensembles for name in ensemble.awaited()]


def ensemble_notes(ensembles: Sequence[EnsembleUse]) -> list[str]:
    """Why a model is only shown, where the release never counted on it and another serves."""
    if not any(ensemble.trusted for ensemble in ensembles):
        return []
    return [why for e in ensembles if not e.learned and (why := e.why_unweighted())]


def degraded_reasons(
    case: xr.Dataset,
    ensembles: Sequence[EnsembleUse],
    release: Release,
    settings: Settings,
    screening: Screening,
) -> list[str]:
    """A sentence for each input that the forecast lacked, or could not rely on."""
    reasons = [*_analysis_reasons(case), *_screening_reasons(case, release, screening)]
    for ensemble in ensembles:
        if (why := ensemble.why_unweighted()) and why not in ensemble_notes(ensembles):
            reasons.append(why)
        reasons += ensemble.faults()
    reasons += [
        f"The method {name} is no longer installed, so the headline does without it."
        for name in release.model.fitted
        if name not in release.model.methods
    ]
    out_of_range = drivers_out_of_range(case)
    reasons += [
        f"The {_title(driver)} is over {MAX_DEPARTURE} standard deviations from its mean, as if in "
        "another unit, so the forecast does without it."
        for driver in out_of_range
    ]
    expected = {*driver_places(settings), *release.manifest.drivers}
    expected -= {*screening.rewritten_drivers, *out_of_range}
    return reasons + [
        f"The {_title(driver)} is missing or stale, so the forecast does without it."
        for driver in drivers_of(case)
        if driver in expected and not present(case, driver).all()
    ]


def _title(driver: str) -> str:
    if driver in DRIVER_NAMES:
        return f"{DRIVER_NAMES[driver]} index ({driver})"
    return f"driver {driver}"


def _screening_reasons(case: xr.Dataset, release: Release, screening: Screening) -> Iterator[str]:
    if screening.rewritten_analysis:
        yield (
            "The analysis record has changed since the release was trained on it, so the forecast "
            "may be biased until the next training."
        )
    for driver in screening.rewritten_drivers:
        yield (
            f"Past values of the {_title(driver)} have changed since the release was trained on "
            "them, so the forecast does without it until the next training."
        )
    delays = release.model.basis.delays
    for model, start in screening.misdated_runs:
        age = (as_days(case["start"])[0] - start) / DAY + delays.run_offsets.get(model, 0)
        runs = of_model(case, model)
        has_newer_run = "run_start" in runs and (runs["run_start"] > start).any()
        if 0 <= age <= delays.max_run_age and not has_newer_run:
            yield (
                f"The ensemble run dated {start} begins too far from the analysis to be from that "
                "day, so it is refused."
            )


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
        yield f"The analysis is stale: it ends {counted(int(age), 'day')} earlier than usual."
    elif gaps := int(np.isnan(recent).sum()):
        yield f"The analysis is missing on {gaps} of its last {len(recent)} days."
    elif len(spoiled_windows):
        yield f"The analysis is missing on over half of its last {spoiled_windows.max()} days."

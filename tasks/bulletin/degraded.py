"""What a forecast had to do without, in words."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from postproc.calendar import DAY, as_days
from postproc.cases.delays import MAX_ANALYSIS_AGE, first_usable_start
from postproc.cases.drivers import drivers_of
from postproc.cases.inputs import Inputs, Screening
from postproc.cases.table import WINDOWS, models_of, of_model, present
from postproc.names import DRIVER_NAMES
from postproc.quality.flags import Check, Flag, limited_to
from postproc.quality.runs import describe_run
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
    """Whose weight is assumed, and who has none, where that is no fault."""
    return [note for e in ensembles if (note := e.note()) and not _is_missed(e, ensembles)]


def _is_missed(ensemble: EnsembleUse, ensembles: Sequence[EnsembleUse]) -> bool:
    """Whether it has no weight, though the release counts on it or no other model serves."""
    unserved = not any(other.serves for other in ensembles)
    return not ensemble.serves and (unserved or ensemble.learned is not None)


def degraded_reasons(
    case: xr.Dataset,
    ensembles: Sequence[EnsembleUse],
    release: Release,
    settings: Settings,
    inputs: Inputs,
) -> list[str]:
    """A sentence for each input that the forecast lacked, or could not rely on."""
    screening = inputs.screening
    if reasons := list(_analysis_reasons(case)):
        reasons = _flagged_analyses(case, screening) + reasons
    reasons += _rewritten_reasons(screening)
    reasons += _flagged_runs(case, release, screening, refused=True)
    for ensemble in ensembles:
        if (note := ensemble.note()) and _is_missed(ensemble, ensembles):
            reasons.append(note)
        reasons += ensemble.faults()
    reasons += [
        f"The method {name} is no longer installed, so the headline does without it."
        for name in release.model.fitted
        if name not in release.model.methods
    ]
    flagged = {name: _newest_flags(name, case, release, inputs) for name in drivers_of(case)}
    reasons += [f.describe(f"The {_title(name)}") for name in flagged for f in flagged[name]]
    expected = {*driver_places(settings), *release.manifest.drivers}
    if _awaits_full_archive(settings, release, inputs):
        expected.remove("spv")
    expected -= {*screening.rewritten_drivers, *(name for name in flagged if flagged[name])}
    return reasons + [
        f"The {_title(driver)} is missing or stale, so the forecast does without it."
        for driver in drivers_of(case)
        if driver in expected and not present(case, driver).all()
    ]


def archive_notes(settings: Settings, release: Release, inputs: Inputs) -> list[str]:
    """What a quick archive leaves out by design, so that its absence is no fault."""
    if not _awaits_full_archive(settings, release, inputs):
        return []
    return [f"The {_title('spv')} is not used until the whole archive is fetched and trained on."]


def _awaits_full_archive(settings: Settings, release: Release, inputs: Inputs) -> bool:
    """Whether the vortex index comes from ERA5's open copies, and has never been fetched."""
    from_analysis = driver_places(settings).get("spv", "") is None
    fetched = "spv" in inputs.drivers or "spv" in release.manifest.drivers
    return settings.analysis.source == "open" and from_analysis and not fetched


def quality_notes(case: xr.Dataset, release: Release, screening: Screening) -> list[str]:
    """What quality control left out, where the forecast had enough without it."""
    analyses = [] if any(_analysis_reasons(case)) else _flagged_analyses(case, screening)
    return analyses + _flagged_runs(case, release, screening, refused=False)


def _title(driver: str) -> str:
    if driver in DRIVER_NAMES:
        return f"{DRIVER_NAMES[driver]} index ({driver})"
    return f"driver {driver}"


def _rewritten_reasons(screening: Screening) -> Iterator[str]:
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


def _flagged_analyses(case: xr.Dataset, screening: Screening) -> list[str]:
    """Why days are left out, of those that the case looks back on."""
    last_day = as_days(case["start"])[0] + int(case["state_lead"]) * DAY
    first_day = last_day - max(WINDOWS) * DAY
    flags = limited_to(screening.analysis, lambda days: (days > first_day) & (days <= last_day))
    return [flag.describe("The analysis") for flag in flags]


def _newest_flags(name: str, case: xr.Dataset, release: Release, inputs: Inputs) -> list[Flag]:
    """The flags of a driver's values that the case would have held, had they been sound."""
    if name not in inputs.drivers or not (flags := inputs.screening.drivers.get(name)):
        return []
    series, basis, start = inputs.drivers[name], release.model.basis, as_days(case["start"])[0]

    def usable(days: np.ndarray) -> np.ndarray:
        dated = xr.DataArray(np.zeros(len(days)), {"day": days}, attrs=series.attrs)
        return (
            first_usable_start(name, dated, basis.protocol, basis.delays.drivers.get(name)) <= start
        )

    sound = as_days(series["day"])
    newest = sound[usable(sound)].max(initial=np.datetime64("0001-01-01"))
    return limited_to(flags, lambda days: usable(days) & (days > newest))


def _flagged_runs(
    case: xr.Dataset, release: Release, screening: Screening, *, refused: bool
) -> list[str]:
    """Of the runs that would have served the case, those that are refused, or else thinned."""
    delays, sentences = release.model.basis.delays, []
    for model, flag in screening.runs:
        start = flag.days[0]
        age = (as_days(case["start"])[0] - start) / DAY + delays.run_offsets.get(model, 0)
        if 0 <= age <= delays.max_run_age and refused == (flag.check is not Check.MEMBERS):
            runs = of_model(case, model)
            if not ("run_start" in runs and (runs["run_start"] > start).any()):
                subject = model if len(models_of(case)) > 1 else "ensemble"
                sentences.append(describe_run(flag, subject))
    return sentences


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

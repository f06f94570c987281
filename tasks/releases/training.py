"""From the archive to a promoted release."""

import logging
from dataclasses import asdict
from datetime import date
from importlib.metadata import version
from itertools import product

import numpy as np

from postproc.arrays import Arrays, fingerprint, nest
from postproc.calendar import SEASONS, as_date, month
from postproc.cases.delays import last_analysis_day
from postproc.cases.inputs import Inputs
from postproc.errors import InputError, ServiceError
from postproc.methods import METHODS
from postproc.model.promotion import headline_errors, skill_fault, trial_fault
from postproc.model.training import Training, train
from postproc.names import HEADLINE, WEEKS
from postproc.regimes.index import Definition
from postproc.verification.bootstrap import skill_with_interval
from tasks import clock
from tasks.archive.analyses import last_archived_day
from tasks.archive.ensembles import MODELS
from tasks.archive.loading import load_inputs
from tasks.progress import track
from tasks.releases.definition import definition_for
from tasks.releases.extras import learn_extras
from tasks.releases.index import ReleaseEntry, list_release, read_releases
from tasks.releases.stored import Manifest, Release, Skill, load_errors, save_release
from tasks.service import Service
from tasks.starts import newest_start

log = logging.getLogger(__name__)


def choose_cut_off(service: Service, until: date | None) -> np.datetime64:
    """The last day that a training may see and that the archive has."""
    if (last_day := last_archived_day(service.store)) is None:
        raise InputError("The archive holds no analysis. Run `regimecast bootstrap` first.")
    allowed = until or last_analysis_day(np.datetime64(newest_start(service))).item()
    return min(np.datetime64(allowed), last_day)


def causal_inputs(service: Service, definition: Definition, until: date = date.max) -> Inputs:
    inputs = load_inputs(service, definition, until=until)
    for name, series in inputs.drivers.items():
        if not series.attrs["causal"]:
            raise InputError(
                f"drivers.{name} is {series.attrs['index'].upper()}, whose values depend on later "
                "days, so a forecast cannot be trained on it. Use ROMI or RMM."
            )
    return inputs


def train_to(service: Service, inputs: Inputs, cut_off: np.datetime64) -> Training:
    options = service.settings.training.options()
    training = train(inputs, cut_off, options, lambda m: track(m, "Training", lambda m: m.name))
    for method, reason in training.left_out.items():
        log.warning("The method %s is left out: %s.", method, reason)
    return training


class Candidate:
    """A release that has been trained and not yet judged."""

    def __init__(self, service: Service, until: date | None) -> None:
        self._store = service.store
        cut_off = choose_cut_off(service, until)
        definition, self._patterns = definition_for(service, cut_off)
        self._inputs = causal_inputs(service, definition, as_date(cut_off)).until(cut_off)
        training = train_to(service, self._inputs, cut_off)
        self._errors = headline_errors(training)
        extras = learn_extras(service, self._inputs, training)
        manifest = _manifest(service, self._inputs, training, extras)
        self.release = Release(manifest, definition, training.model, extras)

    def promote(self) -> Manifest:
        """Keep the release, and put it in use if it passes."""
        manifest, definition = self.release.manifest, self.release.definition
        replaced = read_releases(self._store).promoted(manifest.cut_off)[-1:]
        # Errors under two definitions are errors about two different truths.
        comparable = [r for r in replaced if r.definition == definition.id]
        current = load_errors(self._store, comparable[0].id) if comparable else None
        fault = trial_fault(self.release.model, self._inputs) or skill_fault(self._errors, current)
        save_release(self._store, self.release, self._errors)
        entry = ReleaseEntry(
            id=manifest.id,
            cut_off=manifest.cut_off,
            definition=definition.id,
            patterns=self._patterns,
            definition_last_day=definition.last_day.item(),
            trained_at=clock.now(),
            status="rejected" if fault else "promoted",
            reason=fault or "",
        )
        list_release(self._store, entry)
        if fault:
            raise ServiceError(
                f"Release {manifest.id} was not promoted: {fault}. The releases in use are "
                "unchanged. Check the newest data and the settings in [training]."
            )
        return manifest


def _manifest(service: Service, inputs: Inputs, training: Training, extras: Arrays) -> Manifest:
    model, source = training.model, service.settings.ensemble.source
    drivers = {n: series.attrs["index"] for n, series in inputs.drivers.items() if len(series)}
    learned_ensemble = any(METHODS[n].uses_ensemble and n != "ensemble" for n in model.fitted)
    ensemble = MODELS.get(source, source) if learned_ensemble else None
    sources = {"sources": np.array(repr((inputs.definition.id, sorted(drivers.items()), ensemble)))}
    content = fingerprint(model.to_arrays() | nest("extras", extras) | sources)
    leap_year = np.arange("2000-01-01", "2001-01-01", dtype="datetime64[D]")
    return Manifest(
        id=f"{model.basis.cut_off}-{content[:8]}",
        cut_off=model.basis.cut_off.item(),
        definition=inputs.definition.id,
        software=version("regimecast"),
        simulated=service.settings.simulated,
        options=asdict(service.settings.training.options()),
        methods=[*model.fitted, HEADLINE],
        left_out=training.left_out,
        drivers=drivers,
        ensemble=ensemble,
        cycles=sorted({run.cycle for run in inputs.runs}),
        ensemble_months=np.unique(month(leap_year[model.ensemble_days])).tolist(),
        skill=_skill(training),
    )


def _skill(training: Training) -> list[Skill]:
    shares = training.out_of_fold["forecast"].sel(quantity="share_active")
    errors = ((shares - training.outcomes["share_active"]) ** 2).mean("regime", skipna=False)
    references = [name for name in ("climatology", "ensemble") if name in errors["method"]]
    found = []
    for week, season, reference in product(WEEKS, SEASONS, references):
        pair = errors.sel({"week": week, "method": [HEADLINE, reference]})
        pair = pair.isel(start=pair["season"].values == SEASONS.index(season)).dropna("start")
        if years := len(np.unique(pair["year"])):
            own, theirs = pair.values
            skill, *interval = skill_with_interval(own, theirs, pair["year"].values)
            low, high = (round(limit, 4) if np.isfinite(limit) else None for limit in interval)
            found.append(
                Skill(
                    week=week,
                    season=season,
                    reference=reference,
                    skill=round(skill, 4),
                    low=low,
                    high=high,
                    cases=pair.sizes["start"],
                    years=years,
                )
            )
    return found

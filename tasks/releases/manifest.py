"""What a release's manifest says of its training."""

from dataclasses import asdict
from importlib.metadata import version
from itertools import product

import numpy as np

from postproc.arrays import Arrays, fingerprint, nest
from postproc.calendar import DAY, SEASONS, month
from postproc.cases.inputs import Inputs
from postproc.cases.table import of_model
from postproc.methods.ensemble import RawEnsemble
from postproc.model.training import Training
from postproc.names import HEADLINE, WEEKS
from postproc.verification.bootstrap import skill_with_interval
from postproc.verification.scores import regime_error
from tasks.base.settings import Settings
from tasks.base.settings.sources import default_model
from tasks.releases.stored import Manifest, Skill, TrainedEnsemble


def describe_training(
    settings: Settings, inputs: Inputs, training: Training, extras: Arrays
) -> Manifest:
    """The manifest of a training. Its id depends only on what was learned and how it scored."""
    model = training.model
    drivers = {n: series.attrs["index"] for n, series in inputs.drivers.items() if len(series)}
    ensembles = _ensembles(settings, training)
    learned = [ensemble.source for ensemble in ensembles if ensemble.learned]
    skill = headline_skill(training)
    about = repr((inputs.definition.id, sorted(drivers.items()), learned, skill))
    content = fingerprint(model.to_arrays() | nest("extras", extras) | {"about": np.array(about)})
    return Manifest(
        id=f"{model.basis.cut_off}-{content[:8]}",
        cut_off=model.basis.cut_off.item(),
        definition=inputs.definition.id,
        software=version("regimecast"),
        simulated=settings.simulated,
        options=asdict(settings.training.options()),
        methods=[*model.fitted, HEADLINE],
        left_out=training.left_out,
        drivers=drivers,
        ensembles=ensembles,
        cycles=sorted({run.cycle for run in inputs.runs}),
        skill=skill,
        skill_held_out=True,
        height_trend=round(model.basis.warming.rate, 2),
    )


def _ensembles(settings: Settings, training: Training) -> list[TrainedEnsemble]:
    model, ensembles = training.model, []
    sources = {table.id: default_model(table.source) for table in settings.ensembles}
    learners = [
        m for m in model.methods.values() if m.uses_ensemble and not isinstance(m, RawEnsemble)
    ]
    leap_year = np.arange("2000-01-01", "2001-01-01", dtype="datetime64[D]")
    for name, days in zip(model.basis.models, model.coverage.days, strict=True):
        runs = of_model(training.cases, name)
        wind, last_lead = False, 0
        if learned := bool(learners and days.any()):
            wind = bool(runs["ensemble_vortex"].notnull().any())
            ages = (runs["run"] - runs["run_start"]) / DAY
            last_lead = int((runs["last_lead"] + ages).median())
        ensembles.append(
            TrainedEnsemble(
                id=name,
                source=sources[name],
                learned=learned,
                verified_runs=runs.sizes["run"],
                wind=wind,
                last_lead=last_lead,
                months=np.unique(month(leap_year[days])).tolist(),
            )
        )
    return ensembles


def headline_skill(training: Training) -> list[Skill]:
    """By week and season, the skill against climatology and against any raw ensemble.

    Smoothing the seasonal cycle alone can beat `climatology`, and says nothing of the weather. So
    the better of the plain and the smooth climatology is the reference.
    """
    shares = training.out_of_fold["forecast"].sel(quantity="share_active", drop=True)
    observed = training.outcomes["share_active"]
    errors = regime_error(shares, observed).to_dataset("method")
    errors["smooth climatology"] = regime_error(training.smooth_climatology, observed)
    references = {"climatology": ["climatology", "smooth climatology"]}
    if "ensemble" in errors:
        references["ensemble"] = ["ensemble"]
    found = []
    for week, season, (reference, rivals) in product(WEEKS, SEASONS, references.items()):
        scored = errors[[HEADLINE, *rivals]].sel(week=week)
        scored = scored.isel(start=scored["season"].values == SEASONS.index(season)).dropna("start")
        if years := len(np.unique(scored["year"])):
            best = min((scored[name].values for name in rivals), key=sum)
            skill, *interval = skill_with_interval(
                scored[HEADLINE].values, best, scored["year"].values
            )
            low, high = (round(limit, 4) if np.isfinite(limit) else None for limit in interval)
            found.append(
                Skill(
                    week=week,
                    season=season,
                    reference=reference,
                    skill=round(skill, 4),
                    low=low,
                    high=high,
                    cases=scored.sizes["start"],
                    years=years,
                )
            )
    return found

"""What a release's manifest says of its training."""

from dataclasses import asdict
from importlib.metadata import version
from itertools import product

import numpy as np

from postproc.arrays import Arrays, fingerprint, nest
from postproc.calendar import SEASONS, month
from postproc.cases.inputs import Inputs
from postproc.model.training import Training
from postproc.names import HEADLINE, WEEKS
from postproc.verification.bootstrap import skill_with_interval
from tasks.archive.ensembles import MODELS
from tasks.base.settings import Settings
from tasks.releases.stored import Manifest, Skill


def describe_training(
    settings: Settings, inputs: Inputs, training: Training, extras: Arrays
) -> Manifest:
    model, source = training.model, settings.ensemble.source
    drivers = {n: series.attrs["index"] for n, series in inputs.drivers.items() if len(series)}
    learned_ensemble = any(m.uses_ensemble and n != "ensemble" for n, m in model.methods.items())
    ensemble = MODELS.get(source, source) if learned_ensemble else None
    sources = {"sources": np.array(repr((inputs.definition.id, sorted(drivers.items()), ensemble)))}
    content = fingerprint(model.to_arrays() | nest("extras", extras) | sources)
    leap_year = np.arange("2000-01-01", "2001-01-01", dtype="datetime64[D]")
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
        ensemble=ensemble,
        ensemble_wind=learned_ensemble and bool(training.cases["ensemble_vortex"].notnull().any()),
        cycles=sorted({run.cycle for run in inputs.runs}),
        ensemble_months=np.unique(month(leap_year[model.ensemble_days])).tolist(),
        skill=_skill(training),
        height_trend=round(model.basis.warming.rate, 2),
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

"""From one start's case and forecast to its bulletin."""

from datetime import date, timedelta
from importlib.metadata import version

import numpy as np
import xarray as xr

from postproc.arrays import unnest
from postproc.calendar import SEASONS, as_days, values_on
from postproc.cases.inputs import Inputs
from postproc.cases.table import models_of, of_first_model, present
from postproc.methods import available_methods
from postproc.names import HEADLINE, MAIN_WEEK, QUANTITIES, WEEKS, week_leads
from tasks.archive.delays import known_at
from tasks.base import clock
from tasks.base.settings import Settings
from tasks.bulletin import schema
from tasks.bulletin.change import change_since
from tasks.bulletin.degraded import archive_notes, degraded_reasons, ensemble_notes, quality_notes
from tasks.bulletin.drivers import mjo_track, published_drivers, unused_driver_notes
from tasks.bulletin.ensembles import EnsembleUse
from tasks.bulletin.opportunity import driver_classes, ensemble_signal, open_windows
from tasks.bulletin.parts import DECIMALS, by_regime
from tasks.bulletin.state import RegimeState
from tasks.bulletin.wording import outlook
from tasks.releases.stored import Release

REGIME_NOTES = {
    "official": "The regimes are the published patterns of Grams et al. (2017).",
    "file": "The regime patterns come from the operator's own file.",
    "fit": (
        "The regimes are fitted to this service's own record and named by their centres of "
        "action. They differ from the published patterns of the same names."
    ),
}


def compose(
    settings: Settings,
    release: Release,
    inputs: Inputs,
    case: xr.Dataset,
    table: xr.Dataset,
    ensembles: list[EnsembleUse],
    *,
    state: RegimeState,
    earlier: schema.Bulletin | None,
    filled_from: date | None,
    records: list[schema.LeanRecord],
) -> schema.Bulletin:
    """The bulletin, without its trajectories' views, maps and impacts.

    Args:
        table: The case's forecast.
        earlier: The bulletin to report the change from.
        filled_from: The first day on which GEFS's step 0 stands in for the analysis.
        records: How the release's leans did in this season.
    """
    start = as_days(case["start"])[0].item()
    now = clock.now().replace(microsecond=0)
    next_due = settings.schedule.issue_time(settings.schedule.next_start(start))
    history = [
        schema.State(day=day.item(), probability=by_regime(probability))
        for day, probability in zip(state.days, state.history, strict=True)
    ]
    drivers = published_drivers(case, inputs)
    origin = release.definition.origin
    fell_back = table["method"].values[table["fell_back"].values[:, 0]]
    season = SEASONS[case["season"].item()]
    weeks = {week: _week(table.sel(week=week).isel(start=0), start) for week in WEEKS}
    skills = [skill for skill in release.manifest.skill if skill.season == season]
    lacks_ensemble = any(ensemble.learned and not ensemble.serves for ensemble in ensembles)
    lacks_analysis = inputs.screening.rewritten_analysis or not present(case, "analysis").all()
    as_scored = not (lacks_analysis or lacks_ensemble)
    degraded = degraded_reasons(case, ensembles, release, settings, inputs)
    first = next((ensemble for ensemble in ensembles if ensemble.method == "ensemble"), None)
    methods = available_methods(models_of(case), {t.id: t.name for t in settings.ensembles})
    titles = {name: m.title or name for name, m in methods.items() if name in table["method"]}
    return schema.Bulletin(
        start=start,
        issued_at=now,
        known_at=known_at(settings, release.model.basis.delays, inputs, start),
        next_due=next_due,
        kind="simulated" if settings.simulated else "live" if now < next_due else "replay",
        degraded=degraded,
        notes=ensemble_notes(ensembles)
        + archive_notes(settings, release, inputs)
        + quality_notes(case, release, inputs.screening)
        + unused_driver_notes(case, inputs)
        + [
            f'"{titles[name]}" had too few similar past days and gives climatology.'
            for name in fell_back
        ],
        headline=HEADLINE,
        method_titles=titles,
        outlook=outlook(
            weeks[MAIN_WEEK],
            skills,
            records,
            as_scored=as_scored,
            assumed=any(MAIN_WEEK in ensemble.assumed_weights for ensemble in ensembles),
            degraded=degraded,
        ),
        change=change_since(earlier, weeks[MAIN_WEEK]) if earlier else None,
        regimes=schema.Regimes.model_validate(
            {"origin": origin, "fitted": origin == "fit", "note": REGIME_NOTES[origin]}
        ),
        state=history[-1],
        state_history=history,
        observed=_observed(inputs, state.days),
        drivers=drivers,
        driver_classes=driver_classes(unnest("windows", release.extras), case),
        mjo_track=mjo_track(inputs, drivers["mjo"].day) if "mjo" in drivers else [],
        ensemble=first.published if first else None,
        ensembles=[ensemble.published for ensemble in ensembles if ensemble.published],
        windows=open_windows(unnest("windows", release.extras), case),
        signals=ensemble_signal(of_first_model(case), release.model.basis.warming),
        weeks=list(weeks.values()),
        impacts=[],
        skill=skills,
        provenance=_provenance(settings, release, inputs, case, drivers, first, filled_from),
    )


def _week(table: xr.Dataset, start: date) -> schema.Week:
    leads = week_leads(table["week"].item())
    names = table["method"].values.tolist()
    return schema.Week(
        week=table["week"].item(),
        first_day=start + timedelta(leads[0]),
        last_day=start + timedelta(leads[-1]),
        methods={
            name: schema.Activity(**dict(zip(QUANTITIES, map(by_regime, values), strict=True)))
            for name, values in zip(names, table["forecast"].values, strict=True)
            if name == HEADLINE or np.isfinite(values).all()
        },
        weights={
            name: round(weight, DECIMALS)
            for name, weight in zip(names, table["weight"].values.tolist(), strict=True)
            if weight > 0
        },
        amplitude=round(table["amplitude"].item(), DECIMALS),
    )


def _observed(inputs: Inputs, days: np.ndarray) -> list[schema.ObservedDay]:
    reduced = values_on(inputs.analysis, inputs.days[0], days)
    return [
        schema.ObservedDay(day=day.item(), index=by_regime(index.round(3)))
        for day, index in zip(days, inputs.definition.unfiltered_index(reduced, days), strict=True)
        if np.isfinite(index).all()
    ]


def _provenance(
    settings: Settings,
    release: Release,
    inputs: Inputs,
    case: xr.Dataset,
    drivers: dict[str, schema.Driver],
    first_ensemble: EnsembleUse | None,
    filled_from: date | None,
) -> schema.Provenance:
    start = as_days(case["start"])[0]
    known = np.isfinite(inputs.analysis[:, 0]) & (
        inputs.days <= release.model.basis.delays.last_analysis_day(start)
    )
    last_days = {"analysis": inputs.days[known][-1].item() if known.any() else None}
    if first_ensemble and first_ensemble.is_listed:
        run = first_ensemble.published
        last_days["ensemble"] = run.run_start if run else None
    last_days |= dict.fromkeys(release.manifest.drivers) | {n: d.day for n, d in drivers.items()}
    return schema.Provenance(
        release=release.id,
        cut_off=release.manifest.cut_off,
        index_definition=release.definition.id,
        software_version=version("regimecast"),
        inputs=last_days,
        analysis_source=settings.analysis.source,
        analysis_filled_from=filled_from,
        analysis_preliminary=bool(inputs.preliminary[known][-1:].any()),
    )

"""Each ensemble's part in one bulletin: what it gave, and what was wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import xarray as xr

from postproc.calendar import as_date
from postproc.cases.bias import MIN_SETS
from postproc.cases.table import models_of, of_model
from postproc.methods import model_method
from postproc.names import MAIN_WEEK
from postproc.regimes.activity import LAST_LEAD
from postproc.regimes.lowpass import HALF_WIDTH
from tasks.archive.catalogue import read_catalogue
from tasks.archive.models import model_deliveries
from tasks.archive.run_calendar import due_run
from tasks.base.settings import Settings
from tasks.base.settings.sources import EnsembleSettings
from tasks.base.store.objects import Objects
from tasks.bulletin import schema
from tasks.bulletin.impact_schema import QUANTILES
from tasks.bulletin.view_schema import VortexDay
from tasks.bulletin.wording import counted, percent
from tasks.releases.binding import bind_ensembles
from tasks.releases.stored import Release, TrainedEnsemble


@dataclass(frozen=True, eq=False)
class EnsembleUse:
    """One model at one start."""

    subject: str  # what sentences call it, without an article
    method: str  # the published name of its raw method
    is_listed: bool  # in the settings. Otherwise only the release expects it
    learned: TrainedEnsemble | None  # what the release learned from it, if anything
    due: date  # the start of the run that should be there
    run: xr.Dataset | None  # its row of the case
    trusted: bool
    uncalibrated: bool  # whether its raw members alone speak for it
    has_reforecasts: bool  # of this time of year, in the training
    assumed_weights: dict[int, float]  # by week; empty if its weight is measured
    published: schema.Ensemble | None

    @property
    def serves(self) -> bool:
        """Whether the blend weighed its run, even if it found no use for it."""
        return self.trusted or self.uncalibrated

    def awaited(self) -> list[str]:
        """What is due and has not come."""
        if self.is_listed and (self.run is None or self._is_stand_in or self._is_cut_short):
            return [f"the {self.subject}"]
        return [f"the {self.subject}'s wind"] if self._lacks_wind else []

    def faults(self) -> Iterator[str]:
        """What the forecast had to do without, in sentences."""
        subject, run = self.subject, self.run
        if run is None:
            yield f"There is no {subject} forecast from {self.due}."
            return
        if self._is_stand_in:
            yield (
                f"There is no {subject} forecast from {self.due}, so that from "
                f"{as_date(run['run_start'].values)} stands in."
            )
        if not run["corrected"]:
            if self.has_reforecasts:
                yield f"The {subject}'s reforecasts are missing, so its bias is not removed."
            return
        cycle, bias_cycle, sets = (run[n].item() for n in ("cycle", "bias_cycle", "bias_sets"))
        if cycle != bias_cycle:
            yield (
                f"The {subject}'s model cycle ({cycle}) has under {MIN_SETS} reforecast sets, so "
                f"its bias is taken from the cycle before ({bias_cycle})."
            )
        elif sets < MIN_SETS:
            yield f"The {subject}'s bias rests on only {counted(sets, 'reforecast set')}."
        if self._is_cut_short:
            yield (
                f"The {subject} ends on day {run['last_lead'].item()}, earlier than usual, so it "
                "says less about the last weeks."
            )
        if self._lacks_wind:
            yield f"The {subject}'s forecast of the polar vortex is missing, so it is not used."

    def note(self) -> str | None:
        """What its part in the headline rests on, unless that is a record of its own."""
        if self.published is None:
            return None
        subject = self.subject
        if not self.serves:
            return (
                f"The release has no weight for the {subject} at this time of year, so it is shown "
                "and the headline does without it."
            )
        if not self.assumed_weights:
            return None
        weights = ", ".join(f"{percent(w)} in week {n}" for n, w in self.assumed_weights.items())
        bias = "" if self.published.bias_corrected else " Its bias is unknown, and is not removed."
        return (
            f"The {subject}'s weight is assumed, since too few runs like this one have been "
            f"verified: {weights}.{bias}"
        )

    @property
    def _is_stand_in(self) -> bool:
        return self.run is not None and as_date(self.run["run_start"].values) < self.due

    @property
    def _is_cut_short(self) -> bool:
        """Whether it lacks days that the weeks depend on, and that its reforecasts had."""
        if self.run is None or self.learned is None:
            return False
        age = (as_date(self.run["run"].values) - as_date(self.run["run_start"].values)).days
        # A single lacking day changes nothing that a reader could see.
        expected = min(self.learned.last_lead - age, LAST_LEAD + HALF_WIDTH) - 1
        return bool(self.run["last_lead"] < expected)

    @property
    def _lacks_wind(self) -> bool:
        if self.run is None or self.learned is None or not self.learned.wind:
            return False
        wind = self.run["ensemble_vortex"].sel(week=MAIN_WEEK)
        return bool(self.run["corrected"] & wind.isnull())


def ensemble_uses(
    settings: Settings, store: Objects, release: Release, case: xr.Dataset, table: xr.Dataset
) -> list[EnsembleUse]:
    """Every model that the settings list or the release learned from, the first ensemble first."""
    catalogue = read_catalogue(store)
    tables = bind_ensembles(release.manifest, settings, catalogue)
    learned = {model.id: model for model in release.manifest.ensembles if model.learned}
    delays, models = release.model.basis.delays, models_of(case)
    start = as_date(case["start"].values[0])
    expected = [model for model in models if model in tables or model in learned]
    covered, uses = release.model.coverage.covers(case), []
    for model in expected:
        listed, runs = tables.get(model), of_model(case, model)
        offset = delays.run_offsets.get(model, settings.run_offset(listed) if listed else 0)
        due = start + timedelta(offset)
        if listed and delays.max_run_age:
            due = due_run(listed, settings.schedule, model_deliveries(catalogue, listed), due)
        run = runs.isel(run=0) if runs.sizes["run"] else None
        name, raw = listed.name if listed else model, model_method("ensemble", model, models)
        published = None
        if listed and run is not None:
            published = _describe(listed, run, release, table)
        uses.append(
            EnsembleUse(
                subject=f"{name} ensemble" if len(expected) > 1 else "ensemble",
                method=raw,
                is_listed=listed is not None,
                learned=learned.get(model),
                due=due,
                run=run,
                trusted=table["model_trusted"].sel(model=model).item(),
                uncalibrated=bool(table["uncalibrated"].where(table["method"] == raw, 0).any()),
                has_reforecasts=bool(covered[case["run_model"].values == model].any()),
                assumed_weights=_assumed_weights(table, raw),
                published=published,
            )
        )
    return uses


def _describe(
    listed: EnsembleSettings, run: xr.Dataset, release: Release, table: xr.Dataset
) -> schema.Ensemble:
    model, models = run["run_model"].item(), models_of(run)
    users = [
        method.name
        for method in release.model.methods.values()
        if method.uses_ensemble and method.sees(model, models)
    ]
    raw = model_method("ensemble", model, models)
    trusted = table["model_trusted"].sel(model=model).item()
    weights = table["weight"].reindex({"method": users if trusted else [raw]})
    return schema.Ensemble(
        id=listed.id,
        name=listed.name,
        source=listed.source,
        run_start=as_date(run["run_start"].values),
        method=raw,
        calibrated_method=model_method("calibrated_ensemble", model, models),
        cycle=run["cycle"].item(),
        members=run["members"].item(),
        bias_corrected=run["corrected"].item(),
        reforecast_sets=run["bias_sets"].item(),
        reforecast_set_dates=run["bias_set_dates"].item().split(),
        in_headline=bool(weights.sum() > 0),
        weight_assumed=bool(_assumed_weights(table, raw)),
        vortex=_vortex(run),
    )


def _assumed_weights(table: xr.Dataset, method: str) -> dict[int, float]:
    if method not in table["method"]:
        return {}
    raw = table[["weight", "assumed"]].sel({"method": method}).isel(start=0)
    weights = raw["weight"].values[raw["assumed"].values].tolist()
    return dict(zip(raw["week"].values[raw["assumed"].values].tolist(), weights, strict=True))


def _vortex(run: xr.Dataset) -> list[VortexDay]:
    """The members' wind, on the days that at least half of them have it."""
    wind = run["member_vortex"].sel(lead=slice(1, None))
    wind = wind.sel(lead=2 * wind.count("member") >= run["members"])
    if not wind.size:
        return []
    levels = [int(name.removeprefix("q")) / 100 for name in QUANTILES]
    quantiles = wind.quantile(levels, "member").transpose("lead", "quantile").round(1)
    start = as_date(run["run"].values)
    return [
        VortexDay(day=start + timedelta(lead), quantiles=dict(zip(QUANTILES, row, strict=True)))
        for lead, row in zip(wind["lead"].values.tolist(), quantiles.values.tolist(), strict=True)
    ]

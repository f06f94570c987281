"""A series' paths with every model that has skill, and what each model's part was."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from postproc.calendar import DAY, as_days
from postproc.errors import InsufficientData
from postproc.impacts.ensembles.calibration import Calibration
from postproc.impacts.ensembles.climate import EnsembleMeans
from postproc.impacts.ensembles.combination import combine, past_moves
from postproc.impacts.ensembles.shaping import shaped
from postproc.impacts.ensembles.signal import Signal
from postproc.impacts.ensembles.sums import at_leads
from postproc.impacts.paths import SeriesPaths
from postproc.impacts.replay import ImpactSkill, Replay
from postproc.impacts.runs import ModelRuns
from postproc.trajectories.paths import LEADS

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ModelPart:
    """One model at one start."""

    name: str
    run: np.datetime64 | None  # the start of its newest run
    members: int
    past_runs: int  # those that it was calibrated on
    weight: np.ndarray  # by lead, from 0 to 1
    median: np.ndarray  # by lead, of the forecast with this model only; NaN out of its reach
    note: str | None


@dataclass(frozen=True, eq=False)
class Blend:
    """A series' paths, and its models in the order that they were given."""

    paths: SeriesPaths
    parts: list[ModelPart]
    signals: dict[str, Signal]  # by name, of the models that could be calibrated


@dataclass(frozen=True, eq=False)
class _ReplayWithModels(Replay):
    """On a model's past starts. Where no model has weight, the skill is the whole record's."""

    without_models: Replay
    has_weight: np.ndarray  # by lead

    def skill(self, leads: range, of_season: int) -> ImpactSkill:
        if self.has_weight[leads.start : leads.stop].any():
            return super().skill(leads, of_season)
        return self.without_models.skill(leads, of_season)


def with_ensembles(paths: SeriesPaths, models: Sequence[ModelRuns], series: str) -> Blend:
    """Blend in the runs that were due at the start. A model that fails leaves only a note.

    Args:
        series: Its name, for the notes.
    """
    signals: dict[str, Signal] = {}
    calibrations: dict[str, Calibration] = {}
    notes = {runs.name: runs.note for runs in models}
    for runs in models:
        try:
            if signal := _signal(paths, runs):
                model = calibrate(paths, signal, lambda replay: replay.forecast)
                if not np.isfinite(model.move + model.remaining * model.spread_factor).all():
                    raise FloatingPointError("the calibration is not finite")
                signals[runs.name], calibrations[runs.name] = signal, model
            continue
        except InsufficientData as fault:
            reason = str(fault)
        except Exception:
            # No model, however odd, may cost a series its forecast.
            log.exception("The model %r of %r failed", runs.name, series)
            reason = "its runs could not be calibrated"
        left_out = f"{series} is forecast without {runs.name}: {reason}."
        notes[runs.name] = " ".join(filter(None, [runs.note, left_out]))

    parts = {
        name: ModelPart(name, None, 0, 0, np.zeros(len(LEADS)), np.full(len(LEADS), np.nan), note)
        for name, note in notes.items()
    }
    if not calibrations:
        return Blend(paths, list(parts.values()), signals)
    fitted = list(calibrations.values())
    shares, mixing = combine(fitted)
    for (name, model), share in zip(calibrations.items(), shares, strict=True):
        parts[name] = replace(
            parts[name],
            run=signals[name].starts[-1],
            members=len(model.members),
            past_runs=signals[name].past_runs,
            weight=share * np.minimum(model.weight, 1),
            median=_median(paths, model),
        )
    if shares.any():
        anomaly = shaped(paths.anomaly, fitted, shares, mixing)
        paths = replace(paths, anomaly=anomaly, replay=_replay(paths, fitted, shares))
    return Blend(paths, list(parts.values()), signals)


def calibrate(
    paths: SeriesPaths, signal: Signal, base: Callable[[Replay], np.ndarray]
) -> Calibration:
    """Beside the paths as they are. `base` picks the like forecast from a replay of past starts."""
    age = int((paths.start - signal.starts[-1]) / DAY)
    replay = paths.model.replay(paths.known, signal.starts + age * DAY, paths.age)
    cases = replace(replay, forecast=np.nan_to_num(base(replay)))
    today = np.where(paths.age + LEADS > 0, paths.anomaly.mean(axis=0), np.nan)
    return Calibration.fit(signal, cases, age, today)


def _signal(paths: SeriesPaths, runs: ModelRuns) -> Signal | None:
    """None if no run reaches the start and the model's note has said why."""
    values = runs.values
    reach = as_days(values["start"])[:, None] + values["lead"].values * DAY
    newest = np.flatnonzero(np.isfinite(values.values).any(axis=(1, 2)))[-1:]
    if not (np.isfinite(values.values[newest]).any(axis=1) & (reach[newest] > paths.start)).any():
        if runs.note:
            return None
        raise InsufficientData("no run that was due reaches beyond the start")
    means, known = EnsembleMeans.of(runs, paths.known.first_day), paths.known
    observed = paths.model.replay(known, means.starts, paths.age).observed
    normal, _ = known.normal.mean_and_std(np.arange(means.starts[0], means.days[-1, -1] + DAY))
    level = known.on(known.level.mean, np.minimum(means.starts - paths.age * DAY, known.last_day))
    observed = at_leads(observed, np.arange(means.mean.shape[1]))
    return Signal.of(means, observed, level=np.nan_to_num(level), normal=normal)


def _median(paths: SeriesPaths, model: Calibration) -> np.ndarray:
    mean, median = paths.anomaly.mean(axis=0), np.median(paths.anomaly, axis=0)
    anomaly = mean + model.move + np.sqrt(model.remaining[0]) * (median - mean)
    return np.where(np.isfinite(model.members).any(axis=0), paths.values(anomaly[None])[0], np.nan)


def _replay(paths: SeriesPaths, models: list[Calibration], shares: np.ndarray) -> Replay:
    """On the past starts of the model that takes away the most error today."""
    gains = (shares * [1 - model.remaining[0] for model in models]).sum(axis=1)
    leading = models[int(gains.argmax())]
    past = leading.cases
    return _ReplayWithModels(
        past.starts,
        past.observed,
        past.own_past,
        past.regimes,
        forecast=past.forecast + past_moves(models, shares, leading),
        scored=np.ones(len(past.starts), bool),
        without_models=paths.replay,
        has_weight=shares.sum(axis=0) > 0,
    )

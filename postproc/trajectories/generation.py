"""Fit what trajectories need, and make those of one start."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import as_days, case_weights, month
from postproc.cases.basis import CaseBasis
from postproc.cases.inputs import Inputs
from postproc.cases.table import models_of, of_model, present
from postproc.methods import model_method
from postproc.names import HEADLINE
from postproc.trajectories.agreement import agree_with
from postproc.trajectories.analogues import RAW_LEADS, Analogues, low_passed
from postproc.trajectories.calibration import Calibration, Summary, continued
from postproc.trajectories.classic import fit_classifier, label_classifier
from postproc.trajectories.paths import Trajectories, label_paths, observed_paths
from postproc.trajectories.steering import steered


@dataclass(frozen=True, eq=False)
class PathModel:
    """All that is fitted to make a start's trajectories."""

    basis: CaseBasis
    analogues: Analogues
    calibration: Calibration | None = None
    classic: Arrays | None = None

    @classmethod
    def from_record(cls, inputs: Inputs, basis: CaseBasis) -> "PathModel":
        """The part that needs no training: paths from the linear inverse model alone.

        Raises:
            InsufficientData: If the record has too many gaps.
        """
        known = inputs.until(basis.cut_off)
        index = known.definition.unfiltered_index(known.analysis, known.days)
        return cls(basis, Analogues.fit(known.days, index - _warming(basis, known.days)))

    @classmethod
    def fit(cls, inputs: Inputs, basis: CaseBasis, cases: xr.Dataset) -> "PathModel":
        """All of it, from nothing after the basis's cut-off. `cases` are those of the training."""
        known = inputs.until(basis.cut_off)
        statistical = cls.from_record(known, basis)
        index = known.definition.unfiltered_index(known.analysis, known.days)
        return cls(
            basis,
            statistical.analogues,
            statistical._calibrate(known.index, cases),
            fit_classifier(known.definition, known.days, index),
        )

    def to_arrays(self) -> Arrays:
        arrays = nest("analogues", self.analogues.to_arrays()) | nest("classic", self.classic or {})
        return arrays | nest(
            "calibration", self.calibration.to_arrays() if self.calibration else {}
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays, basis: CaseBasis) -> "PathModel":
        calibration = unnest("calibration", arrays)
        return cls(
            basis,
            Analogues(**unnest("analogues", arrays)),
            Calibration(**calibration) if calibration else None,
            unnest("classic", arrays) or None,
        )

    def trajectories(self, case: xr.Dataset, table: xr.Dataset) -> Trajectories:
        """The paths of the one start in `case`, whose forecast is `table`. They never vary."""
        start = as_days(case["start"])[0]
        raw = self.analogues.stretches(start) + _warming(self.basis, start + RAW_LEADS)[:, None]
        climatology = low_passed(raw)
        paths = climatology + low_passed(
            self.analogues.carry_forward(month(start), _past(case) - raw)
        )

        mean = climatology.mean(axis=1)
        ensembles = _anomalies(case, mean)
        calibrated = {
            name: members
            for name, members in ensembles.items()
            if table["model_trusted"].sel(model=name).item()
            and self.calibration
            and self.calibration.knows(name)
        }
        raw_weights = {
            name: weights
            for name in ensembles
            if name not in calibrated and (weights := _raw_weights(case, table, name)).any()
        }
        rng = np.random.default_rng([start.item().toordinal(), 1])
        if self.calibration and calibrated:
            paths = mean[:, None] + self.calibration.apply(paths - mean[:, None], calibrated, rng)
        if raw_weights:
            members = [ensembles[name] for name in raw_weights]
            weekly = np.array(list(raw_weights.values()))
            paths = mean[:, None] + steered(paths - mean[:, None], members, weekly, rng)

        shares = table["forecast"].sel(quantity="share_active").isel(start=0)
        return Trajectories(
            label_paths(agree_with(paths, shares.sel({"method": HEADLINE}).values)),
            label_paths(agree_with(climatology, shares.sel({"method": "climatology"}).values)),
            (*calibrated, *raw_weights),
            label_classifier(self.classic) if self.classic else None,
            self.analogues.member_days(start),
        )

    def _calibrate(self, index: xr.DataArray, cases: xr.Dataset) -> Calibration | None:
        if not (runs := _corrected_members(cases)):
            return None
        has_run = np.any([rows for rows, _ in runs.values()], axis=0)
        starts = as_days(cases["start"])[has_run]
        raw = self.analogues.mean_stretches(starts)
        raw += _warming(self.basis, starts + RAW_LEADS[:, None])
        difference = _past(cases)[:, has_run] - raw
        for number in np.unique(month(starts)):
            rows = month(starts) == number
            difference[:, rows] = self.analogues.carry_forward(number, difference[:, rows])
        climatology, statistical = (low_passed(x).swapaxes(0, 1) for x in (raw, difference))

        summaries = {}
        for name, (rows, members) in runs.items():
            anomalies = np.full((len(starts), *members.shape[1:]), np.nan, np.float32)
            anomalies[rows[has_run]] = members
            anomalies -= climatology[:, None, : members.shape[2]]
            summaries[name] = Summary.of(continued(anomalies))
        observed = observed_paths(index, starts).values - climatology
        return Calibration.fit(observed, statistical, summaries, case_weights(starts))


def _warming(basis: CaseBasis, days: np.ndarray) -> np.ndarray:
    return basis.shift_since_cut_off(days).astype(np.float32)


def _past(cases: xr.Dataset) -> np.ndarray:
    """(raw lead, start, regime): the unfiltered index, NaN on each day that is not yet known."""
    past = cases["past"].reindex(past_lead=RAW_LEADS)
    return past.transpose("past_lead", "start", "regime").values


def _corrected_members(cases: xr.Dataset) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By model: which starts have a corrected run, and those runs' members by lead from 0."""
    found = {}
    for model in models_of(cases):
        runs = of_model(cases, model)
        if (rows := present(runs, "corrected ensemble")).any():
            found[model] = rows, runs["member_path"].values[runs["corrected"].values]
    return found


def _anomalies(case: xr.Dataset, mean: np.ndarray) -> dict[str, np.ndarray]:
    """By model that has two or more: its whole members, less climatology's (lead, regime) mean."""
    found = {}
    for row, model in enumerate(case["run_model"].values.tolist()):
        members = case["member_path"].values[row]
        anomalies = continued(members - mean[: members.shape[1]])
        if (whole := np.isfinite(anomalies).all(axis=(1, 2))).sum() > 1:
            found[model] = anomalies[whole]
    return found


def _raw_weights(case: xr.Dataset, table: xr.Dataset, model: str) -> np.ndarray:
    """By week, the headline's weight of a model whose raw members alone speak for it."""
    method = model_method("ensemble", model, models_of(case))
    weights = table["weight"].where(table["uncalibrated"], 0).isel(start=0)
    return weights.reindex({"method": [method]}, fill_value=0).values[0]

"""Trajectories for unseen winters of a simulated world whose two models have too little spread."""

from dataclasses import replace

import numpy as np

from postproc.calendar import season
from postproc.cases.table import build_cases, of_first_model
from postproc.evaluation.trajectories import held_out_views
from postproc.evaluation.trajectory_tables import trajectory_tables
from postproc.methods.base import Options
from postproc.model.forecast import forecast
from postproc.model.training import train
from postproc.trajectories.generation import PathModel
from postproc.verification.scores import brier_parts, reliability_table
from tasks.sources.simulated.world import SimulatedModel
from tests.memory_world import FIRST_DAY, world_inputs

MODELS = {
    "long": (SimulatedModel(), "Mon"),
    "short": (SimulatedModel(stream=1, last_lead=35), "Mon"),
}


class Trial:
    def __init__(self, trained_years, scored_years):
        cut_off = np.datetime64(f"{FIRST_DAY.year + trained_years}-06-30")
        self.inputs = world_inputs(trained_years + scored_years, models=MODELS)
        methods = ("calibrated_ensemble", "calibrated_ensemble_short")
        training = train(self.inputs, cut_off, Options(methods=methods))
        self.model = training.model
        fitted = PathModel.fit(self.inputs, self.model.basis, training.cases)
        self.paths = PathModel.from_arrays(fitted.to_arrays(), self.model.basis)
        days = self.inputs.days
        starts = days[(days > cut_off) & (season(days) == 0) & np.is_busday(days, "Mon")]
        self.cases = build_cases(self.inputs, starts, self.model.basis)
        table = forecast(self.model, self.cases)
        self.views = held_out_views(self.paths, self.cases, table, self.inputs.index)
        self.tables = {
            n: t.query("season == 'all'") for n, t in trajectory_tables(self.views).items()
        }

    def trajectories(self, start, **changes):
        case = build_cases(
            replace(self.inputs, **changes), np.array([start], "M8[D]"), self.model.basis
        )
        return self.paths.trajectories(case, forecast(self.model, case))

    def daily_scores(self, leads):
        """The Brier score of `active` and its reliability term, for the paths and raw members."""
        probability, _, observed = (
            self.views["active"].sel(lead=list(leads)).transpose("source", ...).values
        )
        members = of_first_model(self.cases)["member_index"].sel(
            run=self.views["start"], lead=list(leads)
        )
        forecasts = {"trajectories": probability, "raw": (members > 1).mean("member").values}
        return {
            name: {
                "brier": round(float(np.mean((forecast - observed) ** 2)), 4),
                "reliability": round(
                    brier_parts(reliability_table(forecast, observed))["reliability"], 4
                ),
            }
            for name, forecast in forecasts.items()
        }

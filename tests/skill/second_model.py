"""What a second model adds on unseen winters, to the blend and to a plain regression."""

from dataclasses import replace

import numpy as np

from postproc.arrays import one_thread
from postproc.calendar import as_days
from postproc.cases.basis import CaseBasis
from postproc.cases.table import build_cases, of_model
from postproc.model.forecast import forecast
from postproc.model.training import train
from postproc.regimes.activity import observed_outcomes
from tasks.sources.simulated.world import SimulatedModel
from tests.memory_world import FIRST_DAY, world_inputs

# The world itself, run again from each start. Scoring against its many outcomes, and not the one
# that happened, removes sampling noise that would be larger than the gain to be measured.
REPLICAS = {
    f"replica {number}": SimulatedModel(10 + number, 31, 0, 0, coupling=1, spread=1)
    for number in range(3)
}


def two_model_trial(years, unseen, *, seed, error):
    """Two equally good models. The second is shorter, and has reforecasts on Wednesdays only.

    Returns:
        The inputs, the cut-off, and week 3's expected `share_active` for each later start.
    """
    cut_off = np.datetime64(f"{FIRST_DAY.year + years}-06-30")
    long, short = SimulatedModel(0, 46, error), SimulatedModel(1, 35, error, drift_metres=15)
    past = {"long": (long, "Mon Thu"), "short": (short, "Wed")}
    reforecasts = world_inputs(years, seed=seed, models=past).runs
    later = {n: (m, "Mon Thu") for n, m in ({"long": long, "short": short} | REPLICAS).items()}
    inputs = world_inputs(years + unseen, seed=seed, models=later, first_run=cut_off)
    real_time = [replace(run, reforecast=False) for run in inputs.runs]

    replicas = replace(inputs, runs=tuple(run for run in real_time if run.model in REPLICAS))
    starts = np.unique([run.start for run in real_time])
    cases = build_cases(replicas, starts, CaseBasis.fit(replicas, cut_off))
    expected = cases["ensemble_share_active"].sel(week=3).groupby("run").mean()
    runs = (*reforecasts, *(run for run in real_time if run.model not in REPLICAS))
    return replace(inputs, runs=runs), cut_off, expected


def second_model_gains(inputs, cut_off, expected, options):
    """The fall in week 3's expected squared error, as a share of climatology's."""
    starts, observed = as_days(expected["run"]), expected.values
    errors = {}
    for count, given in ((1, replace(inputs, runs=tuple(inputs.runs_of("long")))), (2, inputs)):
        training = train(given, cut_off, options)
        with one_thread():
            cases = build_cases(given, starts, training.model.basis)
            table = forecast(training.model, cases)["forecast"].sel(quantity="share_active", week=3)
        for name in ("blend", "regression_all"):
            errors[name, count] = np.mean((table.sel({"method": name}).values - observed) ** 2)

    past = training.out_of_fold["forecast"].sel(quantity="share_active", week=3)
    target = training.outcomes["share_active"].sel(week=3) - past.sel({"method": "climatology"})
    climatology = table.sel({"method": "climatology"}).values
    for models in (["long"], ["long", "short"]):
        known = _mean_indices(training.cases, models)
        rows = np.isfinite(known).all(axis=1)
        slopes = np.linalg.lstsq(known[rows], target.values.ravel()[rows])[0]
        share = climatology + (_mean_indices(cases, models) @ slopes).reshape(observed.shape)
        errors["plain", len(models)] = np.mean((share.clip(0, 1) - observed) ** 2)
    outcomes = observed_outcomes(inputs.index, starts)["share_active"].sel(week=3)
    reference = np.nanmean((climatology - outcomes.values) ** 2)
    return {
        name: float((errors[name, 1] - errors[name, 2]) / reference)
        for name in ("blend", "regression_all", "plain")
    }


def _mean_indices(cases, models):
    """One row for each start and regime, with a column for each model's week-3 mean index."""
    means = (of_model(cases, model)["ensemble_mean_index"].sel(week=3) for model in models)
    return np.column_stack([x.reindex(run=cases["start"].values).values.ravel() for x in means])

import numpy as np
from scipy.signal import lfilter

from postproc.cases.basis import CaseBasis
from postproc.learning.network_output import predict_networks
from postproc.learning.networks import train_networks
from postproc.learning.selection import (
    MAX_PREDICTORS,
    network_scorer,
    ridge_scorer,
    select_stepwise,
)
from postproc.methods.base import Options
from postproc.methods.climatology import Climatology, with_climatology
from postproc.methods.network import Network, chosen_predictors
from postproc.model.training import training_cases
from tests.memory_world import world_inputs

WINTERS, STARTS = 20, 43
WINTER = np.repeat(np.arange(WINTERS), STARTS)


def red_noise(rng, memory, *shape):
    shocks = rng.normal(size=(*shape, WINTERS, 50 + STARTS))
    values = lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[..., 50:]
    return values.reshape(*shape, -1)


def fit_and_predict(inputs, targets, rows):
    return predict_networks(train_networks(inputs, targets, rows=rows, seeds=1, seed=0), inputs)


def test_forty_unrelated_predictors_give_no_nested_skill():
    rng, worlds = np.random.default_rng(0), 30
    targets = (red_noise(rng, 0.7, worlds) - 0.5).clip(0, 1)
    inputs = red_noise(rng, 0.9, worlds, 40).swapaxes(1, 2)
    forecast, usual, apparent = np.empty_like(targets), np.empty_like(targets), []
    for outer in range(4):
        train = outer != WINTER % 4
        weights = np.full((worlds, train.sum()), 0.2)
        score = ridge_scorer(inputs[:, train], targets[:, train], weights, WINTER[train] // 4 % 4)
        chosen = np.zeros((worlds, len(WINTER), MAX_PREDICTORS))
        for world, own in enumerate(select_stepwise(score, worlds, 40)):
            chosen[world, :, : len(own)] = inputs[world][:, own]
            error = score(np.array([world]), np.array([[own]])).item()
            apparent.append(1 - error / targets[world, train].var())
        rows = np.broadcast_to(train, targets.shape)
        forecast[:, ~train] = fit_and_predict(chosen, targets, rows)[:, ~train]
        usual[:, ~train] = targets[:, train].mean(axis=1, keepdims=True)
    nested = 1 - ((forecast - targets) ** 2).mean(1) / ((usual - targets) ** 2).mean(1)
    print(f"apparent {np.mean(apparent):+.3f}, nested {nested.mean():+.3f}")
    # Scored on the folds that chose them, the same predictors do look skilful.
    assert nested.mean() <= 0 < np.mean(apparent)


def test_exhaustive_selection_finds_what_a_linear_screen_cannot():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1, len(WINTER), 3))
    targets = (0.3 * inputs[..., 2] ** 2 + 0.05 * inputs[..., 0]).clip(0, 1)
    arguments = inputs, targets, np.ones_like(targets), WINTER % 4
    exhaustive = network_scorer(*arguments, fit_and_predict=fit_and_predict)
    assert select_stepwise(exhaustive, 1, 3)[0][0] == 2
    assert select_stepwise(ridge_scorer(*arguments), 1, 3)[0][0] == 0


def test_selection_finds_the_simulated_worlds_planted_predictors():
    # Each effect is about 1% of the variance, which takes a century to show at five sigma.
    inputs, options = world_inputs(100, ensemble=False), Options()
    cases, outcomes = training_cases(inputs, CaseBasis.fit(inputs, inputs.days[-1]))
    cases = with_climatology(cases, Climatology("climatology").fit(cases, outcomes, options))
    folds = np.where(cases["season"] == 0, cases["year"] % 4, -1)
    network = Network("network").chosen_on(cases.drop_dims("run"), outcomes, options, folds)
    picks = chosen_predictors({"winter/chosen": network.chosen["winter"]})
    first = {regime: " ".join(names[:4]) for _, week, regime, names in picks if week == 3}
    print(first)
    # The vortex acts on ZO and GL, the MJO on ZO, GL and ScBL, and `nao` on nothing.
    assert all("spv" in first[regime] for regime in ("ZO", "GL"))
    assert all("mjo" in first[regime] for regime in ("ZO", "GL", "ScBL"))
    assert not any(names.startswith("nao") for names in first.values())

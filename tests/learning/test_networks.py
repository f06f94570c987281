from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from postproc.learning.network_output import predict_networks
from postproc.learning.network_rows import split_rows
from postproc.learning.networks import (
    Progress,
    Schedule,
    epoch_draws,
    initial_weights,
    train_networks,
)

BRIEF = Schedule(max_epochs=3)
PARAMETERS = [f"{x}_{part}" for x in ("first", "second", "output") for part in ("kernel", "bias")]


def noise(problems=2, rows=100, predictors=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(problems, rows, predictors)), rng.random((problems, rows))


def train(inputs, targets, **options):
    return train_networks(inputs, targets, **{"seeds": 2, "seed": 0, "schedule": BRIEF, **options})


def assert_identical(one, other):
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


@pytest.mark.parametrize(("predictors", "expected"), [(1, 1185), (8, 1633)])
def test_a_network_has_64n_plus_1121_parameters(predictors, expected):
    weights = train(*noise(problems=3, predictors=predictors))
    assert sum(weights[name][0, 0].size for name in PARAMETERS) == expected
    assert all(x.shape[:2] == (3, 2) and x.dtype == np.float32 for x in weights.values())


def test_the_last_fifth_of_the_usable_rows_validates():
    rows = np.ones((1, 1720), dtype=bool)
    rows[0, 1100:1530] = False
    training, validation = split_rows(rows, None, 0.2)
    assert (training.sum(), validation.sum()) == (1032, 258)
    assert np.flatnonzero(training).max() < np.flatnonzero(validation).min()


@pytest.fixture
def one_thread():
    """On a busy machine, PyTorch's threads spend a tiny network's time waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def autograd_twin(inputs, targets, split, member, seeds, schedule):
    """One network trained the ordinary way, from the same random numbers."""
    used = np.ones((1, inputs.shape[1]), dtype=bool)
    start = initial_weights(used, targets[:split].mean(keepdims=True), seeds, 0)
    layers = [layer[member].clone().requires_grad_() for layer in start]
    first, second, second_bias, output, output_bias = layers
    x, y = torch.tensor(inputs).float(), torch.tensor(targets).float()

    def forecast(rows, mask=1.0):
        hidden = torch.relu(x[rows] @ first[:-1] + first[-1]) * mask
        return torch.sigmoid(torch.relu(hidden @ second.T + second_bias.T) @ output.T + output_bias)

    adam = torch.optim.Adam(layers, lr=schedule.learning_rate)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        adam, factor=0.5, patience=schedule.rate_patience - 1, threshold=0
    )
    losses, forecasts = [], []
    for epoch in range(schedule.max_epochs):
        orders, kept = epoch_draws(0, epoch, seeds, split, schedule)
        for rows, mask in zip(torch.tensor(orders[member]).split(32), kept, strict=True):
            adam.zero_grad()
            outputs = forecast(rows, torch.tensor(mask[: len(rows)]) / 0.8)[:, 0]
            torch.nn.functional.mse_loss(outputs, y[rows]).backward()
            adam.step()
        forecasts.append(forecast(slice(None))[:, 0].detach().numpy())
        losses.append(np.mean((forecasts[-1] - targets)[split:] ** 2))
        plateau.step(losses[-1])
        if epoch - np.argmin(losses) == schedule.patience:
            break
    return forecasts[np.argmin(losses)], min(losses), len(losses)


def test_each_network_trains_and_stops_as_it_would_alone_under_autograd(one_thread):
    inputs, targets = noise(problems=3, rows=150)
    targets[0] = inputs[0, :, 0] > 0
    counts = np.array([150, 50, 90])
    schedule = Schedule(max_epochs=15, patience=4, rate_patience=1)
    rows = np.arange(150) < counts[:, None]
    weights = train(inputs, targets, rows=rows, seeds=3, schedule=schedule)
    assert weights["epochs"].min() < weights["epochs"].max() == 15

    for problem, count in enumerate(counts):
        own = inputs[problem, :count], targets[problem, :count]
        twins = [autograd_twin(*own, count * 4 // 5, member, 3, schedule) for member in range(3)]
        forecasts, losses, epochs = zip(*twins, strict=True)
        ours = predict_networks(weights, inputs)[problem, :count]
        np.testing.assert_allclose(ours, np.mean(forecasts, axis=0), atol=1e-5)
        np.testing.assert_allclose(weights["validation_loss"][problem], losses, atol=1e-5)
        np.testing.assert_array_equal(weights["epochs"][problem], epochs)


def test_the_rate_halves_after_five_idle_epochs_and_training_stops_after_ten():
    progress, rates = Progress(2, Schedule()), []
    for epoch in range(11):
        assert progress.running().tolist() == [0, 1]
        progress.record(np.arange(2), np.array([1.0, 1.0 - 0.01 * epoch]))
        rates.append(progress.rates.tolist())
    assert rates[:10] == [[1e-3, 1e-3]] * 5 + [[5e-4, 1e-3]] * 5
    assert progress.running().tolist() == [1]


def test_the_rate_has_a_floor():
    progress = Progress(1, Schedule(rate_patience=1, patience=50))
    for _ in range(20):
        progress.record(np.arange(1), np.ones(1))
    assert progress.rates[0] == 1e-6


def test_dropout_drops_a_fifth_of_the_units():
    _, kept = epoch_draws(0, 0, 1, 3200, Schedule())
    assert abs(kept.mean() - 0.8) < 5 * np.sqrt(0.8 * 0.2 / kept.size)


def test_training_starts_from_glorot_weights_and_the_training_mean():
    inputs, targets = noise()
    weights = train(inputs, targets, seeds=20, schedule=Schedule(max_epochs=1, learning_rate=1e-12))
    for layer, fans in (("first", 3 + 64), ("second", 64 + 16), ("output", 16 + 1)):
        assert 0.95 < np.abs(weights[f"{layer}_kernel"]).max() / np.sqrt(6 / fans) < 1.0001
    at_average_inputs = predict_networks(weights, np.zeros((2, 1, 3)))[:, 0]
    np.testing.assert_allclose(at_average_inputs, targets[:, :80].mean(axis=1), atol=1e-6)


def test_a_signal_that_no_linear_model_can_see_is_learned():
    inputs, chance = noise(problems=1, rows=2500)
    truth = np.where(inputs[..., 0] * inputs[..., 1] > 0, 0.8, 0.2)
    weights = train(inputs[:, :1500], (chance < truth)[:, :1500], schedule=Schedule())
    errors = (predict_networks(weights, inputs) - truth)[:, 1500:]
    assert np.mean(errors**2) < 0.5 * truth.var()


def test_excluded_rows_have_no_influence():
    inputs, targets = noise()
    rows = np.random.default_rng(1).random(targets.shape) < [[0.9], [0.5]]
    clean = train(inputs, targets, rows=rows)
    inputs[~rows], targets[~rows] = np.nan, np.nan
    assert_identical(clean, train(inputs, targets, rows=rows))


def test_named_validation_rows_are_scored_but_never_fitted():
    inputs, targets = noise()
    validation = np.tile(np.arange(100) % 3 == 0, (2, 1))
    options = {"validation": validation, "seeds": 1, "schedule": Schedule(max_epochs=1)}
    before = train(inputs, targets, **options)
    targets[validation] = 0
    after = train(inputs, targets, **options)
    assert_identical({name: before[name] for name in PARAMETERS}, after)
    losses = np.mean(predict_networks(after, inputs) ** 2, axis=1, where=validation)
    np.testing.assert_allclose(after["validation_loss"][:, 0], losses, rtol=1e-5)


def test_padding_and_company_change_nothing():
    inputs, targets = noise(problems=30)
    alone = predict_networks(train(inputs[-1:], targets[-1:]), inputs[-1:])
    padded = train(np.insert(inputs, [1, 3], 0, axis=2), targets)
    together = predict_networks(padded, np.insert(inputs, [1, 3], 9, axis=2))
    np.testing.assert_allclose(together[-1:], alone, atol=1e-5)


def test_the_seed_alone_decides_the_result_in_any_thread():
    inputs, targets = noise(problems=20)
    threads = torch.get_num_threads()
    first = train(inputs, targets)
    torch.manual_seed(1)
    np.random.seed(1)
    with ThreadPoolExecutor(2) as callers:
        again, other = callers.map(lambda seed: train(inputs, targets, seed=seed), [0, 1])
    assert_identical(first, again)
    assert not np.array_equal(first["first_kernel"], other["first_kernel"])
    assert not np.array_equal(first["first_kernel"][:, 0], first["first_kernel"][:, 1])
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": np.ones((100, 3))}, "inputs must have shape"),
        ({"inputs": np.full((2, 100, 3), np.nan)}, "inputs must be finite"),
        ({"targets": np.ones((2, 99))}, "targets must have shape"),
        ({"targets": np.full((2, 100), 1.5)}, r"targets must lie in \[0, 1\]"),
        ({"rows": np.ones((2, 100))}, "rows must be boolean"),
        ({"rows": np.arange(100) < [[100], [1]]}, r"problems \[1\] lack training or validation"),
        ({"seeds": 0}, "seeds must be at least 1"),
    ],
)
def test_bad_training_data_are_refused(change, message):
    inputs, targets = noise()
    with pytest.raises(ValueError, match=message):
        train(**{"inputs": inputs, "targets": targets, **change})


@pytest.mark.parametrize(("name", "value"), [("max_epochs", 0), ("dropout", 1.0)])
def test_a_bad_schedule_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        Schedule(**{name: value})


def test_a_gap_spoils_only_its_own_forecast_and_other_predictors_are_refused():
    inputs, targets = noise()
    weights = train(inputs, targets)
    inputs[1, 7, 0] = np.nan
    assert np.argwhere(np.isnan(predict_networks(weights, inputs))).tolist() == [[1, 7]]
    with pytest.raises(ValueError, match=r"shape \(2, rows, 3\)"):
        predict_networks(weights, inputs[..., :2])

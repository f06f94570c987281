"""One step of predictor selection: our training against batched autograd."""

import json
import time

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from postproc.learning.network_output import predict_networks
from postproc.learning.networks import Schedule, initial_weights, train_networks

TARGET = 3.0
CANDIDATES, FOLDS, SEEDS, CASES = 40, 4, 10, 1720
ALREADY_CHOSEN = 7


def selection_step() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Inputs, targets and usable rows for every (candidate, fold), with a modest signal."""
    rng = np.random.default_rng(0)
    chosen = rng.normal(size=(CASES, ALREADY_CHOSEN))
    candidates = rng.normal(size=(CANDIDATES, CASES, 1))
    signal = 0.5 * chosen[:, 0] + 0.3 * chosen[:, 1] * chosen[:, 2] + 0.3 * candidates[0, :, 0]
    target = rng.binomial(7, expit(signal - 2 + rng.normal(scale=1.5, size=CASES))) / 7
    inputs = np.concatenate([np.tile(chosen, (CANDIDATES, 1, 1)), candidates], axis=2)
    rows = np.arange(CASES) * FOLDS // CASES != np.arange(FOLDS)[:, None]
    return (
        inputs.repeat(FOLDS, axis=0).astype(np.float32),
        np.tile(target, (CANDIDATES * FOLDS, 1)).astype(np.float32),
        np.tile(rows, (CANDIDATES, 1)),
    )


def forward(weights: list[Tensor], inputs: Tensor, kept: Tensor | None = None) -> Tensor:
    """Outputs (network, row) of inputs (network, row, predictor), with `kept` as dropout mask."""
    first, first_bias, second, second_bias, output, output_bias = weights
    hidden = torch.baddbmm(first_bias, inputs, first).relu_()
    hidden = hidden if kept is None else hidden * kept
    hidden = torch.baddbmm(second_bias, hidden, second).relu_()
    return torch.baddbmm(output_bias, hidden, output).sigmoid()[..., 0]


def starting_weights(inputs: Tensor, targets: Tensor) -> list[Tensor]:
    used = np.ones((len(inputs), inputs.shape[2]), dtype=bool)
    ours = initial_weights(used, targets.mean(dim=1).numpy(), SEEDS, seed=0)
    layers = ours.first[:, :-1], ours.first[:, -1:], *(layer.mT for layer in ours[1:])
    return [layer.contiguous() for layer in layers]


def batched_autograd(inputs: Tensor, targets: Tensor) -> tuple[list[Tensor], Tensor]:
    """Train all networks at once with `bmm`, autograd and fused Adam. Returns weights and epochs.

    Stopped networks leave the batch. To spare the peer work, all networks share one learning rate,
    one order of rows and one dropout mask.
    """
    schedule = Schedule()
    split = round(inputs.shape[1] * (1 - schedule.validation_share))
    weights = starting_weights(inputs[:, :split], targets[:, :split])
    inputs, targets = inputs.repeat_interleave(SEEDS, 0), targets.repeat_interleave(SEEDS, 0)
    best = [layer.clone() for layer in weights]
    best_losses = torch.full((len(inputs),), torch.inf)
    best_epochs, epochs = torch.zeros(2, len(inputs), dtype=torch.long)
    running = torch.arange(len(inputs))
    optimiser = adam_for(weights)
    for epoch in range(1, schedule.max_epochs + 1):
        order = torch.randperm(split)
        batches = (values[:, order].split(schedule.batch_size, 1) for values in (inputs, targets))
        for batch, batch_targets in zip(*batches, strict=True):
            kept = torch.dropout(torch.ones(batch.shape[1], 64), schedule.dropout, train=True)
            optimiser.zero_grad()
            (forward(weights, batch, kept) - batch_targets).square().mean(dim=1).sum().backward()
            optimiser.step()
        with torch.no_grad():
            parts = inputs[:, split:].split(schedule.batch_size, 1)
            outputs = torch.cat([forward(weights, part) for part in parts], dim=1)
            losses = (outputs - targets[:, split:]).square().mean(dim=1)
            gained = losses < best_losses[running]
            best_losses[running[gained]], best_epochs[running[gained]] = losses[gained], epoch
            for best_layer, layer in zip(best, weights, strict=True):
                best_layer[running[gained]] = layer[gained]
        epochs[running] = epoch
        patient = epoch - best_epochs[running] < schedule.patience
        if not patient.any():
            break
        if not patient.all():
            running, inputs, targets = running[patient], inputs[patient], targets[patient]
            weights, optimiser = keep_networks(weights, optimiser, patient)
    return best, epochs


def adam_for(weights: list[Tensor]) -> torch.optim.Adam:
    parameters = [layer.requires_grad_() for layer in weights]
    return torch.optim.Adam(parameters, lr=Schedule().learning_rate, fused=True)


def keep_networks(
    weights: list[Tensor], optimiser: torch.optim.Adam, kept: Tensor
) -> tuple[list[Tensor], torch.optim.Adam]:
    fewer = [layer.detach()[kept] for layer in weights]
    new_optimiser = adam_for(fewer)
    for old, new in zip(weights, fewer, strict=True):
        state = optimiser.state[old].items()
        new_optimiser.state[new] = {name: x[kept] if x.ndim else x for name, x in state}
    return fewer, new_optimiser


def measure() -> dict[str, float]:
    """Time both on all cores. The peer's time is scaled to the number of epochs that we ran."""
    inputs, targets, rows = selection_step()

    def by_problem(values: np.ndarray, chosen: np.ndarray) -> Tensor:
        return torch.from_numpy(values[chosen].reshape(len(values), -1, *values.shape[2:]))

    train_networks(inputs[:1], targets[:1], seeds=1, seed=0)
    start = time.perf_counter()
    weights = train_networks(inputs, targets, rows=rows, seeds=SEEDS, seed=0)
    ours_seconds = time.perf_counter() - start

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    training = by_problem(inputs, rows), by_problem(targets, rows)
    batched_autograd(*(values[:1] for values in training))
    start = time.perf_counter()
    peer_weights, peer_epochs = batched_autograd(*training)
    peer_seconds = time.perf_counter() - start
    peer_seconds *= float(weights["epochs"].sum()) / peer_epochs.sum().item()

    held_out, outcomes = by_problem(inputs, ~rows), by_problem(targets, ~rows).numpy()
    peer = forward(peer_weights, held_out.repeat_interleave(SEEDS, 0)).numpy()
    # Like for like: single networks, not the mean of ten.
    singles = ({name: x[:, k : k + 1] for name, x in weights.items()} for k in range(SEEDS))
    ours = np.stack([predict_networks(single, held_out.numpy()) for single in singles])
    climatology = targets.mean(axis=1, where=rows, keepdims=True)
    return {
        "ratio": peer_seconds / ours_seconds,
        "target": TARGET,
        "ours_seconds": ours_seconds,
        "peer_seconds": peer_seconds,
        "cores": torch.get_num_threads(),
        "networks": weights["epochs"].size,
        "ours_mean_epochs": float(weights["epochs"].mean()),
        "peer_mean_epochs": peer_epochs.double().mean().item(),
        "ours_held_out_mse": float(np.mean((ours - outcomes) ** 2)),
        "peer_held_out_mse": float(np.mean((peer - outcomes.repeat(SEEDS, axis=0)) ** 2)),
        "climatology_held_out_mse": float(np.mean((climatology - outcomes) ** 2)),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

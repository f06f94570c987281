"""One step of predictor selection: batched training against a plain PyTorch loop."""

import copy
import json
import time

import numpy as np
import torch
from scipy.special import expit, logit
from torch import nn

from postproc.learning.network_output import predict_networks
from postproc.learning.networks import Schedule, train_networks

TARGET = 60.0
CANDIDATES, FOLDS, SEEDS, CASES = 40, 4, 10, 1720
ALREADY_CHOSEN = 7
PEER_SAMPLE = 40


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


def plain_loop(inputs: torch.Tensor, targets: torch.Tensor) -> tuple[nn.Module, int]:
    """The same network, start and schedule, without even a DataLoader; also gives its epochs."""
    schedule = Schedule()
    split = round(len(inputs) * (1 - schedule.validation_share))
    layers = nn.Linear(inputs.shape[1], 64), nn.Linear(64, 16), nn.Linear(16, 1)
    for layer in layers:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    nn.init.constant_(layers[2].bias, logit(targets[:split].mean().item()))
    dropout = nn.Dropout(schedule.dropout)
    model = nn.Sequential(
        layers[0], nn.ReLU(), dropout, layers[1], nn.ReLU(), layers[2], nn.Sigmoid()
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=schedule.learning_rate)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser,
        factor=schedule.rate_factor,
        patience=schedule.rate_patience - 1,  # PyTorch cuts once its patience is exceeded
        threshold=0,
        min_lr=schedule.min_learning_rate,
    )
    best_loss, best_epoch, best_state = np.inf, 0, model.state_dict()
    for epoch in range(1, schedule.max_epochs + 1):
        model.train()
        for batch in torch.randperm(split).split(schedule.batch_size):
            optimiser.zero_grad()
            nn.functional.mse_loss(model(inputs[batch]), targets[batch]).backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            loss = nn.functional.mse_loss(model(inputs[split:]), targets[split:]).item()
        plateau.step(loss)
        if loss < best_loss:
            best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= schedule.patience:
            break
    model.load_state_dict(best_state)
    return model, epoch


def measure() -> dict[str, float]:
    """Time both. The peer's time per epoch is scaled to the number of epochs that we ran."""
    inputs, targets, rows = selection_step()
    # Stepping by one more than a multiple of FOLDS visits every fold equally.
    sample = np.arange(PEER_SAMPLE) * (FOLDS + 1) % len(inputs)
    tensors = torch.from_numpy(inputs), torch.from_numpy(targets)[..., None]

    train_networks(inputs[:1], targets[:1], seeds=1, seed=0)
    start = time.perf_counter()
    weights = train_networks(inputs, targets, rows=rows, seeds=SEEDS, seed=0)
    ours_seconds = time.perf_counter() - start

    torch.manual_seed(0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # A lone network this small is fastest on one thread.
    plain_loop(tensors[0][0], tensors[1][0])
    start = time.perf_counter()
    fits = [plain_loop(*(tensor[i, rows[i]] for tensor in tensors)) for i in sample]
    sample_seconds = time.perf_counter() - start
    torch.set_num_threads(threads)
    peer_epochs = np.array([epochs for _, epochs in fits])
    peer_seconds = sample_seconds / peer_epochs.sum() * float(weights["epochs"].sum())

    def held_out_mse(forecasts: np.ndarray) -> float:
        return float(((forecasts - targets[sample]) ** 2)[~rows[sample]].mean())

    with torch.no_grad():
        peer = [model(tensors[0][i])[:, 0] for i, (model, _) in zip(sample, fits, strict=True)]
    # Like for like: single networks, not the mean of ten.
    singles = [
        predict_networks(
            {name: x[sample, k : k + 1] for name, x in weights.items()}, inputs[sample]
        )
        for k in range(SEEDS)
    ]
    climatology = targets.mean(axis=1, where=rows, keepdims=True)[sample]
    return {
        "ratio": peer_seconds / ours_seconds,
        "target": TARGET,
        "ours_seconds": ours_seconds,
        "peer_seconds": peer_seconds,
        "networks": weights["epochs"].size,
        "peer_sample": PEER_SAMPLE,
        "ours_mean_epochs": float(weights["epochs"].mean()),
        "peer_mean_epochs": float(peer_epochs.mean()),
        "ours_held_out_mse": float(np.mean([held_out_mse(single) for single in singles])),
        "peer_held_out_mse": held_out_mse(torch.stack(peer).numpy()),
        "climatology_held_out_mse": held_out_mse(climatology),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

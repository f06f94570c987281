"""Training of many small networks at once, each with its own rate and early stopping.

The network is inputs -> 64 ReLU -> dropout -> 16 ReLU -> 1 sigmoid, fitted by Adam to the mean
squared error. ``network_output.predict_networks`` applies the result.

References:
    Section 2.7 of https://arxiv.org/abs/2505.02680
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
import torch
from scipy.special import logit

from postproc.errors import InputError
from postproc.learning.network_batch import (
    FIRST_UNITS,
    SECOND_UNITS,
    FusedAdam,
    Layers,
    NetworkBatch,
)
from postproc.learning.network_rows import RowTable, split_rows

# Enough networks to hide the cost of calling PyTorch, few enough to stay in cache.
GROUP_SIZE = 128

_INITIAL_WEIGHTS, _SHUFFLE, _DROPOUT = range(3)
_ALL_CORES = threading.Lock()


@dataclass(frozen=True)
class Schedule:
    """How a network is trained; the defaults are the paper's.

    Attributes:
        max_epochs: Most passes through the training rows.
        patience: Epochs without a better validation loss before training stops.
        batch_size: Rows in one step.
        learning_rate: Adam's initial rate.
        rate_patience: Epochs without a better validation loss before the rate is cut.
        rate_factor: What a cut multiplies the rate by.
        min_learning_rate: The rate is never cut below this.
        dropout: Share of the first layer's units dropped in training.
        validation_share: Share of the rows, from the end, that validate by default.
    """

    max_epochs: int = 50
    patience: int = 10
    batch_size: int = 32
    learning_rate: float = 1e-3
    rate_patience: int = 5
    rate_factor: float = 0.5
    min_learning_rate: float = 1e-6
    dropout: float = 0.2
    validation_share: float = 0.2

    def __post_init__(self) -> None:
        for name in ("max_epochs", "patience", "batch_size", "learning_rate", "rate_patience"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)}")
        for name in ("rate_factor", "dropout", "validation_share"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be in [0, 1), not {getattr(self, name)}")


PAPER_SCHEDULE = Schedule()


class Progress:
    """Each network's learning rate and early stopping."""

    def __init__(self, count: int, schedule: Schedule) -> None:
        self._schedule = schedule
        self.rates = np.full(count, schedule.learning_rate)
        self.best_losses = np.full(count, np.inf)
        self.epochs = np.zeros(count, dtype=int)
        self._epochs_since_gain = np.zeros(count, dtype=int)

    def running(self) -> np.ndarray:
        """Indices of the networks that have not stopped."""
        patient = self._epochs_since_gain < self._schedule.patience
        return np.flatnonzero(patient & (self.epochs < self._schedule.max_epochs))

    def record(self, networks: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """Note an epoch's validation losses, and return the networks at their best so far."""
        schedule = self._schedule
        gained = losses < self.best_losses[networks]
        self.best_losses[networks[gained]] = losses[gained]
        self.epochs[networks] += 1
        waited = np.where(gained, 0, self._epochs_since_gain[networks] + 1)
        self._epochs_since_gain[networks] = waited
        cut = networks[~gained & (waited % schedule.rate_patience == 0)]
        floor = min(schedule.min_learning_rate, schedule.learning_rate)
        self.rates[cut] = np.maximum(self.rates[cut] * schedule.rate_factor, floor)
        return networks[gained]


def require_device(device: str) -> None:
    """Raise InputError if PyTorch cannot use the device."""
    try:
        torch.empty(0, device=device)
    except (AssertionError, RuntimeError) as error:
        raise InputError(
            f"training.device: PyTorch cannot use {device!r} ({str(error).splitlines()[0]})",
            'Set it to "cpu", or install a PyTorch for that device.',
        ) from None


def train_networks(
    inputs: np.ndarray,
    targets: np.ndarray,
    *,
    rows: np.ndarray | None = None,
    validation: np.ndarray | None = None,
    seeds: int,
    seed: int,
    schedule: Schedule = PAPER_SCHEDULE,
    device: str = "cpu",
) -> dict[str, np.ndarray]:
    """Train ``seeds`` networks for each problem, on ``torch.get_num_threads()`` cores.

    Problems share their random numbers, so that candidates are compared on their predictors
    rather than their luck. The same call on the same machine gives the same bits.

    Args:
        inputs: Standardised predictors (problem, row, predictor). A column that is zero in all
            training rows is padding and has no effect.
        targets: (problem, row), in [0, 1].
        rows: Boolean (problem, row): the rows that a problem may use. Others may hold anything.
        validation: Boolean (problem, row): which of those rows decide the rate and the
            stopping instead of training. By default the last of them.
        seeds: Independently initialised networks per problem.
        seed: Starts all random numbers.
        schedule: Epochs, rates and so on.
        device: A PyTorch device.

    Returns:
        Float32 arrays that lead with (problem, seed): ``<layer>_kernel`` and ``<layer>_bias``
        of the ``first``, ``second`` and ``output`` layers at the best epoch, that epoch's
        ``validation_loss``, and the ``epochs`` run.

    Raises:
        ValueError: If shapes disagree, a used value is not valid, or a problem lacks training
            or validation rows.
    """
    if inputs.ndim != 3 or 0 in inputs.shape[:2]:
        raise ValueError(f"inputs must have shape (problem, row, predictor), not {inputs.shape}")
    for name, array in (("targets", targets), ("rows", rows), ("validation", validation)):
        if array is not None and array.shape != inputs.shape[:2]:
            raise ValueError(f"{name} must have shape {inputs.shape[:2]}, not {array.shape}")
        if array is not None and name != "targets" and array.dtype != bool:
            raise ValueError(f"{name} must be boolean, not {array.dtype}")
    if seeds < 1:
        raise ValueError(f"seeds must be at least 1, not {seeds}")
    rows = np.ones(targets.shape, dtype=bool) if rows is None else rows
    training, validation = split_rows(rows, validation, schedule.validation_share)
    starved = np.flatnonzero(~training.any(axis=1) | ~validation.any(axis=1))
    if starved.size:
        raise ValueError(f"problems {starved.tolist()} lack training or validation rows")

    tables = RowTable(inputs, targets, training), RowTable(inputs, targets, validation)
    with _single_threaded_workers() as pool:
        # Even the set-up runs in a worker, so that PyTorch never starts threads of its own.
        trainer = pool.submit(_Trainer, *tables, seeds, seed, schedule, device).result()
        trainer.run(pool)
    return trainer.result()


@contextmanager
def _single_threaded_workers() -> Iterator[ThreadPoolExecutor]:
    """A thread per core: operations this small gain little from being split between cores."""
    # The thread count is also the default for new threads, so callers take turns to change it.
    with _ALL_CORES:
        cores = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(cores, initializer=_prepare_worker) as pool:
                yield pool
        finally:
            torch.set_num_threads(cores)


def _prepare_worker() -> None:
    torch.get_num_threads()  # A thread's first call adopts the default, which would undo the next.
    torch.set_num_threads(1)
    # Adam's averages for a dead unit decay into denormal numbers, which are slow.
    torch.set_flush_denormal(True)


def initial_weights(used: np.ndarray, mean_targets: np.ndarray, seeds: int, seed: int) -> Layers:
    """Glorot-uniform weights for each (problem, seed), zero for predictors not ``used``."""
    problems, predictors = used.shape
    rng = np.random.default_rng([seed, _INITIAL_WEIGHTS])
    second = rng.uniform(-1, 1, (seeds, SECOND_UNITS, FIRST_UNITS))
    output = rng.uniform(-1, 1, (seeds, 1, SECOND_UNITS))
    # Drawn last, a predictor at a time, so that padding changes no other draw.
    draws = rng.uniform(-1, 1, (predictors, seeds, FIRST_UNITS)).swapaxes(0, 1)
    first = np.zeros((problems, seeds, predictors + 1, FIRST_UNITS))
    for problem, columns in enumerate(map(np.flatnonzero, used)):
        limit = np.sqrt(6 / (len(columns) + FIRST_UNITS))
        first[problem][:, columns] = limit * draws[:, : len(columns)]
    # The signal is weak, so start near climatology. From 0.5, the first epochs would bend the
    # hidden layers just to reach the mean, and leave noise there for early stopping to keep.
    output_bias = logit(mean_targets.clip(1e-3, 1 - 1e-3))
    layers = (
        first.reshape(problems * seeds, -1, FIRST_UNITS),
        np.tile(second * np.sqrt(6 / (FIRST_UNITS + SECOND_UNITS)), (problems, 1, 1)),
        np.zeros((problems * seeds, SECOND_UNITS, 1)),
        np.tile(output * np.sqrt(6 / (SECOND_UNITS + 1)), (problems, 1, 1)),
        output_bias.repeat(seeds).reshape(-1, 1, 1),
    )
    return Layers(*(torch.from_numpy(layer.astype(np.float32)) for layer in layers))


def epoch_draws(
    seed: int, epoch: int, seeds: int, rows: int, schedule: Schedule
) -> tuple[np.ndarray, np.ndarray]:
    """An epoch's row orders (seed, row) and kept units (step, row, unit).

    All networks share the dropout masks, which would otherwise cost more than the arithmetic.
    Their units are unrelated, so each still sees ordinary dropout. Asking for more rows leaves
    the relative order of the others, and the earlier masks, as they were.
    """
    keys = np.random.default_rng([seed, _SHUFFLE, epoch]).random((rows, seeds))
    shape = -(-rows // schedule.batch_size), schedule.batch_size, FIRST_UNITS
    draws = np.random.default_rng([seed, _DROPOUT, epoch]).random(shape, dtype=np.float32)
    return keys.T.argsort(axis=1), draws >= schedule.dropout


class _Trainer:
    """The state of every network. Each epoch deals those still running into fresh groups."""

    def __init__(
        self,
        training: RowTable,
        validation: RowTable,
        seeds: int,
        seed: int,
        schedule: Schedule,
        device: str,
    ) -> None:
        self.training, self.validation = training, validation
        self.seeds, self.seed, self.schedule = seeds, seed, schedule
        self.on_device = partial(torch.as_tensor, device=device)
        weights = initial_weights(training.used_predictors(), training.mean_targets(), seeds, seed)
        self.weights = Layers(*(layer.to(device) for layer in weights))
        self.best = Layers(*(layer.clone() for layer in self.weights))
        self.means, self.squares = self.weights.zeros(), self.weights.zeros()
        self.steps_per_epoch = (-(-training.counts // schedule.batch_size)).repeat(seeds)
        self.progress = Progress(len(self.steps_per_epoch), schedule)

    def run(self, pool: ThreadPoolExecutor) -> None:
        longest = int(self.training.counts.max())
        for epoch in range(self.schedule.max_epochs):
            groups = self._groups()
            if not groups:
                return
            orders, kept = epoch_draws(self.seed, epoch, self.seeds, longest, self.schedule)
            ceilings = self.on_device(np.where(kept, np.float32(np.inf), np.float32(0)))
            advance = partial(self._advance, epoch=epoch, orders=orders, ceilings=ceilings)
            list(pool.map(advance, groups))

    def _groups(self) -> list[np.ndarray]:
        """Running networks, with those that can share an Adam call side by side."""
        running = self.progress.running()
        running = running[
            np.lexsort((self.progress.rates[running], -self.steps_per_epoch[running]))
        ]
        if len(running) < GROUP_SIZE // 4:
            return [running] if len(running) else []
        # An even number keeps two cores busy. Ignoring the true count keeps results the same.
        return np.array_split(running, 2 * -(-len(running) // (2 * GROUP_SIZE)))

    @torch.inference_mode()
    def _advance(
        self, networks: np.ndarray, *, epoch: int, orders: np.ndarray, ceilings: torch.Tensor
    ) -> None:
        """Train one group for one epoch. Groups are disjoint, so threads need no lock."""
        index, size = self.on_device(networks), self.schedule.batch_size
        problems, seeds = np.divmod(networks, self.seeds)
        batch = NetworkBatch(
            self.weights.take(index), batch_size=size, dropout=self.schedule.dropout
        )
        means, squares = self.means.take(index), self.squares.take(index)
        state = batch.weights, batch.gradients, means, squares
        optimisers = list(self._optimisers(networks, state, epoch))

        inputs, targets, present = self.training.batches(problems, size, orders[seeds])
        row_weights = present * (2 / present.sum(axis=3, keepdims=True).clip(min=1))
        tensors = map(self.on_device, (inputs, targets, row_weights))
        for step, step_rows in enumerate(zip(*tensors, ceilings, strict=False)):
            batch.backpropagate(*step_rows)
            for steps, optimiser in optimisers:
                if step < steps:
                    optimiser.step()

        self.weights.put(index, batch.weights)
        self.means.put(index, means)
        self.squares.put(index, squares)
        improved = self.on_device(self.progress.record(networks, self._losses(batch, problems)))
        self.best.put(improved, self.weights.take(improved))

    def _optimisers(
        self, networks: np.ndarray, state: tuple[Layers, ...], epoch: int
    ) -> Iterator[tuple[int, FusedAdam]]:
        """(steps this epoch, optimiser) for each run of networks alike in steps and rate."""
        kinds = zip(self.steps_per_epoch[networks], self.progress.rates[networks], strict=True)
        start = 0
        for (steps, rate), alike in groupby(kinds):
            run = slice(start, start + len(list(alike)))
            views = (layers.take(run) for layers in state)
            yield int(steps), FusedAdam(*views, rate=float(rate), steps_taken=int(epoch * steps))
            start = run.stop

    def _losses(self, batch: NetworkBatch, problems: np.ndarray) -> np.ndarray:
        inputs, targets, present = self.validation.batches(problems, self.schedule.batch_size)
        outputs = torch.stack([batch.forward(rows).clone() for rows in self.on_device(inputs)])
        squares = present * (outputs.cpu().numpy() - targets) ** 2
        return squares.sum(axis=(0, 2, 3), dtype=float) / self.validation.counts[problems]

    def result(self) -> dict[str, np.ndarray]:
        first, second, second_bias, output, output_bias = (x.cpu().numpy() for x in self.best)
        arrays = {
            "first_kernel": first[:, :-1],
            "first_bias": first[:, -1],
            "second_kernel": second.swapaxes(1, 2),
            "second_bias": second_bias[:, :, 0],
            "output_kernel": output.swapaxes(1, 2),
            "output_bias": output_bias[:, 0],
            "validation_loss": self.progress.best_losses,
            "epochs": self.progress.epochs,
        }
        leading = len(self.training.counts), self.seeds
        return {
            name: np.ascontiguousarray(array, dtype=np.float32).reshape(leading + array.shape[1:])
            for name, array in arrays.items()
        }

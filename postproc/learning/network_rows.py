"""Which rows each network trains and validates on, and their arrangement in batches."""

from typing import NamedTuple

import numpy as np


class Batches(NamedTuple):
    """One pass through the rows of some networks; padding has zero weight."""

    inputs: np.ndarray  # (step, network, row, predictor + 1), ending in a column of ones
    targets: np.ndarray  # (step, network, 1, row)
    present: np.ndarray  # (step, network, 1, row): 1 for a real row, 0 for padding


def split_rows(
    rows: np.ndarray, validation: np.ndarray | None, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation masks (problem, row); by default the last ``share`` validates."""
    if validation is None:
        # Rounding first stops a product a hair above a whole number from gaining a row.
        held_out = np.ceil(np.round(share * rows.sum(axis=1, keepdims=True), 6))
        validation = rows[:, ::-1].cumsum(axis=1)[:, ::-1] <= held_out
    return rows & ~validation, rows & validation


class RowTable:
    """The chosen rows of every problem, packed end to end; no other row is ever read."""

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, chosen: np.ndarray) -> None:
        self.counts = chosen.sum(axis=1)
        self._starts = self.counts.cumsum() - self.counts
        # A spare row of zeros at the end pads short batches.
        self._inputs = np.zeros((self.counts.sum() + 1, inputs.shape[2] + 1), dtype=np.float32)
        self._inputs[:-1, :-1] = inputs[chosen]
        self._inputs[:-1, -1] = 1
        self._targets = np.append(targets[chosen], 0).astype(np.float32)
        if not np.isfinite(self._inputs).all():
            raise ValueError("inputs must be finite in the rows that are used")
        if not ((self._targets >= 0) & (self._targets <= 1)).all():
            raise ValueError("targets must lie in [0, 1] in the rows that are used")

    def mean_targets(self) -> np.ndarray:
        """(problem,)"""
        return np.add.reduceat(self._targets[:-1].astype(float), self._starts) / self.counts

    def used_predictors(self) -> np.ndarray:
        """(problem, predictor): False for a column of zeros."""
        return np.logical_or.reduceat(self._inputs[:-1, :-1] != 0, self._starts)

    def batches(self, problems: np.ndarray, size: int, orders: np.ndarray | None = None) -> Batches:
        """Batches for one network of each of ``problems``.

        ``orders`` (network, row) permutes the longest problem's rows; a shorter problem skips
        those that it lacks. Without it rows keep their order.
        """
        counts, starts = self.counts[problems, None], self._starts[problems, None]
        positions = np.arange(-(-counts.max() // size) * size)
        present = positions < counts
        index = np.where(present, starts + positions, -1)
        if orders is not None:
            index[present] = (starts + orders)[orders < counts]
        index = np.ascontiguousarray(index.reshape(len(problems), -1, size).swapaxes(0, 1))
        return Batches(
            self._inputs.take(index, axis=0),
            self._targets.take(index)[:, :, None],
            (index >= 0).astype(np.float32)[:, :, None],
        )

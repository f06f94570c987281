"""The little geometry that the templates' charts need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scale:
    """From data between `low` and `high` to the drawing's units between `first` and `last`."""

    low: float
    high: float
    first: float
    last: float

    def __call__(self, values: ArrayLike) -> np.ndarray:
        share = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return np.round(self.first + share * (self.last - self.first), 1)


def line(x: ArrayLike, y: ArrayLike) -> str:
    """A path, broken where a value is missing."""
    path, move = [], "M"
    for across, down in np.column_stack([x, y]).round(1).tolist():
        if across == across and down == down:
            path.append(f"{move}{across:g} {down:g}")
            move = "L"
        else:
            move = "M"
    return "".join(path)


def band(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> str:
    known = np.isfinite(low)
    x, low, high = x[known], low[known], high[known]
    return f"{line(np.r_[x, x[::-1]], np.r_[low, high[::-1]])}Z" if known.any() else ""


def box(left: float, top: float, width: float, height: float) -> str:
    left, top, width, height = (round(value, 2) for value in (left, top, width, height))
    return f"M{left:g} {top:g}h{width:g}v{height:g}h{-width:g}Z"

"""The forward pass, backward pass and Adam step of many small networks at once.

Autograd would allocate every intermediate at every step. Written out, a step is a score of
operations on buffers that stay in cache.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

FIRST_UNITS = 64
SECOND_UNITS = 16


class Layers(NamedTuple):
    """Weights, or arrays shaped like them, laid out for the fastest matrix products."""

    first: Tensor  # (network, predictor + 1, 64); the last row is the bias
    second: Tensor  # (network, 16, 64)
    second_bias: Tensor  # (network, 16, 1)
    output: Tensor  # (network, 1, 16)
    output_bias: Tensor  # (network, 1, 1)

    def take(self, networks: Tensor | slice) -> "Layers":
        """A copy of the indexed networks, or a view of a slice of them."""
        return Layers(*(layer[networks] for layer in self))

    def put(self, networks: Tensor, source: "Layers") -> None:
        """Overwrite the networks at these positions with those of `source`."""
        for layer, values in zip(self, source, strict=True):
            layer.index_copy_(0, networks, values)

    def zeros(self) -> "Layers":
        """Layers of the same shapes, all zero."""
        return Layers(*(torch.zeros_like(layer) for layer in self))


class NetworkBatch:
    """Passes batches of rows through networks whose ``weights`` change in place.

    Inputs are (network, row, predictor + 1), ending in a column of ones. Outputs, targets
    and row weights are (network, 1, row).
    """

    def __init__(self, weights: Layers, *, batch_size: int, dropout: float) -> None:
        self.weights = weights
        self.gradients = weights.zeros()
        self._kept_scale = 1 / (1 - dropout)
        count, empty = len(weights.first), weights.first.new_empty
        self._first = empty(count, batch_size, FIRST_UNITS)
        self._second = empty(count, SECOND_UNITS, batch_size)
        self._output = empty(count, 1, batch_size)
        self._first_error = torch.empty_like(self._first)
        self._output_error = torch.empty_like(self._output)
        self._floor = weights.first.new_zeros(batch_size, FIRST_UNITS)

    def forward(self, inputs: Tensor, ceiling: Tensor | None = None) -> Tensor:
        """The outputs, in a buffer that the next call overwrites.

        ``ceiling`` (row, 64) is 0 for a dropped unit and infinite for a kept one, so that
        ReLU and dropout are one clamp. Without it nothing is dropped.
        """
        weights, first, second = self.weights, self._first, self._second
        torch.bmm(inputs, weights.first, out=first)
        if ceiling is None:
            first.relu_()
        else:
            first.clamp_(self._floor, ceiling)
        scale = 1.0 if ceiling is None else self._kept_scale
        torch.baddbmm(weights.second_bias, weights.second, first.mT, alpha=scale, out=second)
        torch.baddbmm(weights.output_bias, weights.output, second.relu_(), out=self._output)
        return self._output.sigmoid_()

    def backpropagate(
        self, inputs: Tensor, targets: Tensor, row_weights: Tensor, ceiling: Tensor
    ) -> None:
        """Set ``gradients`` to those of ``sum(row_weights (output - targets)^2) / 2``."""
        output = self.forward(inputs, ceiling)
        weights, gradients, scale = self.weights, self.gradients, self._kept_scale

        error = torch.sub(output, targets, out=self._output_error).mul_(row_weights)
        error.mul_(output).addcmul_(error, output, value=-1)  # the sigmoid's slope, y (1 - y)
        torch.bmm(error, self._second.mT, out=gradients.output)
        torch.sum(error, 2, keepdim=True, out=gradients.output_bias)

        # The sign of a ReLU's output is its slope. Each output has had its last other use by then.
        error = self._second.sign_().mul_(error).mul_(weights.output.mT)
        gradients.second.baddbmm_(error, self._first, beta=0, alpha=scale)
        torch.sum(error, 2, keepdim=True, out=gradients.second_bias)

        error = self._first_error.baddbmm_(error.mT, weights.second, beta=0, alpha=scale)
        error.mul_(self._first.sign_())
        torch.bmm(inputs.mT, error, out=gradients.first)


class FusedAdam:
    """Adam, with PyTorch's defaults, for networks that share a rate and a count of steps."""

    def __init__(
        self,
        weights: Layers,
        gradients: Layers,
        means: Layers,
        squares: Layers,
        *,
        rate: float,
        steps_taken: int,
    ) -> None:
        self._tensors = [list(layers) for layers in (weights, gradients, means, squares)]
        self._rate = rate
        self._steps = [weights.first.new_tensor(steps_taken) for _ in weights]

    def step(self) -> None:
        """Update the weights in place from their gradients."""
        weights, gradients, means, squares = self._tensors
        # The functional form, because torch.optim.Adam's bookkeeping costs as much as the step.
        adam(
            weights,
            gradients,
            means,
            squares,
            [],
            self._steps,
            fused=True,
            lr=self._rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

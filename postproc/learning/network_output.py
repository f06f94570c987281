"""Forecasts from trained networks, without the start-up cost of importing PyTorch."""

import numpy as np

_ROWS_AT_ONCE = 512


def predict_networks(weights: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """The mean output of each problem's networks.

    Args:
        weights: From ``train_networks``; every array leads with (problem, seed).
        inputs: (problem, row, predictor), standardised as in training.

    Returns:
        Values in [0, 1] with shape (problem, row); NaN for a row with a NaN input.

    Raises:
        ValueError: If ``inputs`` has other problems or predictors than were trained.
    """
    problems, _, predictors, _ = weights["first_kernel"].shape
    if inputs.ndim != 3 or inputs.shape[::2] != (problems, predictors):
        raise ValueError(
            f"inputs must have shape ({problems}, rows, {predictors}), not {inputs.shape}"
        )
    forecasts = np.empty(inputs.shape[:2])
    for problem in range(problems):
        layers = {name: values[problem] for name, values in weights.items()}
        for start in range(0, inputs.shape[1], _ROWS_AT_ONCE):
            block = problem, slice(start, start + _ROWS_AT_ONCE)
            forecasts[block] = _outputs(layers, inputs[block].astype(np.float32)).mean(axis=0)
    return forecasts


def _outputs(weights: dict[str, np.ndarray], values: np.ndarray) -> np.ndarray:
    for layer in ("first", "second", "output"):
        values = values @ weights[f"{layer}_kernel"]
        values += weights[f"{layer}_bias"][:, None]
        if layer != "output":
            np.maximum(values, 0, out=values)
    # The sigmoid, in a form that cannot overflow.
    return 0.5 + 0.5 * np.tanh(0.5 * values[..., 0].astype(np.float64))

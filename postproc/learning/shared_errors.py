"""The Gram matrix of forecasts' errors, where some forecasts have fewer cases than others."""

import numpy as np


def relative_gram(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mean products of errors, as multiples of the first forecast's mean squared error.

    Each forecast is measured against the first on the cases that they share, so one with few
    cases, or with hard ones, looks no worse for it.

    Args:
        errors: By forecast, case and regime; NaN where there is none. The first has every case.
        weights: By case.

    Returns:
        A positive semi-definite matrix, by forecast and forecast.
    """
    known = np.isfinite(errors).all(axis=-1)
    # An error is the reference's error plus a departure from the reference. Departures are small,
    # so their products are little disturbed by being averaged over different cases.
    parts = np.where(known[..., None], errors - errors[0], 0)
    parts[0] = errors[0]
    parts = (parts * np.sqrt(weights)[:, None]).reshape(len(errors), -1)
    reference = (known * weights * (errors[0] ** 2).sum(axis=-1)) @ known.T
    products = np.divide(
        parts @ parts.T, reference, out=np.zeros_like(reference), where=reference > 0
    )

    # Averages over different cases can contradict one another. Take the nearest that do not.
    variances, axes = np.linalg.eigh(products)
    parts_of_error = np.eye(len(errors))
    parts_of_error[:, 0] = 1
    root = parts_of_error @ axes * np.sqrt(variances.clip(min=0))
    return root @ root.T

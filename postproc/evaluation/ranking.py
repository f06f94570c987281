"""Each method beside the best one, on the starts that both forecast.

Methods share their good and bad years, so their own intervals overlap far more than the interval
of their difference suggests.
"""

import numpy as np
import pandas as pd

from postproc.verification.bootstrap import year_interval


def differences_from_best(errors: pd.DataFrame, years: np.ndarray) -> pd.DataFrame:
    """Each method's skill against climatology less the best method's, with its 90% interval.

    The best is the method that does best against its strongest rival. Where all methods forecast
    the same starts, it is the one with the highest skill.

    Args:
        errors: The squared error by start, with a column for each method and for `climatology`.
            It is NaN where a method has no forecast.
        years: Each start's year, by which starts are resampled.

    Returns:
        By `method`, best first: `best`, `from_best`, `from_best_low` and `from_best_high`.
    """
    errors = errors.dropna(axis="columns", how="all")
    methods, values = errors.columns, errors.to_numpy()
    known = np.isfinite(values).astype(float)
    # By (method, rival), sums over the starts that both have.
    sums = np.nan_to_num(values).T @ known
    reference = (known * errors[["climatology"]].fillna(0).to_numpy()).T @ known
    with np.errstate(divide="ignore", invalid="ignore"):
        gains = (sums.T - sums) / reference
    best = methods[np.nan_to_num(gains).min(axis=1).argmax()]
    rows = []
    for method, gain in zip(methods, gains[:, methods.get_loc(best)], strict=True):
        pairs = np.column_stack([errors[best] - errors[method], errors["climatology"]])
        shared = np.isfinite(pairs).all(axis=1)
        low, high = year_interval(pairs[shared], years[shared], lambda s: s[:, 0] / s[:, 1])
        rows.append((method, best, gain, low, high))
    columns = ["method", "best", "from_best", "from_best_low", "from_best_high"]
    return pd.DataFrame(rows, columns=columns).sort_values(
        "from_best", ascending=False, kind="stable"
    )

"""The daily views, which only the service computes. The others are in `regimecast.views`."""

import numpy as np
import xarray as xr

from regimecast.names import THRESHOLD
from regimecast.views import active

NO_REGIME = "none"


def leading(index: xr.DataArray) -> xr.DataArray:
    """1 for the regime with the highest index if that is above 1, else for the regime `none`."""
    values = index.transpose("regime", ...).values
    scores = np.concatenate([values, np.full_like(values[:1], THRESHOLD)])
    return _highest(scores, [*index["regime"].values.tolist(), NO_REGIME], index)


def four_regimes(index: xr.DataArray, classifier: xr.Dataset) -> xr.DataArray:
    """1 for the classic regime whose centroid is nearest, along a `regime` of those four.

    Args:
        classifier: `weight` by `classic` and `regime`, and `offset` by `classic`.
    """
    weight = classifier["weight"].sel(regime=index["regime"].values).transpose("classic", "regime")
    scores = np.tensordot(weight.values, index.transpose("regime", ...).values, axes=1)
    scores = (scores.T + classifier["offset"].values).T
    return _highest(scores, classifier["classic"].values.tolist(), index)


def daily_probabilities(
    paths: xr.DataArray, classifier: xr.Dataset | None
) -> dict[str, xr.DataArray]:
    """The mean over `member` of `active`, `leading` and, given its classifier, `four`."""
    events = {"active": active(paths), "leading": leading(paths)}
    if classifier is not None:
        events["four"] = four_regimes(paths, classifier)
    # Counts are exact in single precision, and their shares would not be.
    counts = {name: event.sum("member", skipna=False) for name, event in events.items()}
    return {name: count.astype(float) / paths.sizes["member"] for name, count in counts.items()}


def _highest(scores: np.ndarray, names: list[str], index: xr.DataArray) -> xr.DataArray:
    """From (name, ...) scores of the index: 1 for the last with the highest, and 0 for the rest."""
    best = scores.max(axis=0)
    events, undecided = np.empty(scores.shape, np.float32), np.ones(best.shape, dtype=bool)
    for position in reversed(range(len(names))):
        events[position] = won = undecided & (scores[position] == best)
        undecided &= ~won
    events[:, np.isnan(best)] = np.nan
    others = index.isel(regime=0, drop=True)
    coords = {**others.coords, "regime": names}
    return xr.DataArray(np.moveaxis(events, 0, -1), coords, (*others.dims, "regime"))

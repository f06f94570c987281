"""The four classic winter regimes, clustered from the record and read off the seven indices."""

import numpy as np
import xarray as xr
from scipy.optimize import linear_sum_assignment

from postproc.arrays import Arrays
from postproc.calendar import month
from postproc.names import REGIMES
from postproc.regimes.index import AREA, Definition

CLUSTERED_MONTHS = (12, 1, 2)
# Each is named for the year-round regimes that it most resembles.
RESEMBLES = {"NAO+": ("ZO", "ScTr"), "NAO-": ("GL",), "BL": ("EuBL", "ScBL"), "AR": ("AR",)}
CLASSIC_REGIMES = tuple(RESEMBLES)
RESTARTS = 20


def fit_classifier(definition: Definition, days: np.ndarray, index: np.ndarray) -> Arrays:
    """k-means on December to February of the unfiltered (day, regime) index.

    Distances are those between the height fields, as far as the seven patterns describe them. The
    nearest centroid has the highest `offset` + `weight` @ index, for (classic, regime) weights.
    """
    # Imported here because only training needs it, and it is slow to load.
    from sklearn.cluster import KMeans

    winter = index[np.isin(month(days), CLUSTERED_MONTHS) & np.isfinite(index[:, 0])]
    patterns = definition.patterns.reshape(len(REGIMES), -1) / definition.std[:, None]
    variances, directions = np.linalg.eigh((patterns * AREA) @ patterns.T)
    kept = variances > 1e-6 * variances.max()
    to_field = directions[:, kept] / np.sqrt(variances[kept])
    clusters = KMeans(len(RESEMBLES), n_init=RESTARTS, random_state=0).fit(winter @ to_field)

    means = np.array([winter[clusters.labels_ == n].mean(axis=0) for n in range(len(RESEMBLES))])
    likeness = np.array([np.isin(REGIMES, names) / len(names) for names in RESEMBLES.values()])
    order = linear_sum_assignment(likeness @ means.T, maximize=True)[1]
    centroids = means[order] @ to_field
    return {"weight": centroids @ to_field.T, "offset": -0.5 * (centroids**2).sum(axis=1)}


def label_classifier(arrays: Arrays) -> xr.Dataset:
    """What `fit_classifier` gave, as `views.four_regimes` takes it."""
    return xr.Dataset(
        {
            "weight": (("classic", "regime"), arrays["weight"]),
            "offset": ("classic", arrays["offset"]),
        },
        coords={"classic": list(CLASSIC_REGIMES), "regime": list(REGIMES)},
    )

"""Regime patterns found by clustering, and named by their centres of action."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from postproc.names import REGIMES
from postproc.regimes.grid import LATITUDES, LONGITUDES
from postproc.regimes.index import AREA

# Each regime's high and low, as (normalised anomaly, degrees north, degrees east).
CENTRES_OF_ACTION = {
    "AT": ((0.4, 38, -2), (-1.2, 52, -27)),
    "ZO": ((0.6, 46, -1), (-1.2, 62, -36)),
    "ScTr": ((1.1, 48, -41), (-1.0, 58, 1)),
    "AR": ((1.6, 55, -22), (-0.9, 57, 27)),
    "EuBL": ((1.4, 57, -5), (-0.4, 66, -54)),
    "ScBL": ((1.1, 66, 20), (-0.6, 50, -19)),
    "GL": ((1.5, 63, -48), (-0.9, 45, -19)),
}
# Observed centres of action are longer from west to east. Standard deviations, in degrees of arc.
CENTRE_HEIGHT, CENTRE_WIDTH = 10.0, 18.0


def bump(north: float, east: float, latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    """A Gaussian hill of height 1, with the size and shape of a centre of action."""
    northward = (latitudes[:, None] - north) / CENTRE_HEIGHT
    eastward = (longitudes - east) * np.cos(np.deg2rad(north)) / CENTRE_WIDTH
    return np.exp(-0.5 * (northward**2 + eastward**2))


def templates(latitudes: np.ndarray = LATITUDES, longitudes: np.ndarray = LONGITUDES) -> np.ndarray:
    """Idealised patterns, (regime, latitude, longitude), built from the centres of action."""
    return np.array(
        [
            sum(size * bump(north, east, latitudes, longitudes) for size, north, east in centres)
            for centres in map(CENTRES_OF_ACTION.__getitem__, REGIMES)
        ]
    )


def pattern_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area-weighted correlation of every pattern in `first` with every one in `second`."""
    flat = np.concatenate([first, second]).reshape(-1, AREA.size)
    covariance = np.cov(flat, aweights=AREA)
    scale = np.sqrt(np.diag(covariance))
    return (covariance / np.outer(scale, scale))[: len(first), len(first) :]


def cluster_fields(fields: np.ndarray, *, clusters: int, modes: int, seed: int) -> np.ndarray:
    """The mean field of each k-means cluster of the leading area-weighted EOFs."""
    # Imported here because only a first training needs it, and it is slow to load.
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    weighted = fields.reshape(len(fields), -1) * np.sqrt(AREA)
    components = PCA(modes, svd_solver="covariance_eigh").fit_transform(weighted)
    labels = KMeans(clusters, n_init=100, random_state=seed).fit_predict(components)
    return np.array([fields[labels == label].mean(axis=0) for label in range(clusters)])


def name_clusters(centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Seven centroids in regime order, and each one's correlation with its template."""
    correlation = pattern_correlation(templates(), centroids)
    regimes, order = linear_sum_assignment(correlation, maximize=True)
    return centroids[order], correlation[regimes, order]

"""What each of a model's runs says of the series, in the series' own standardised anomalies."""

from dataclasses import dataclass

import numpy as np

from postproc.errors import InsufficientData
from postproc.impacts.ensembles.climate import EnsembleMeans, RunAnomalies, run_anomalies
from postproc.impacts.ensembles.coupling import Coupling
from postproc.impacts.ensembles.sums import mean_of_known, smoothed
from postproc.impacts.shrinkage import TINY

# With fewer past runs, not even the sign of a model in an unknown unit can be told.
MIN_PAST_RUNS = 3
# The timing of weather blurs by a day for every eight of lead, from the third.
SHARP_LEADS, LEADS_A_DAY = 3, 8
# At least this share of the ensemble means' variance is taken as more than sampling noise.
MIN_SIGNAL_SHARE = 0.1
# In the model's variances: a run whose bias is less certain than this says nothing.
MAX_UNCERTAINTY = 4.0


@dataclass(frozen=True, eq=False)
class Signal:
    """By run and the run's own lead, unless stated. The last run is the newest."""

    starts: np.ndarray
    value: np.ndarray
    strength: np.ndarray  # of the coupling at that time of year
    variance: np.ndarray  # of `value`, as expected from the run's members and known bias
    spread: np.ndarray  # the members' variance, as a share of what is usual
    members: np.ndarray  # member, lead: the newest run's anomalies, with the series' sign
    past_runs: int  # those that the series has values for

    @classmethod
    def of(
        cls, runs: EnsembleMeans, observed: np.ndarray, *, level: np.ndarray, normal: np.ndarray
    ) -> "Signal":
        """From the series' anomalies on the runs' days, and its level at each start.

        Args:
            normal: As `run_anomalies` takes it.

        Raises:
            InsufficientData: If there are too few past runs, they never vary, or the newest is
                unlike them.
        """
        past_runs = int(np.isfinite(runs.mean + observed)[:-1].any(axis=1).sum())
        if past_runs < MIN_PAST_RUNS:
            raise InsufficientData(
                f"it needs {MIN_PAST_RUNS} past runs that have outcomes, and has {past_runs}"
            )
        rough = run_anomalies(runs, normal)
        coupling = Coupling.fit(runs.days, rough.anomaly, observed)
        # Once it is known how the series goes with the model, what happened can be told from bias.
        weather, level = _weather(rough, coupling, observed), level * coupling.slope[:, 0]
        anomalies = run_anomalies(runs, normal, weather=weather, level=level, shift=rough.shift)
        if np.median(anomalies.uncertainty[-1]) > MAX_UNCERTAINTY:
            raise InsufficientData(
                "its newest run lies far from the others, as if the model is new"
            )
        coupling = Coupling.fit(runs.days, anomalies.anomaly, observed)

        spread = np.where(runs.members > 1, runs.variance / anomalies.std**2, np.nan)
        usual = np.nan_to_num(mean_of_known(spread, axis=0))
        noise = usual / np.maximum(runs.members, 1) + anomalies.uncertainty
        variance, reliability = _reliability(anomalies.anomaly, noise)
        leads = np.arange(runs.mean.shape[1])
        blur = np.maximum(leads - SHARP_LEADS, 0.1) / LEADS_A_DAY
        members = anomalies.anomaly[-1] + (runs.newest - runs.mean[-1]) / anomalies.std[-1]
        size = np.sqrt(np.nanmean(variance + usual))
        return cls(
            runs.starts,
            coupling.slope * smoothed(reliability * coupling.anomaly, blur),
            np.abs(coupling.slope),
            coupling.slope**2 * variance * reliability,
            _relative_spread(smoothed(spread, np.full(len(leads), 1.5)), runs.kinds),
            np.where(coupling.slope[-1] < 0, -members, members) / size,
            past_runs,
        )


def _weather(anomalies: RunAnomalies, coupling: Coupling, observed: np.ndarray) -> np.ndarray:
    """The part of the model's anomalies that goes with what happened, in the model's unit."""
    happened = np.nan_to_num(coupling.slope * observed)
    products = np.nan_to_num(anomalies.anomaly * happened).sum(axis=0)
    squares = (np.isfinite(anomalies.anomaly) * happened**2).sum(axis=0)
    widths = 1 + np.arange(len(products)) / LEADS_A_DAY
    follows = smoothed(products, widths) / (smoothed(squares, widths) + 1)
    return follows.clip(0) * coupling.slope * observed * anomalies.std


def _reliability(anomaly: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By lead, the variance that is not noise; and the share that it has in each anomaly.

    A run with few members, or whose bias is barely known, is followed less.
    """
    weights = 1 / (1 + noise) ** 2
    widths = 1 + np.arange(anomaly.shape[1]) / LEADS_A_DAY
    total, clean = (
        smoothed(mean_of_known(squares, 0, weights), widths)
        for squares in (anomaly**2, anomaly**2 - noise)
    )
    variance = np.maximum(clean, MIN_SIGNAL_SHARE * total) + TINY
    return variance, variance / (variance + noise)


def _relative_spread(spread: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Reforecasts often spread less than live runs, so each is compared with its own kind."""
    other_system = kinds.sum(axis=1) > 0
    usual = np.array([mean_of_known(spread[rows], 0) for rows in (~other_system, other_system)])
    return np.nan_to_num((spread + TINY) / (usual[other_system.astype(int)] + TINY), nan=1.0)

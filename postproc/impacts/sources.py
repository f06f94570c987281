"""What each source of skill would forecast by itself, for comparison with the whole."""

from dataclasses import replace

import numpy as np

from postproc.calendar import DAY
from postproc.impacts.ensembles.blend import calibrate
from postproc.impacts.ensembles.combination import combine
from postproc.impacts.ensembles.shaping import shaped
from postproc.impacts.ensembles.signal import Signal
from postproc.impacts.ensembles.sums import at_leads
from postproc.impacts.paths import SeriesPaths, draw_paths
from postproc.trajectories.paths import LEADS, Trajectories


def sources_alone(
    paths: SeriesPaths, trajectories: Trajectories, signals: dict[str, Signal]
) -> dict[str, np.ndarray]:
    """By method, (member, lead) values in the series' unit; NaN beyond a raw model's reach.

    A raw model has its own members, with only its bias, unit and sign put right.
    """
    model, start = paths.model, paths.start
    usual, forecast = (
        model.response.effect(start + LEADS, index.values)
        for index in (trajectories.climatology, trajectories.forecast)
    )
    anomalies = {
        "regimes": paths.climatology_anomaly + forecast - usual,
        "own_past": draw_paths({"": (model, paths.known)}, start, None)[""].anomaly,
    }
    climatology = replace(paths, anomaly=paths.climatology_anomaly)
    for name, signal in signals.items():
        age = int((start - signal.starts[-1]) / DAY)
        alone = [calibrate(climatology, signal, lambda replay: np.zeros(replay.observed.shape))]
        anomalies[f"raw_{name}"] = at_leads(signal.members, LEADS + age)
        anomalies[f"calibrated_{name}"] = shaped(climatology.anomaly, alone, *combine(alone))
    return {method: paths.values(anomaly) for method, anomaly in anomalies.items()}

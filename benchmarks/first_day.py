"""What a planted model with few verified runs, or none, adds in simulated worlds.

Each world is trained on 21 years and scored on 12 later ones. A figure is the gain in per cent over
the ridge in weeks 2 to 4, averaged over the worlds. `days` is the gain of the daily probabilities
in weeks 1 to 4, over those made with no model.
"""

import json
from collections import defaultdict

import numpy as np

from postproc.methods.base import Options
from postproc.names import WEEKS
from postproc.trajectories.generation import PathModel
from tests.skill.first_day import FirstDay

SEEDS = (1, 2)
OPTIONS = Options(methods=("ridge", "ensemble", "calibrated_ensemble", "regression_all"))
USUAL_BIAS = -25


def gains(seed: int) -> dict[str, list[float]]:
    trial = FirstDay(trained_years=21, scored_years=12, seed=seed)
    untrained = trial.train([], OPTIONS)
    later = {bias: trial.later(bias_metres=bias) for bias in (0, USUAL_BIAS, 2 * USUAL_BIAS)}
    tables = {f"none, bias {b} m": trial.forecast(untrained, runs) for b, runs in later.items()}
    found = {
        f"raw members, {name}": [trial.gain(table, week, "ensemble")[0] for week in WEEKS]
        for name, table in tables.items()
    }
    year = trial.last_years(1, bias_metres=USUAL_BIAS)
    tables["a year of real-time runs"] = trial.forecast(
        trial.train(year, OPTIONS), later[USUAL_BIAS]
    )
    quick = trial.quick_archive(20, bias_metres=USUAL_BIAS)
    tables["quick archive, in January"] = trial.forecast(
        trial.train(quick, OPTIONS), trial.later([1], bias_metres=USUAL_BIAS), quick
    )
    found |= {name: [trial.gain(t, week)[0] for week in WEEKS] for name, t in tables.items()}
    paths = PathModel.from_record(trial.world, untrained.basis)
    return found | {"days": trial.daily_gains(untrained, paths, later[USUAL_BIAS][::25]).tolist()}


def main() -> None:
    worlds = defaultdict(list)
    for seed in SEEDS:
        for name, values in gains(seed).items():
            worlds[name].append(100 * np.array(values))
    summary = {
        name: {
            "mean": np.mean(found, axis=0).round(1).tolist(),
            "worst_world": np.min(found, axis=0).round(1).tolist(),
        }
        for name, found in worlds.items()
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()

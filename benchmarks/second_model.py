"""What a second simulated model adds to the blend, beside what it adds to a plain regression.

Each world is trained on 20 winters with every method, and scored on 10 unseen ones.
"""

import json

import numpy as np

from postproc.methods.base import Options
from tests.skill.second_model import second_model_gains, two_model_trial

SEEDS = (1, 2, 3)
# The size of each model's own errors: the demo's, and one at which a second model matters more.
ERRORS = (0.11, 0.3)


def main() -> None:
    results = {}
    for error in ERRORS:
        worlds = (two_model_trial(20, 10, seed=seed, error=error) for seed in SEEDS)
        gains = [second_model_gains(*world, Options(network_seeds=1)) for world in worlds]
        blend, plain = (np.mean([world[name] for world in gains]) for name in ("blend", "plain"))
        results[f"error {error}"] = {"gains": gains, "ratio": blend / plain}
    print(json.dumps(results))


if __name__ == "__main__":
    main()

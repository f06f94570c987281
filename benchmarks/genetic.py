"""A thousand blends of 24 weights: the compiled genetic algorithm against PyGAD."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numba
import numpy as np
import pygad
from threadpoolctl import threadpool_limits

from postproc.learning.exact_weights import blend_rmse, exact_weights
from postproc.learning.genetic import DEFAULT, evolve_weights

TARGET = 100.0
PROBLEMS, WEIGHTS, CASES = 1000, 24, 32
CORES = numba.config.NUMBA_NUM_THREADS
PEER_SAMPLE = 3 * CORES


def ensemble_grams() -> np.ndarray:
    """Errors that are part shared and part each member's own, as at one grid point each."""
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(PROBLEMS, CASES, 1)) + rng.normal(size=(PROBLEMS, CASES, WEIGHTS))
    return errors.mT @ errors / CASES


def pygad_weights(gram: np.ndarray, seed: int) -> np.ndarray:
    """As many children as ours, scored from the same Gram matrix, a generation to a call."""

    def fitness(_search: pygad.GA, genes: np.ndarray, _indices: np.ndarray) -> np.ndarray:
        genes = np.abs(genes)  # Far quicker than having PyGAD keep genes within bounds.
        return genes.sum(axis=1) / np.sqrt(((genes @ gram) * genes).sum(axis=1))

    search = pygad.GA(
        num_generations=DEFAULT.generations,
        sol_per_pop=DEFAULT.population,
        num_parents_mating=DEFAULT.population // 5,
        num_genes=WEIGHTS,
        fitness_func=fitness,
        fitness_batch_size=DEFAULT.population,
        init_range_low=0.0,
        init_range_high=1.0,
        crossover_type="two_points",
        mutation_num_genes=1,
        random_mutation_min_val=-0.1,
        random_mutation_max_val=0.1,
        random_seed=seed,
        suppress_warnings=True,
    )
    search.run()
    genes = np.abs(search.best_solution()[0])
    return genes / genes.sum()


def measure() -> dict[str, float]:
    """Time both on all cores, after compilation. Excess is the RMSE above the exact optimum's."""
    grams = ensemble_grams()
    evolve_weights(grams[0])
    start = time.perf_counter()
    ours = evolve_weights(grams)
    ours_seconds = time.perf_counter() - start

    # PyGAD is pure Python, so it needs a process for each core. The first round starts them.
    with ProcessPoolExecutor(CORES, get_context("spawn"), threadpool_limits, (1,)) as pool:
        list(pool.map(pygad_weights, grams[:CORES], range(CORES)))
        start = time.perf_counter()
        peer = np.array(list(pool.map(pygad_weights, grams[:PEER_SAMPLE], range(PEER_SAMPLE))))
        peer_seconds = (time.perf_counter() - start) * PROBLEMS / PEER_SAMPLE

    optimum = blend_rmse(grams, exact_weights(grams))
    ours_excess = 100 * (blend_rmse(grams, ours) / optimum - 1)
    peer_excess = 100 * (blend_rmse(grams[:PEER_SAMPLE], peer) / optimum[:PEER_SAMPLE] - 1)
    return {
        "ratio": peer_seconds / ours_seconds,
        "target": TARGET,
        "ours_seconds": ours_seconds,
        "peer_seconds": peer_seconds,
        "cores": CORES,
        "problems": PROBLEMS,
        "peer_sample": PEER_SAMPLE,
        "ours_mean_excess_percent": float(ours_excess.mean()),
        "ours_worst_excess_percent": float(ours_excess.max()),
        "peer_mean_excess_percent": float(peer_excess.mean()),
    }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

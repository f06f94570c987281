"""Blend weights from the PIKAIA genetic algorithm."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np

from postproc.learning import pikaia
from postproc.learning.exact_weights import checked_gram


@dataclass(frozen=True)
class GeneticSettings:
    """PIKAIA's controls.

    Attributes:
        population: Number of individuals; even, as children come in pairs.
        generations: Each breeds as many children as there are individuals.
        digits: Decimal digits that encode one weight.
        fitness_differential: Selection pressure, from 0 (none) to 1.
        crossover: Probability that two parents swap a run of digits.
        mutation_mode: 1 keeps the rate fixed; 2 adapts it to the spread of fitness and 3 to
            that of the weights. 4 to 6 are the same, with creep for half of the children.
        mutation_rate: Initial probability that a digit mutates.
        min_mutation_rate: Lower bound of an adapted rate.
        max_mutation_rate: Upper bound of an adapted rate.
        reproduction_plan: Children replace everyone (1), a random individual (2) or the
            worst (3).
        elitism: Whether plans 1 and 2 protect the best individual.
    """

    population: int = 100
    generations: int = 1000
    digits: int = 5
    fitness_differential: float = 1.0
    crossover: float = 0.85
    mutation_mode: int = 4
    mutation_rate: float = 0.01
    min_mutation_rate: float = 0.001
    max_mutation_rate: float = 0.25
    reproduction_plan: int = 3
    elitism: bool = True

    def __post_init__(self) -> None:
        if self.population < 2 or self.population % 2:
            raise ValueError(f"population must be even and at least 2, not {self.population}")
        for name, lowest, highest in (
            ("generations", 0, np.inf),
            ("digits", 1, 9),
            ("fitness_differential", 0, 1),
            ("crossover", 0, 1),
            ("mutation_mode", 1, 6),
            ("mutation_rate", 0, 1),
            ("max_mutation_rate", 0, 1),
            ("min_mutation_rate", 0, self.max_mutation_rate),
            ("reproduction_plan", 1, 3),
        ):
            value = getattr(self, name)
            if not lowest <= value <= highest:
                raise ValueError(f"{name} must be from {lowest} to {highest}, not {value}")


# Blends differ little in fitness, so the paper's adaptive rate sticks at its upper bound and
# scrambles most children. Ours is fixed and low, with creep for the fine steps.
DEFAULT = GeneticSettings()
PAPER = GeneticSettings(mutation_mode=2)


def evolve_weights(
    gram: np.ndarray, *, settings: GeneticSettings = DEFAULT, seed: int = 0
) -> np.ndarray:
    """Evolve the weights that minimise each blend's RMSE, on all cores.

    The forecast is ``sum(w x) / sum(w)`` and the fitness ``1 / (RMSE + 1e-12)``. A problem's
    result depends only on its own matrix, the settings and the seed. Safe in any thread.

    Args:
        gram: ``E'E / cases`` with shape (..., n, n), for errors E (case, forecast).
        settings: ``DEFAULT``, ``PAPER`` or your own.
        seed: Starts the random numbers of every problem.

    Returns:
        Non-negative weights with shape (..., n), summing to 1.

    Raises:
        ValueError: If ``gram`` is not square or not finite.
    """
    gram = checked_gram(gram)
    if gram.shape[-1] == 1:
        return np.ones(gram.shape[:-1])
    problems = gram.reshape(-1, *gram.shape[-2:])
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        weights = list(pool.map(partial(_evolve_one, settings=settings, seed=seed), problems))
    return np.array(weights).reshape(gram.shape[:-1])


def _evolve_one(gram: np.ndarray, *, settings: GeneticSettings, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    places = 10 ** np.arange(settings.digits, -1, -1)
    population = rng.integers(places[0], size=(settings.population, len(gram)))
    order = np.empty(settings.population, dtype=np.int64)
    # The copy and the casts give every call the same types, so the kernel compiles once.
    pikaia.evolve(
        rng,
        gram.copy(),
        population,
        children=np.empty_like(population),
        scratch=np.empty(len(gram)),
        fitness=np.empty(settings.population),
        order=order,
        places=places,
        generations=settings.generations,
        differential=float(settings.fitness_differential),
        crossover=float(settings.crossover),
        mode=settings.mutation_mode,
        rate=float(settings.mutation_rate),
        lowest_rate=float(settings.min_mutation_rate),
        highest_rate=float(settings.max_mutation_rate),
        plan=settings.reproduction_plan,
        elitism=settings.elitism,
    )
    best = population[order[0]]
    return best / best.sum() if best.any() else np.full(len(gram), 1 / len(gram))

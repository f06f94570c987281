"""PIKAIA 1.2's operators and main loop, compiled.

A weight with d decimal digits is held as the integer that they spell (a gene), so there is
no float round trip to lose a unit. ``places`` is (10^d, ..., 10, 1). Loci and ranks count
from 0, and rank 0 is the fittest.

References:
    Charbonneau (2002), https://www.hao.ucar.edu/modeling/pikaia/pikaia.php
"""

import math

import numpy as np
from numba import njit
from numpy.random import Generator

GENERATIONAL, REPLACE_RANDOM, REPLACE_WORST = 1, 2, 3

_operator = njit(forceinline=True, error_model="numpy")


@_operator
def _below(rng: Generator, limit: int) -> int:
    return int(rng.random() * limit)


@_operator
def select_rank(rng: Generator, size: int, differential: float) -> int:
    """Draw rank r (from 1) with probability ``(N + 1 + fdif (N + 1 - 2r)) / (N (N + 1))``."""
    rank = _below(rng, size)
    if differential < 1 and rng.random() >= differential:
        return rank
    # The lesser of two distinct draws from N + 1 values has the law for fdif = 1.
    rival = _below(rng, size + 1)
    return min(rank + (rank >= rival), rival)


@_operator
def _swap_low_digits(one: np.ndarray, other: np.ndarray, gene: int, place: int) -> None:
    if one[gene] != other[gene]:
        change = other[gene] % place - one[gene] % place
        one[gene] += change
        other[gene] -= change


@_operator
def cross(one: np.ndarray, other: np.ndarray, first: int, last: int, places: np.ndarray) -> None:
    """Swap the digits at loci ``first`` to ``last``, both included."""
    digits = len(places) - 1
    head, tail = first // digits, last // digits
    # Swap from the first locus to the end of the last gene, then swap the excess back.
    _swap_low_digits(one, other, head, places[first - head * digits])
    for gene in range(np.uint64(head + 1), np.uint64(tail + 1)):
        one[gene], other[gene] = other[gene], one[gene]
    _swap_low_digits(one, other, tail, places[last + 1 - tail * digits])


@_operator
def creep(gene: int, step: int, limit: int) -> int:
    """Add ``step`` with carrying, unless the weight would leave [0, 1)."""
    return gene + step if 0 <= gene + step < limit else gene


@_operator
def mutate(
    rng: Generator, genes: np.ndarray, mean_gap: float, creeping: bool, places: np.ndarray
) -> None:
    """Mutate each digit with probability ``1 - exp(-1 / mean_gap)``."""
    digits = len(places) - 1
    locus = -1
    while True:
        # Jumping geometric gaps takes one draw a mutation instead of one a digit.
        gap = rng.standard_exponential() * mean_gap
        if not gap < len(genes) * digits - locus - 1:
            return
        locus += 1 + int(gap)
        gene = locus // digits
        place = places[locus - gene * digits + 1]
        if creeping:
            genes[gene] = creep(genes[gene], (2 * _below(rng, 2) - 1) * place, places[0])
        else:
            genes[gene] += (_below(rng, 10) - genes[gene] // place % 10) * place


@njit(fastmath={"reassoc", "contract"}, error_model="numpy")
def fitness_of(genes: np.ndarray, gram: np.ndarray, weights: np.ndarray) -> float:
    """``1 / (RMSE + 1e-12)`` of the normalised blend; ``weights`` is scratch space."""
    count = len(genes)
    total = 0.0
    for i in range(count):
        weights[i] = genes[i]
        total += weights[i]
    if total == 0:
        for i in range(count):
            weights[i] = 1.0
        total = float(count)
    square = 0.0
    # Rows are short, so starting a vector loop costs as much as running it: take four at once.
    blocked = count - count % 4
    for i in range(0, blocked, 4):
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(count):
            column = a * gram[i, j] + b * gram[i + 1, j] + c * gram[i + 2, j] + d * gram[i + 3, j]
            square += column * weights[j]
    for i in range(blocked, count):
        for j in range(count):
            square += weights[i] * gram[i, j] * weights[j]
    return 1 / (math.sqrt(max(square, 0.0)) / total + 1e-12)


@_operator
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    # Slice assignment would add seconds of compilation for its error messages.
    for i in range(len(source)):
        target[i] = source[i]


@_operator
def _same(one: np.ndarray, other: np.ndarray) -> bool:
    differences = 0
    for i in range(len(one)):
        differences |= one[i] ^ other[i]
    return differences == 0


@_operator
def _rank(fitness: np.ndarray, order: np.ndarray, member: int, vacant: int) -> None:
    """Put ``member`` into ``order`` at or above the ``vacant`` rank, below its equals."""
    while vacant > 0 and fitness[order[vacant - 1]] < fitness[member]:
        order[vacant] = order[vacant - 1]
        vacant -= 1
    order[vacant] = member


@_operator
def insert(
    rng: Generator,
    child: np.ndarray,
    child_fitness: float,
    population: np.ndarray,
    fitness: np.ndarray,
    order: np.ndarray,
    plan: int,
    elitism: bool,
) -> None:
    """Steady-state reproduction: admit a child that beats the worst and is no duplicate."""
    size = len(order)
    if child_fitness <= fitness[order[size - 1]]:
        return
    rank, worse = 0, size - 1
    while rank < worse:
        middle = (rank + worse) // 2
        if fitness[order[middle]] >= child_fitness:
            rank = middle + 1
        else:
            worse = middle
    if rank > 0 and _same(child, population[order[rank - 1]]):
        return
    victim = size - 1
    if plan == REPLACE_RANDOM:
        shielded = 1 if elitism and rank > 0 else 0
        victim = shielded + _below(rng, size - shielded)
    member = order[victim]
    _copy(child, population[member])
    fitness[member] = child_fitness
    for below in range(victim, size - 1):
        order[below] = order[below + 1]
    _rank(fitness, order, member, size - 1)


@_operator
def fitness_spread(best: float, median: float) -> float:
    """The measure of convergence in mutation modes 2 and 5."""
    return abs(best - median) / (best + median)


@_operator
def distance_spread(best: np.ndarray, median: np.ndarray, limit: int) -> float:
    """The measure of convergence in mutation modes 3 and 6."""
    square = 0.0
    for i in range(len(best)):
        difference = (best[i] - median[i]) / limit
        square += difference * difference
    return math.sqrt(square) / len(best)


@_operator
def adapt_rate(rate: float, spread: float, lowest: float, highest: float) -> float:
    """Mutate more when the population has converged, and less when it is scattered."""
    if spread <= 0.05:
        return min(rate * 1.5, highest)
    if spread >= 0.25:
        return max(rate / 1.5, lowest)
    return rate


@njit(cache=True, nogil=True, error_model="numpy")
def evolve(
    rng: Generator,
    gram: np.ndarray,
    population: np.ndarray,
    children: np.ndarray,
    scratch: np.ndarray,
    fitness: np.ndarray,
    order: np.ndarray,
    places: np.ndarray,
    generations: int,
    differential: float,
    crossover: float,
    mode: int,
    rate: float,
    lowest_rate: float,
    highest_rate: float,
    plan: int,
    elitism: bool,
) -> None:
    """Evolve ``population`` (member, gene) in place, leaving its ranking in ``order``."""
    size, count = population.shape
    loci = count * (len(places) - 1)
    for generation in range(generations + 1):
        if generation == 0 or plan == GENERATIONAL:
            for member in range(size):
                fitness[member] = fitness_of(population[member], gram, scratch)
                _rank(fitness, order, member, member)
        if generation == generations:
            return
        best, median = order[0], order[size // 2]
        if generation > 0 and mode % 3 != 1:
            if mode % 3 == 2:
                spread = fitness_spread(fitness[best], fitness[median])
            else:
                spread = distance_spread(population[best], population[median], places[0])
            rate = adapt_rate(rate, spread, lowest_rate, highest_rate)
        mean_gap = -1 / math.log1p(-rate)

        for pair in range(0, size, 2):
            mother = father = select_rank(rng, size, differential)
            while father == mother:
                father = select_rank(rng, size, differential)
            _copy(population[order[mother]], children[pair])
            _copy(population[order[father]], children[pair + 1])
            if rng.random() < crossover:
                cut = _below(rng, loci)
                end = loci - 1 if rng.random() < 0.5 else _below(rng, loci)
                cross(children[pair], children[pair + 1], min(cut, end), max(cut, end), places)
            for slot in range(pair, pair + 2):
                child = children[slot]
                mutate(rng, child, mean_gap, mode > 3 and rng.random() < 0.5, places)
                if plan != GENERATIONAL:
                    # In a converged population, many children are copies of a parent.
                    parent = order[mother if slot == pair else father]
                    copied = _same(child, population[parent])
                    score = fitness[parent] if copied else fitness_of(child, gram, scratch)
                    insert(rng, child, score, population, fitness, order, plan, elitism)

        if plan == GENERATIONAL:
            if elitism and fitness[best] > fitness_of(children[0], gram, scratch):
                _copy(population[best], children[0])
            for member in range(size):
                _copy(children[member], population[member])

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numba
import numpy as np
import pytest

from postproc.learning import pikaia
from postproc.learning.exact_weights import blend_rmse, exact_weights
from postproc.learning.genetic import DEFAULT, PAPER, GeneticSettings, evolve_weights

PLACES = 10 ** np.arange(5, -1, -1)
BRIEF = replace(DEFAULT, population=20, generations=20)


def gram_of(errors):
    return errors.mT @ errors / errors.shape[-2]


def ensemble_grams(problems, members, cases=32):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(problems, cases, 1))
    return gram_of(shared + rng.normal(size=(problems, cases, members)))


def worked_gram():
    forecasts = np.array([[1, 0, -1], [0, 1, 1], [-1, 0, 1], [2, 1, 0]])
    return gram_of(forecasts - np.array([[1], [1], [-1], [1]]))


def assert_frequency(count, draws, probability):
    """Within five standard errors."""
    error = np.sqrt(probability * (1 - probability) / draws)
    np.testing.assert_array_less(np.abs(count / draws - probability), 5 * error)


@pytest.mark.parametrize(
    ("differential", "expected"),
    [(1.0, [0.4, 0.3, 0.2, 0.1]), (0.5, [0.325, 0.275, 0.225, 0.175]), (0.0, [0.25] * 4)],
)
def test_parents_are_selected_by_rank(differential, expected):
    rng = np.random.default_rng(0)
    ranks = [pikaia.select_rank(rng, 4, differential) for _ in range(10_000)]
    assert_frequency(np.bincount(ranks), len(ranks), np.array(expected))


def test_crossover_swaps_a_run_of_digits():
    one, other = np.array([12345, 67890]), np.array([0, 99999])
    pikaia.cross(one, other, 3, 6, PLACES)
    assert (one.tolist(), other.tolist()) == ([12300, 99890], [45, 67999])


def test_every_crossover_agrees_with_swapping_text():
    texts = "123456789013579", "987650432186420"
    for first, last in zip(*np.triu_indices(15), strict=True):
        genes = [np.array([int(text[i : i + 5]) for i in (0, 5, 10)]) for text in texts]
        pikaia.cross(*genes, first, last, PLACES)
        for child, own, donor in zip(genes, texts, texts[::-1], strict=True):
            expected = own[:first] + donor[first : last + 1] + own[last + 1 :]
            assert "".join(f"{gene:05}" for gene in child) == expected


@pytest.mark.parametrize(
    ("gene", "step", "expected"),
    [
        pytest.param(12999, 1, 13000, id="carries"),
        pytest.param(13000, -10, 12990, id="borrows"),
        pytest.param(99950, 100, 99950, id="cancelled-at-one"),
        pytest.param(50, -100, 50, id="cancelled-at-zero"),
    ],
)
def test_creep_stays_within_the_weight(gene, step, expected):
    assert pikaia.creep(gene, step, 100_000) == expected


@pytest.mark.parametrize(("creeping", "reached"), [(False, range(10)), (True, [4, 5, 6])])
def test_each_digit_mutates_at_the_rate(creeping, reached):
    genes = np.full(20_000, 55555)
    pikaia.mutate(np.random.default_rng(0), genes, -1 / np.log1p(-0.25), creeping, PLACES)
    digits = genes[:, None] // PLACES[1:] % 10
    assert set(digits.flat) == set(reached)
    # One uniform replacement in ten redraws the same digit.
    assert_frequency((digits != 5).sum(axis=0), len(genes), 0.25 if creeping else 0.225)


def test_the_two_measures_of_convergence():
    assert pikaia.fitness_spread(1.05, 1.0) == pytest.approx(0.024390, abs=1e-6)
    best, median = np.array([30_000, 0]), np.array([0, 40_000])
    assert pikaia.distance_spread(best, median, 100_000) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("rate", "spread", "expected"),
    [
        pytest.param(0.01, 0.024390, 0.015, id="converged"),
        pytest.param(0.01, 0.1, 0.01, id="between"),
        pytest.param(0.015, 0.25, 0.01, id="scattered"),
        pytest.param(0.2, 0.05, 0.25, id="upper-bound"),
        pytest.param(0.0012, 0.9, 0.001, id="lower-bound"),
    ],
)
def test_the_mutation_rate_adapts(rate, spread, expected):
    assert pikaia.adapt_rate(rate, spread, 0.001, 0.25) == pytest.approx(expected)


def ranked_after_inserting(gene, plan, *, elitism=True, seed=0):
    """One-gene individuals, each as fit as its gene is large."""
    population, order = np.array([[20], [40], [10], [30]]), np.array([1, 3, 0, 2])
    fitness = population[:, 0].astype(float)
    rng = np.random.default_rng(seed)
    pikaia.insert(rng, np.array([gene]), float(gene), population, fitness, order, plan, elitism)
    return population[order, 0].tolist()


@pytest.mark.parametrize(
    ("gene", "expected"),
    [
        pytest.param(25, [40, 30, 25, 20], id="replaces-the-worst"),
        pytest.param(50, [50, 40, 30, 20], id="new-best"),
        pytest.param(5, [40, 30, 20, 10], id="too-weak"),
        pytest.param(30, [40, 30, 20, 10], id="duplicate"),
    ],
)
def test_plan_3_replaces_the_worst(gene, expected):
    assert ranked_after_inserting(gene, 3) == expected


@pytest.mark.parametrize(("elitism", "expected"), [(True, {10, 20, 30}), (False, {10, 20, 30, 40})])
def test_plan_2_replaces_anyone_but_a_shielded_best(elitism, expected):
    outcomes = [ranked_after_inserting(25, 2, elitism=elitism, seed=seed) for seed in range(100)]
    assert all(ranked == sorted(ranked, reverse=True) for ranked in outcomes)
    assert {gene for ranked in outcomes for gene in {10, 20, 30, 40} - set(ranked)} == expected


@pytest.mark.parametrize("count", [1, 3, 4, 7, 24])
def test_fitness_is_the_inverse_rmse_and_zeros_mean_equal_weights(count):
    errors = np.random.default_rng(0).normal(size=(32, count))
    genes = np.arange(1, count + 1)
    for given, meant in ((genes, genes), (0 * genes, np.ones(count))):
        rmse = np.sqrt(np.mean((errors @ meant / meant.sum()) ** 2))
        assert pikaia.fitness_of(given, gram_of(errors), np.empty(count)) == pytest.approx(1 / rmse)


@pytest.mark.parametrize("plan", [1, 2, 3])
@pytest.mark.parametrize("mode", [1, 2, 3, 4, 5, 6])
def test_the_best_improves_and_is_never_lost(mode, plan):
    gram = ensemble_grams(1, 6)[0]
    settings = replace(BRIEF, mutation_mode=mode, reproduction_plan=plan)
    rmses = [
        blend_rmse(gram, evolve_weights(gram, settings=replace(settings, generations=generations)))
        for generations in [*range(15), 200]
    ]
    assert np.diff(rmses).max() < 1e-12
    assert blend_rmse(gram, exact_weights(gram)) - 1e-12 <= rmses[-1] < rmses[0]


def test_the_worked_example_has_its_known_optimum():
    gram = worked_gram()
    np.testing.assert_allclose(exact_weights(gram), [0.5, 0.5, 0], atol=1e-9)
    assert blend_rmse(gram, exact_weights(gram)) == pytest.approx(0.5)
    assert blend_rmse(gram, np.full(3, 1 / 3)) == pytest.approx(0.726483, abs=1e-6)
    for settings in (DEFAULT, PAPER):
        np.testing.assert_allclose(
            evolve_weights(gram, settings=settings), [0.5, 0.5, 0], atol=0.01
        )


@pytest.mark.parametrize("units", [1e-12, 1.0, 1e12])
@pytest.mark.parametrize("cases", [5, 32])
def test_no_forecast_could_improve_the_exact_blend(cases, units):
    grams = ensemble_grams(20, 24, cases)
    weights = exact_weights(grams * units)
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    slopes = np.einsum("pij,pj->pi", grams, weights) - blend_rmse(grams, weights)[:, None] ** 2
    assert slopes.min() > -1e-9


def test_default_settings_come_within_half_a_percent_of_the_optimum():
    grams = ensemble_grams(8, 24)
    excess = blend_rmse(grams, evolve_weights(grams)) / blend_rmse(grams, exact_weights(grams)) - 1
    assert -1e-12 < excess.min() <= excess.max() < 0.005


@pytest.mark.parametrize("count", [5, 30])
def test_default_settings_recover_a_small_gain_beside_a_large_common_error(count):
    rng = np.random.default_rng(0)
    related = 0.05 * rng.normal(size=(3000, 3)) @ rng.normal(size=(3, count))
    own = rng.uniform(0.005, 0.08, count) * rng.normal(size=(3000, count))
    gram = gram_of(rng.normal(size=(3000, 1)) + related + own)
    found, best = (
        gram.mean() - blend_rmse(gram, solve(gram)) ** 2
        for solve in (evolve_weights, exact_weights)
    )
    assert found > 0.99 * best > 0


def test_a_result_depends_on_the_seed_but_not_on_company_or_threads(monkeypatch):
    grams = ensemble_grams(6, 8)
    together = evolve_weights(grams.reshape(2, 3, 8, 8), settings=BRIEF).reshape(6, 8)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    with ThreadPoolExecutor(3) as callers:
        alone = list(callers.map(lambda gram: evolve_weights(gram, settings=BRIEF), grams))
    np.testing.assert_array_equal(together, alone)
    assert not np.array_equal(together, evolve_weights(grams, settings=BRIEF, seed=1))


@pytest.mark.parametrize("solve", [evolve_weights, exact_weights])
@pytest.mark.parametrize(
    "gram",
    [
        pytest.param(np.ones((2, 1, 1)), id="one-forecast"),
        pytest.param(np.zeros((3, 3)), id="all-perfect"),
        pytest.param(np.ones((3, 3)), id="duplicates"),
        pytest.param(np.ones((0, 3, 3)), id="no-problems"),
    ],
)
def test_degenerate_problems_get_valid_weights(solve, gram):
    weights = solve(gram)
    assert weights.shape == gram.shape[:-1]
    assert (weights >= 0).all()
    np.testing.assert_allclose(weights.sum(axis=-1), 1)


@pytest.mark.parametrize("solve", [evolve_weights, exact_weights])
@pytest.mark.parametrize(
    ("gram", "message"), [(np.ones((2, 3)), "shape"), (np.full((2, 2), np.nan), "finite")]
)
def test_a_bad_matrix_is_refused(solve, gram, message):
    with pytest.raises(ValueError, match=message):
        solve(gram)


@pytest.mark.parametrize(
    ("name", "value"),
    [("population", 7), ("digits", 0), ("mutation_mode", 7), ("min_mutation_rate", 0.5)],
)
def test_bad_settings_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        GeneticSettings(**{name: value})

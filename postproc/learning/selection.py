"""Stepwise forward selection of predictors, for many problems at once.

References:
    Section 2.7 of https://arxiv.org/abs/2505.02680
"""

from collections.abc import Callable

import numpy as np

MAX_PREDICTORS = 10
PATIENCE = 2
# In independent cases: enough to steady near-duplicates, too little to hide a strong predictor.
SCREENING_PENALTY = 20.0

# Given problems and, for each, candidate sets (problem, candidate, size): the MSE of each set.
Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def select_stepwise(score: Scorer, problems: int, candidates: int) -> list[list[int]]:
    """For each problem, the best of the sets met by always adding the most helpful predictor."""
    paths: list[list[int]] = [[] for _ in range(problems)]
    best_error = np.full(problems, np.inf)
    best_size = np.zeros(problems, dtype=int)
    for size in range(1, min(MAX_PREDICTORS, candidates) + 1):
        searching = np.flatnonzero(size - best_size <= PATIENCE)
        if not searching.size:
            break
        sets = np.array(
            [[[*paths[p], c] for c in range(candidates) if c not in paths[p]] for p in searching]
        )
        for problem, candidate_sets, errors in zip(
            searching, sets, score(searching, sets), strict=True
        ):
            paths[problem] = candidate_sets[errors.argmin()].tolist()
            if errors.min() < best_error[problem]:
                best_error[problem], best_size[problem] = errors.min(), size
    return [path[:size] for path, size in zip(paths, best_size, strict=True)]


def ridge_scorer(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> Scorer:
    """Cross-validated error of a ridge regression: the cheap stand-in for training networks.

    Args:
        inputs: (problem, row, candidate), standardised.
        targets: (problem, row).
        weights: (problem, row): each row's weight, 0 for an unused one.
        folds: The fold of each row.
    """
    columns = np.concatenate([inputs, np.ones_like(inputs[..., :1]), targets[..., None]], axis=-1)
    columns = columns * np.sqrt(weights)[..., None]
    held_out = np.array([(c := columns[:, folds == f]).mT @ c for f in np.unique(folds)])
    training = held_out.sum(axis=0) - held_out
    constant = inputs.shape[-1]

    def score(problems: np.ndarray, sets: np.ndarray) -> np.ndarray:
        sets = np.concatenate([sets, np.full_like(sets[..., :1], constant)], axis=-1)
        problem = problems[:, None, None]
        square = slice(None), problem[..., None], sets[..., None], sets[..., None, :]
        cross = slice(None), problem, sets, -1
        penalty = np.diag(np.r_[np.full(sets.shape[-1] - 1, SCREENING_PENALTY), 1e-9])
        slopes = np.linalg.solve(training[square] + penalty, training[cross][..., None])
        errors = slopes.mT @ (held_out[square] @ slopes - 2 * held_out[cross][..., None])
        total = errors[..., 0, 0].sum(axis=0) + held_out[:, problems, -1, -1].sum(axis=0)[:, None]
        return total / weights[problems].sum(axis=1)[:, None]

    return score


def network_scorer(
    inputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    *,
    fit_and_predict: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> Scorer:
    """Cross-validated error of the networks themselves, as in the paper.

    `fit_and_predict` takes inputs, targets and usable rows, and forecasts every row.
    """
    held_out = folds == np.unique(folds)[:, None]

    def score_problem(problem: int, sets: np.ndarray) -> np.ndarray:
        trials = np.repeat(inputs[problem][:, sets].swapaxes(0, 1), len(held_out), axis=0)
        rows = np.tile(~held_out & (weights[problem] > 0), (len(sets), 1))
        forecasts = fit_and_predict(trials, np.broadcast_to(targets[problem], rows.shape), rows)
        forecast = (forecasts.reshape(len(sets), *held_out.shape) * held_out).sum(axis=1)
        return np.average((forecast - targets[problem]) ** 2, weights=weights[problem], axis=1)

    return lambda problems, sets: np.array(list(map(score_problem, problems, sets)))

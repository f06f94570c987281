"""The paper's networks: one for each season, week and regime, on predictors chosen stepwise.

References:
    Sections 2.7 and 3.3 of https://arxiv.org/abs/2505.02680
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import SEASONS, case_weights, is_sample_day
from postproc.learning.network_output import predict_networks
from postproc.learning.scaling import fit_scale, standardise
from postproc.learning.selection import network_scorer, ridge_scorer, select_stepwise
from postproc.methods import predictors as families
from postproc.methods.base import Method, Options
from postproc.methods.ensemble_predictors import (
    ensemble_predictors,
    fit_ensemble_signals,
    reached_weeks,
)
from postproc.names import REGIMES, WEEKS
from postproc.verification.folds import year_fold

MIN_SEASON_CASES = 150
UNUSED = ""


@dataclass(frozen=True)
class Network(Method):
    """Recent regimes are in every pool, and the ensemble is where the method needs it."""

    needs: tuple[str, ...] = ("analysis",)
    least_cases: int = 300
    # Whether the pool has the climatologies and the drivers.
    slow_predictors: bool = True
    # Starts days apart share their outcome, so by default two a week serve as well as seven.
    daily: bool = False
    # Fitted and chosen beforehand, as the paper's protocol does: the pool, and each season's pick.
    pool: Arrays | None = None
    chosen: Arrays | None = None

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        fitted = dict(self.pool or self._fit_pool(cases, outcomes, options))
        for name, problems in self._seasons(fitted, cases, outcomes).items():
            chosen = problems.select(options) if self.chosen is None else self.chosen.get(name)
            if chosen is not None:
                fitted |= nest(name, problems.train(chosen, options))
        return fitted

    def chosen_on(
        self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options, folds: np.ndarray
    ) -> "Network":
        """This method with its predictors fixed, chosen on the cases whose fold is not negative."""
        pool, rows = self._fit_pool(cases, outcomes, options), folds >= 0
        scored = cases.assign_coords(fold=("start", folds)).isel(start=rows)
        seasons = self._seasons(pool, scored, outcomes.isel(start=rows))
        chosen = {name: problems.select(options) for name, problems in seasons.items()}
        return replace(self, pool=pool, chosen=chosen)

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        share = np.full(cases["climatology"].shape, np.nan)
        for number, name in enumerate(SEASONS):
            rows = cases["season"].values == number
            if not (rows.any() and (season := unnest(name, fitted))):
                continue
            in_season = cases.isel(start=rows)
            inputs = standardise(
                _gather(self._pool(fitted, in_season), season["chosen"]), season["scale"]
            )
            output = predict_networks(unnest("weights", season), inputs.swapaxes(0, 1)).T
            output = np.where(self._usable(in_season) & season["trained"], output, np.nan)
            share[rows] = output.reshape(-1, len(WEEKS), len(REGIMES))
        return {"share_active": share}

    def _fit_pool(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        fitted: Arrays = {}
        if self.slow_predictors:
            fitted |= nest("pools", families.fit_climatologies(cases, outcomes, options))
        if self.uses_ensemble:
            fitted |= nest("signal", fit_ensemble_signals(cases, outcomes))
        return fitted

    def _pool(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        """Every candidate predictor, as (start, problem); a problem is a week and a regime."""
        pool = families.recent_predictors(cases)
        if self.slow_predictors:
            pool |= families.state_predictors(cases)
            pool |= families.climatology_predictors(unnest("pools", fitted), cases)
        if self.uses_ensemble:
            pool |= ensemble_predictors(unnest("signal", fitted), cases)
        shape = cases["climatology"].shape
        return {name: np.broadcast_to(x, shape).reshape(shape[0], -1) for name, x in pool.items()}

    def _usable(self, cases: xr.Dataset) -> np.ndarray:
        if self.uses_ensemble:
            return np.repeat(reached_weeks(cases), len(REGIMES), axis=1)
        return np.isfinite(cases["climatology"].values).reshape(cases.sizes["start"], -1)

    def _seasons(
        self, fitted: Arrays, cases: xr.Dataset, outcomes: xr.Dataset
    ) -> dict[str, "_Problems"]:
        sampled = self.daily or self.uses_ensemble or is_sample_day(cases["start"].values)
        seasons = {}
        for number, name in enumerate(SEASONS):
            rows = (cases["season"].values == number) & sampled
            if rows.sum() >= MIN_SEASON_CASES:
                in_season = cases.isel(start=rows)
                targets = outcomes["share_active"].values[rows].reshape(rows.sum(), -1)
                seasons[name] = _Problems(
                    in_season, self._pool(fitted, in_season), targets, self._usable(in_season)
                )
        return seasons


class _Problems:
    """One season's training rows, for every week and regime."""

    def __init__(
        self, cases: xr.Dataset, pool: Arrays, targets: np.ndarray, usable: np.ndarray
    ) -> None:
        self.cases, self.targets = cases, targets.T
        self.pool = {name: x for name, x in pool.items() if np.isfinite(x).mean() >= 0.25}
        self.trained = usable.sum(axis=0) >= MIN_SEASON_CASES
        # A week that the runs do not reach is trained with the rest, and never used.
        self.rows = (usable | ~self.trained).T

    def select(self, options: Options) -> np.ndarray:
        """(problem, position): names of predictors, in the order in which they were chosen."""
        names = list(self.pool)
        values = np.stack(list(self.pool.values()), axis=-1)
        inputs = standardise(values, fit_scale(values)).swapaxes(0, 1)
        weights = self.rows * case_weights(self.cases["start"].values)
        folds = year_fold(self.cases["year"].values, options.folds)
        if "fold" in self.cases.coords:
            folds = self.cases["fold"].values
        scorer = ridge_scorer
        if options.selection == "exhaustive":
            scorer = partial(network_scorer, fit_and_predict=partial(_fit_and_predict, options))
        sets = select_stepwise(
            scorer(inputs, self.targets, weights, folds), len(inputs), len(names)
        )
        width = max(map(len, sets))
        return np.array(
            [[names[n] for n in chosen] + [UNUSED] * (width - len(chosen)) for chosen in sets]
        )

    def train(self, chosen: np.ndarray, options: Options) -> Arrays:
        values = _gather(self.pool, chosen)
        scale = fit_scale(values)
        inputs = standardise(values, scale).swapaxes(0, 1)
        validation = _last_years(self.cases["year"].values, self.rows)
        weights = _train(options, inputs, self.targets, self.rows, validation)
        return {"chosen": chosen, "scale": scale, "trained": self.trained} | nest(
            "weights", weights
        )


def _gather(pool: Arrays, chosen: np.ndarray) -> np.ndarray:
    """(start, problem, position): each problem's own predictors, NaN in the unused places."""
    values = np.full((len(next(iter(pool.values()))), *chosen.shape), np.nan)
    for (problem, position), name in np.ndenumerate(chosen):
        if name in pool:
            values[:, problem, position] = pool[name][:, problem]
    return values


def _last_years(years: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """About the last fifth of each problem's rows, as whole years, for early stopping."""
    first = [np.quantile(years[used], 0.8, method="higher") for used in rows]
    return rows & (years >= np.array(first)[:, None])


def _train(
    options: Options,
    inputs: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    validation: np.ndarray | None = None,
) -> Arrays:
    # Imported here so that issuing a bulletin need not load PyTorch.
    from postproc.learning.networks import train_networks

    return train_networks(
        inputs,
        targets,
        rows=rows,
        validation=validation,
        seeds=options.network_seeds,
        seed=options.seed,
        device=options.device,
    )


def _fit_and_predict(
    options: Options, inputs: np.ndarray, targets: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    return predict_networks(_train(options, inputs, targets, rows), inputs)


def chosen_predictors(fitted: Arrays) -> list[tuple[str, int, str, list[str]]]:
    """Season, week, regime and its predictors in the order chosen."""
    problems = [(week, regime) for week in WEEKS for regime in REGIMES]
    return [
        (season, week, regime, [str(name) for name in names if name != UNUSED])
        for season in SEASONS
        for (week, regime), names in zip(problems, fitted.get(f"{season}/chosen", []), strict=False)
    ]

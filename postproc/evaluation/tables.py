"""Scores of held-out forecasts, by method, week and season. Intervals resample whole years."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import SEASONS
from postproc.evaluation.ranking import differences_from_best
from postproc.evaluation.result import HeldOut
from postproc.names import QUANTITIES, REGIMES, WEEKS
from postproc.verification.bootstrap import year_interval
from postproc.verification.scores import (
    CELLS,
    brier_parts,
    contingency_cells,
    contingency_scores,
    regime_error,
    reliability_table,
    squared_error,
)

ALL = "all"
REFERENCES = ("climatology", "ensemble")
Row = dict[str, object]


@dataclass(frozen=True)
class _Sample:
    """One method's cases of one quantity, week and season; arrays are (case, regime)."""

    labels: Row
    quantity: str
    years: np.ndarray
    forecast: np.ndarray
    observed: np.ndarray
    errors: np.ndarray
    reference_errors: dict[str, np.ndarray]  # NaN where the reference has no forecast


def score_tables(held_out: HeldOut) -> dict[str, pd.DataFrame]:
    """Every table of the evaluation, by the name of its file."""
    makers: dict[str, tuple[Callable[[_Sample], Iterator[Row]], tuple[str, ...]]] = {
        "scores": (_skill, QUANTITIES),
        "contingency": (_contingency, ("mean_active", "dominant")),
        "reliability": (_reliability, ("mean_active", "dominant")),
        "accuracy": (_accuracy, ("dominant",)),
    }
    samples = list(_samples(held_out))
    tables = {
        name: pd.DataFrame(s.labels | row for s in samples if s.quantity in used for row in make(s))
        for name, (make, used) in makers.items()
    }
    return tables | {
        "ranking": pd.concat(_rankings(held_out), ignore_index=True),
        "weights": _weights(held_out.table),
        "predictors": held_out.predictors,
    }


def _rankings(held_out: HeldOut) -> Iterator[pd.DataFrame]:
    table = held_out.table
    for quantity, week in product(QUANTITIES, WEEKS):
        forecasts = table["forecast"].sel(quantity=quantity, week=week)
        squared = regime_error(forecasts, held_out.outcomes[quantity].sel(week=week))
        errors = pd.DataFrame(squared.transpose("start", ...).to_pandas())
        for season in (*SEASONS, ALL):
            rows = errors["climatology"].notna().to_numpy()
            if season != ALL:
                rows = rows & (table["season"].values == SEASONS.index(season))
            if rows.any():
                ranking = differences_from_best(errors[rows], table["year"].values[rows])
                yield ranking.assign(week=week, season=season, quantity=quantity)


def _samples(held_out: HeldOut) -> Iterator[_Sample]:
    table = held_out.table
    methods = table["method"].values.tolist()
    for quantity, week in product(QUANTITIES, WEEKS):
        forecasts = table["forecast"].sel(quantity=quantity, week=week)
        observed = held_out.outcomes[quantity].sel(week=week)
        each_regime = squared_error(forecasts.values[..., None], observed.values[..., None])
        errors = dict(zip(methods, each_regime, strict=True))
        for (name, values), season in product(
            zip(methods, forecasts.values, strict=True), (*SEASONS, ALL)
        ):
            rows = np.isfinite(errors[name]).all(axis=1)
            if season != ALL:
                rows &= table["season"].values == SEASONS.index(season)
            if not rows.any():
                continue
            years = table["year"].values[rows]
            labels = {"method": name, "week": week, "season": season, "quantity": quantity}
            yield _Sample(
                labels | {"cases": len(years), "years": len(np.unique(years))},
                quantity,
                years,
                values[rows],
                observed.values[rows],
                errors[name][rows],
                {ref: errors[ref][rows] for ref in REFERENCES if ref in errors},
            )


def _estimate(
    name: str, statistics: np.ndarray, years: np.ndarray, score: Callable[[np.ndarray], np.ndarray]
) -> dict[str, np.ndarray]:
    low, high = year_interval(statistics, years, score)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = score(statistics.sum(axis=0)[None])[0]
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / sums[..., 1]


def _by_regime(columns: dict[str, np.ndarray], names: tuple[str, ...]) -> Iterator[Row]:
    for position, regime in enumerate(names):
        yield {"regime": regime} | {name: values[position] for name, values in columns.items()}


def _skill(sample: _Sample) -> Iterator[Row]:
    """For the two probabilities, the MSE is the Brier score and its skill the Brier skill score."""

    def with_mean(errors: np.ndarray) -> np.ndarray:
        return np.column_stack([errors.mean(axis=1), errors])

    errors = with_mean(sample.errors)
    columns = _estimate("mse", np.stack([errors, np.ones_like(errors)], -1), sample.years, _ratio)
    for name, reference in sample.reference_errors.items():
        if (both := np.isfinite(reference).all(axis=1)).any():
            pairs = np.stack([errors, with_mean(reference)], axis=-1)[both]
            columns |= _estimate(
                f"skill_{name}", pairs, sample.years[both], lambda s: 1 - _ratio(s)
            )
    return _by_regime(columns, (ALL, *REGIMES))


def _choice(probabilities: np.ndarray) -> np.ndarray:
    return np.eye(len(REGIMES))[probabilities.argmax(axis=1)]


def _contingency(sample: _Sample) -> Iterator[Row]:
    """Probabilistic for an active week; traditional, one against the rest, for the dominant."""
    traditional = sample.quantity == "dominant"
    cells = contingency_cells(
        _choice(sample.forecast) if traditional else sample.forecast, sample.observed
    )
    totals = cells.sum(axis=0)
    columns = dict(zip(CELLS, totals.T, strict=True)) | contingency_scores(totals)
    names = list(columns)[len(CELLS) :]
    limits = year_interval(
        cells, sample.years, lambda sums: np.stack(list(contingency_scores(sums).values()), axis=1)
    )
    for side, values in zip(("low", "high"), limits, strict=True):
        columns |= {f"{name}_{side}": value for name, value in zip(names, values, strict=True)}
    kind = "traditional" if traditional else "probabilistic"
    return ({"table": kind} | row for row in _by_regime(columns, REGIMES))


def _reliability(sample: _Sample) -> Iterator[Row]:
    positions: dict[str, slice | int] = {regime: column for column, regime in enumerate(REGIMES)}
    for regime, columns in ({ALL: slice(None)} | positions).items():
        table = reliability_table(sample.forecast[:, columns], sample.observed[:, columns])
        parts = brier_parts(table)
        table["forecasts"] = table.pop("cases")
        for values in zip(*table.values(), strict=True):
            yield {"regime": regime} | dict(zip(table, values, strict=True)) | parts


def _accuracy(sample: _Sample) -> Iterator[Row]:
    right = (_choice(sample.forecast) * sample.observed).sum(axis=1)
    pairs = np.column_stack([right, np.ones_like(right)])
    yield {n: float(v) for n, v in _estimate("accuracy", pairs, sample.years, _ratio).items()}


def _weights(table: xr.Dataset) -> pd.DataFrame:
    """Each fold's mean weight over its starts."""
    weights = table["weight"].to_dataframe().dropna().reset_index()
    weights["season"] = np.array(SEASONS)[weights["season"]]
    keys = ["fold", "season", "week", "method"]
    return weights.groupby(keys, sort=False)["weight"].mean().reset_index()

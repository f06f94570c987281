"""Whether a driver state's scores differ from its reference state's by more than chance."""

from functools import cached_property

import numpy as np
from scipy import stats

from postproc.arrays import Arrays
from postproc.calendar import DAY, winter_year
from postproc.verification.bootstrap import DRAWS, MIN_YEARS, year_interval
from postproc.verification.scores import contingency_cells, contingency_scores

LEVEL = 0.10
TESTED = ("base_rate", "hit_rate", "pss")
MIN_EPISODES = 5
TINY = 1e-9
# The e-folding time of a regime's weekly activity.
MEMORY = 7 * DAY


class StateSample:
    """Starts split by one driver's state. Results are by state, then as the outcomes are.

    Args:
        in_state: (start, state), whether the start is in the state.
        happened: (start, week, regime), 0 or 1.
        forecast: Probabilities of the same shape, NaN where there is none.
    """

    def __init__(
        self,
        starts: np.ndarray,
        in_state: np.ndarray,
        reference: int,
        happened: np.ndarray,
        forecast: np.ndarray,
    ) -> None:
        self._starts, self._in_state, self._reference = starts, in_state, reference
        self._happened, self._forecast = happened, forecast
        # Two tables: the first counts every start, the second those with a forecast.
        both = np.stack([np.zeros_like(forecast), forecast], axis=-1)
        self._cells = np.nan_to_num(contingency_cells(both, happened[..., None]))
        years = winter_year(starts)
        self._years = np.unique(years)
        by_year = in_state.T & (years == self._years[:, None, None])
        self._yearly = np.tensordot(by_year.astype(float), self._cells, axes=1)

    @cached_property
    def rates(self) -> Arrays:
        """Each state's scores and its numbers of cases and years, by state, week and regime."""
        tables = self._yearly.sum(axis=0)
        counts = np.rint(tables.sum(axis=-1)).astype(int)
        years = (self._yearly.sum(axis=-1) > 0).sum(axis=0)
        return _scores(tables) | {
            "cases": counts[..., 0],
            "years": years[..., 0],
            "forecast_cases": counts[..., 1],
            "forecast_years": years[..., 1],
        }

    def season_test(self, seed: int = 0) -> Arrays:
        """Each score's anomaly, its 90% interval from whole seasons, and a two-sided p-value.

        Resampling cannot produce an event that a state never had, so its interval is too narrow
        for a rare regime. An anomaly must also stand out from what chance episodes would give.
        """
        rates = self.rates
        interval = year_interval(
            self._yearly, self._years, lambda sums: np.nan_to_num(self._anomalies(sums)), seed=seed
        )
        forecast = np.isfinite(self._forecast)
        hits = self._episode_variance(self._forecast, forecast & (self._happened == 1))
        alarms = self._episode_variance(self._forecast, forecast & (self._happened == 0))
        floors = self._episode_variance(self._happened, np.ones_like(forecast)), hits, hits + alarms
        found: dict[str, np.ndarray] = {}
        for number, (name, floor) in enumerate(zip(TESTED, floors, strict=True)):
            years = rates["years" if name == "base_rate" else "forecast_years"]
            years = np.minimum(years, years[self._reference])
            usable = (years >= MIN_YEARS) & np.isfinite(floor)
            usable[self._reference] = False
            low, high = np.where(usable, interval[:, number], np.nan)
            resampled = (high - low) / (2 * stats.norm.isf(0.05))
            anomaly = rates[name] - rates[name][self._reference]
            size = np.abs(anomaly)
            p_value = 2 * np.maximum(
                stats.t.sf(size / np.maximum(resampled, TINY), np.maximum(years - 1, 1)),
                stats.norm.sf(size / np.maximum(np.sqrt(floor), TINY)),
            )
            found |= {
                f"{name}_anomaly": anomaly,
                f"{name}_low": low,
                f"{name}_high": high,
                f"{name}_p": p_value,
            }
        return found

    def paper_test(self, seed: int = 0) -> Arrays:
        """Whether the reference lies outside 5-95% of the score over the state's resampled days."""
        rng = np.random.default_rng(seed)
        rates = self.rates
        found = {f"{name}_paper": np.zeros(rates[name].shape, dtype=bool) for name in TESTED}
        for state, rows in enumerate(self._in_state.T):
            if state == self._reference or (count := int(rows.sum())) < MIN_EPISODES:
                continue
            draws = rng.multinomial(count, np.full(count, 1 / count), DRAWS)
            scores = _scores(np.tensordot(draws, self._cells[rows], axes=1))
            for name in TESTED:
                reference = rates[name][self._reference]
                sides = np.mean([scores[name] > reference, scores[name] < reference], axis=1)
                found[f"{name}_paper"][state] = sides.max(axis=0) > 1 - LEVEL / 2
        return found

    def _anomalies(self, tables: np.ndarray) -> np.ndarray:
        """(draw, score, state, week, regime) from tables by draw and state."""
        scores = _scores(tables)
        tested = np.stack([scores[name] for name in TESTED], axis=1)
        return tested - tested[:, :, [self._reference]]

    def _episode_variance(self, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The variance of a difference in means, if the state made no difference."""
        rows = self._in_state[:, :, None, None] & counted[:, None]
        weights = rows / np.maximum(rows.sum(axis=0), 1)
        smoothed = _smooth(weights, self._starts)
        within_state = (weights * smoothed).sum(axis=0)
        with_reference = (weights * smoothed[:, [self._reference]]).sum(axis=0)
        powers = [np.nan_to_num(values) ** power for power in (0, 1, 2)]
        count, total, squares = (np.einsum("nswr,nwr->swr", rows, power) for power in powers)
        count, total, squares = (x + x[self._reference] for x in (count, total, squares))
        count = np.maximum(count, 1)
        pooled = np.maximum(squares / count - (total / count) ** 2, 0)
        enough = (within_state > 0) & (within_state <= 1 / MIN_EPISODES)
        variance = pooled * np.maximum(
            within_state + within_state[self._reference] - 2 * with_reference, 0
        )
        return np.where(enough & enough[self._reference], variance, np.nan)


def _smooth(weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Multiply by the matrix of correlations between starts, which fall off exponentially."""
    kept = np.exp(-(np.diff(starts) / MEMORY))
    forward, backward = weights.copy(), weights.copy()
    for step in range(len(kept)):
        forward[step + 1] += kept[step] * forward[step]
        backward[-step - 2] += kept[-step - 1] * backward[-step - 1]
    return forward + backward - weights


def false_discovery_rates(p_values: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg q-values over all the tests that could be made; NaN for the rest."""
    made = np.isfinite(p_values)
    rates = np.full(p_values.shape, np.nan)
    if made.any():
        rates[made] = stats.false_discovery_control(p_values[made])
    return rates


def _scores(tables: np.ndarray) -> Arrays:
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = contingency_scores(tables)
    forecast = ("forecast_rate", "hit_rate", "false_alarm_rate", "pss")
    return {"base_rate": scores["base_rate"][..., 0]} | {n: scores[n][..., 1] for n in forecast}

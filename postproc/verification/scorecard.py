"""Scores of a run of published forecasts. Arrays are along a sorted `start`, NaN where unknown."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
import xarray as xr

from postproc.verification import intervals
from postproc.verification.intervals import Estimate

# By start, oldest first: a forecast's score and its reference's.
Pairs = dict[date, tuple[float, float]]
RUNNING_POINTS = 40
# Week-3 probabilities stay near climatology's one in six, so the bins are narrow there.
BIN_EDGES = (0.0, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)


@dataclass(frozen=True)
class ReliabilityBin:
    """One bin of probability, its mean forecast, and how often the event happened in it."""

    low: float
    high: float
    forecast: float
    observed: Estimate


def skill(pairs: Pairs) -> Estimate | None:
    """None if there are no pairs, or the reference made no error."""
    scores, reference = np.reshape([*pairs.values()], (-1, 2)).T
    if not reference.sum() > 0:
        return None
    starts = {"start": np.array(list(pairs), "datetime64[ns]")}
    return intervals.skill(xr.DataArray(scores, starts), xr.DataArray(reference, starts))


def running_skill(pairs: Pairs) -> dict[date, Estimate]:
    """The skill of all starts up to each of some evenly spread ones, which end with the last."""
    counts = np.unique(np.linspace(len(pairs), 1, RUNNING_POINTS).round().astype(int))
    items = list(pairs.items())
    return {items[n - 1][0]: so_far for n in counts if (so_far := skill(dict(items[:n])))}


def reliability(probability: xr.DataArray, happened: xr.DataArray) -> list[ReliabilityBin]:
    """How often the event happened in each bin of probability that was used, over all regimes."""
    probability, happened = (
        values.stack(case=("start", "regime")).reset_index("case")
        for values in (probability, happened)
    )
    position = np.searchsorted(BIN_EDGES[1:-1], probability.values, side="right")
    return [
        ReliabilityBin(
            low, high, float(probability[chosen].mean()), intervals.frequency(happened[chosen])
        )
        for number, (low, high) in enumerate(pairwise(BIN_EDGES))
        if (chosen := position == number).any()
    ]


def hit_rate(probability: xr.DataArray, dominant: xr.DataArray) -> Estimate | None:
    """How often the regime with the highest probability dominated; None without a forecast."""
    probability = probability.dropna("start")
    if not probability.sizes["start"]:
        return None
    return intervals.frequency((_first_choice(probability) * dominant).sum("regime"))


def hits_and_misses(probability: xr.DataArray, dominant: xr.DataArray) -> xr.Dataset:
    """By regime, the counts of `hits`, `false_alarms` and `misses` of the first choice."""
    chosen, happened = _first_choice(probability), dominant == 1
    outcomes = {
        "hits": chosen & happened,
        "false_alarms": chosen & ~happened,
        "misses": ~chosen & happened,
    }
    return xr.Dataset(outcomes).sum("start")


def _first_choice(probability: xr.DataArray) -> xr.DataArray:
    probability = probability.transpose("start", "regime")
    regimes = np.eye(probability.sizes["regime"], dtype=bool)
    return probability.copy(data=regimes[probability.values.argmax(axis=1)])

"""Forecasts from the Bayesian regime state: carried forward alone, or through the ensemble."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.bayes.ensemble import filter_members, informed_transition
from postproc.bayes.filter import MISSING, PSEUDO_COUNT, count_transitions, normalise
from postproc.calendar import DAY, SEASONS
from postproc.cases.drivers import ABSENT, driver_state, state_limits
from postproc.methods.base import Method, Options
from postproc.names import REGIMES
from postproc.regimes.activity import LAST_LEAD, THRESHOLD, WEEK_LEADS
from postproc.verification.folds import year_fold

# Only a driver whose state outlasts the forecast can set the transitions for all of it.
SLOW_DRIVERS = ("spv", "enso", "qbo")
STRENGTHS = (100.0, 300.0, 1000.0, 3000.0, 10000.0)
STATES = (0, 1, 2, ABSENT)
# The name under which a release stores the mean of the ensemble's regime probabilities.
MEAN_PROBABILITY = "usual"


@dataclass(frozen=True)
class Markov(Method):
    """The state times powers of the season's transition matrix, informed by a slow driver."""

    needs: tuple[str, ...] = ("analysis",)

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        chosen = [_fit_season(cases, season, options.folds) for season in range(len(SEASONS))]
        fitted = {name: np.array([one[name] for one in chosen]) for name in chosen[0]}
        return fitted | {"activity": _activity_by_label(cases)}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        steps = np.maximum(WEEK_LEADS - int(cases["state_lead"]), 0)
        share = cases["climatology"].values.copy()
        for season, driver in enumerate(fitted["driver"]):
            states = driver_state(driver, cases[driver].values, fitted["limits"][season])
            # The last matrix is the plain one, which serves where the driver is absent.
            stationary = np.linalg.matrix_power(fitted["transitions"][season, ABSENT], 1000)[0]
            for state in STATES:
                rows = (cases["season"].values == season) & (states == state)
                weekly = _powers(fitted["transitions"][season, state], steps.max())[steps].mean(1)
                probability = np.einsum("sk,wkl->swl", cases["state"].values[rows], weekly)
                share[rows] += (probability - stationary) @ fitted["activity"]
        return {"share_active": share.clip(0, 1)}


@dataclass(frozen=True)
class BayesianEnsemble(Method):
    """Every member filtered from today's state. The paper's update is kept where it helps."""

    needs: tuple[str, ...] = ("analysis", "corrected ensemble")

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        activity = _activity_by_label(cases)
        observed = outcomes["share_active"].values - cases["climatology"].values
        trials = []
        for update in (False, True):
            probability = _ensemble_probability(cases, update=update)
            known = np.isfinite(probability).all(axis=-1, keepdims=True)
            mean = np.nansum(probability, axis=0) / np.maximum(known.sum(axis=0), 1)
            anomaly = np.nan_to_num((probability - mean) @ activity)
            # What each would explain at its best shrinkage, since that is how it will be used.
            gain = max(np.sum(anomaly * observed), 0) ** 2 / (np.sum(anomaly**2) + 1e-12)
            trials.append((gain, {"update": np.array(update), MEAN_PROBABILITY: mean}))
        return max(trials, key=lambda trial: trial[0])[1] | {"activity": activity}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        probability = _ensemble_probability(cases, update=bool(fitted["update"]))
        anomaly = (probability - fitted[MEAN_PROBABILITY]) @ fitted["activity"]
        return {"share_active": (cases["climatology"].values + anomaly).clip(0, 1)}


def _powers(matrix: np.ndarray, highest: int) -> np.ndarray:
    return np.array([np.linalg.matrix_power(matrix, power) for power in range(highest + 1)])


def _activity_by_label(cases: xr.Dataset) -> np.ndarray:
    """(nearest pattern, regime): how often a regime is active on the days with each label."""
    active = cases["past"].sel(past_lead=int(cases["state_lead"])).values > THRESHOLD
    labelled = cases["label"].values == np.arange(len(REGIMES))[:, None]
    return labelled @ active.astype(float) / np.maximum(labelled.sum(axis=1), 1)[:, None]


def _ensemble_probability(cases: xr.Dataset, *, update: bool) -> np.ndarray:
    transition = cases["transition"].values
    days_to_start = max(-int(cases["state_lead"]), 0)
    prior = cases["state"].values @ np.linalg.matrix_power(transition, days_to_start)
    evidence = cases["member_evidence"].values[:, :, : LAST_LEAD + 1]
    daily = filter_members(prior, evidence, transition, cases["frequency"].values, update=update)
    delivered = np.isfinite(cases["ensemble_mean_index"].values)
    return np.where(delivered, daily[:, WEEK_LEADS].mean(axis=2), np.nan)


def _fit_season(cases: xr.Dataset, season: int, folds: int) -> Arrays:
    """The driver and strength whose matrices best predict held-out years' transitions."""
    label = cases["label"].values
    tomorrow = np.append(np.where(np.diff(cases["start"]) == DAY, label[1:], MISSING), MISSING)
    fold = year_fold(cases["year"].values, folds)
    in_season = cases["season"].values == season
    trials = []
    for driver in SLOW_DRIVERS:
        values = cases[driver].values
        known = values[in_season & np.isfinite(values)]
        limits = state_limits(driver, known) if known.size else np.zeros(2)
        states = driver_state(driver, values, limits)
        groups = (in_season & (fold == f) & (states == s) for f, s in product(range(folds), STATES))
        counts = np.array([count_transitions(label[g], tomorrow[g], len(REGIMES)) for g in groups])
        counts = counts.reshape(folds, len(STATES), len(REGIMES), len(REGIMES))
        for strength in STRENGTHS:
            held_out = [held * np.log(_matrices(counts.sum(0) - held, strength)) for held in counts]
            fitted = {
                "driver": np.array(driver),
                "limits": limits,
                "transitions": _matrices(counts.sum(axis=0), strength),
            }
            trials.append((np.sum(held_out), fitted))
    return max(trials, key=lambda trial: trial[0])[1]


def _matrices(counts: np.ndarray, strength: float) -> np.ndarray:
    plain = normalise(counts.sum(axis=0) + PSEUDO_COUNT)
    return np.concatenate([informed_transition(counts[:ABSENT], plain, strength), plain[None]])

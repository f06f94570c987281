"""A member as a whole path: the observed past, then the model, then a statistical continuation.

The low-pass filter looks ten days each way, so it needs days that no run has.
"""

from dataclasses import dataclass

import numpy as np

from postproc.arrays import Arrays
from postproc.cases.inputs import RUN_LEADS
from postproc.names import MAIN_WEEK, week_leads
from postproc.regimes.lowpass import HALF_WIDTH

# The days of a path, counted from the case's start.
PATH_LEADS = np.arange(-HALF_WIDTH, RUN_LEADS + HALF_WIDTH)
FIRST_NEEDED_LEAD = week_leads(MAIN_WEEK).start - HALF_WIDTH


@dataclass(frozen=True)
class Coverage:
    """The leads that a member must have, to say anything of the main week."""

    last_needed_lead: int
    longest_gap: int  # in days; a gap this short is bridged

    def last_leads(self, values: np.ndarray) -> np.ndarray:
        """Each member's last lead before it ends or breaks off, or 0 if that is too early.

        Args:
            values: (member, lead, field), as in a run.
        """
        leads = np.arange(values.shape[1])
        newest = np.maximum.accumulate(np.where(np.isfinite(values[..., 0]), leads, -99), axis=1)
        broken = (leads - newest > self.longest_gap) & (leads >= FIRST_NEEDED_LEAD)
        last = np.where(np.logical_or.accumulate(broken, axis=1), 0, newest).max(axis=1)
        return np.where(last >= self.last_needed_lead, last, 0)


WHOLE_PATHS = Coverage(week_leads(MAIN_WEEK)[-1], longest_gap=2)
# For studies of a model, which must itself supply every day that the filter sees.
MODEL_ALONE = Coverage(week_leads(MAIN_WEEK)[-1] + HALF_WIDTH, longest_gap=0)


@dataclass(frozen=True, eq=False)
class Continuation:
    """A first-order autoregression of the unfiltered index, which carries a member on."""

    mean: np.ndarray  # regime
    propagator: np.ndarray  # regime today, regime tomorrow
    noise: np.ndarray  # independent draw, regime

    @classmethod
    def fit(cls, index: np.ndarray) -> "Continuation":
        """From the observed index, (consecutive day, regime), in which days may be missing."""
        known = np.isfinite(index).all(axis=1)
        pairs = known[:-1] & known[1:]
        mean = index[known].sum(axis=0) / max(known.sum(), 1)
        today, tomorrow = index[:-1][pairs] - mean, index[1:][pairs] - mean
        propagator = np.linalg.lstsq(today, tomorrow, rcond=1e-4)[0]
        residuals = tomorrow - today @ propagator
        variances, axes = np.linalg.eigh(residuals.T @ residuals / max(len(residuals), 1))
        return cls(mean, propagator, (axes * np.sqrt(variances.clip(0))).T)

    def to_arrays(self) -> Arrays:
        return {"mean": self.mean, "propagator": self.propagator, "noise": self.noise}

    def extend(self, index: np.ndarray, seed: int) -> np.ndarray:
        """The index, (member, day, regime), with the days after each member's last filled in."""
        missing = np.isnan(index[..., 0])
        days = np.flatnonzero((missing & ~missing[:, :1]).any(axis=0))
        shocks = np.random.default_rng(seed).standard_normal(index.shape)[:, days] @ self.noise
        anomaly = index - self.mean
        for number, day in enumerate(days):
            step = anomaly[:, day - 1] @ self.propagator + shocks[:, number]
            np.copyto(anomaly[:, day], step, where=missing[:, day, None])
        return anomaly + self.mean


def on_path_leads(values: np.ndarray, age: int) -> np.ndarray:
    """A run's (member, lead, field) on PATH_LEADS, for a start `age` days after the run's."""
    leads = PATH_LEADS + age
    inside = (leads >= 0) & (leads < values.shape[1])
    aligned = np.full((len(values), len(leads), values.shape[2]), np.nan)
    aligned[:, inside] = values[:, leads[inside]]
    return aligned


def splice(observed: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Put the observed days in front of each member, and bridge the gaps with straight lines.

    Args:
        observed: (day, regime), NaN where not yet known. A known day replaces the model's.
        members: (member, day, regime), on the same days.

    Returns:
        The members, with no gap up to the last day of each. One with no day stays missing.
    """
    exists = np.isfinite(members[..., :1]).any(axis=1, keepdims=True)
    paths = np.where(np.isfinite(observed) & exists, observed, members)
    known, days = np.isfinite(paths[..., 0]), np.arange(paths.shape[1])
    before = np.maximum.accumulate(np.where(known, days, -1), axis=1)
    after = np.minimum.accumulate(np.where(known, days, len(days))[:, ::-1], axis=1)[:, ::-1]
    member, day = np.nonzero(~known & (after < len(days)))
    last, following = before[member, day], after[member, day]
    # With nothing observed before it, the member's first day is held.
    last = np.where(last < 0, following, last)
    share = ((day - last) / np.maximum(following - last, 1))[:, None]
    paths[member, day] = paths[member, last] + share * (
        paths[member, following] - paths[member, last]
    )
    return paths

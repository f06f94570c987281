"""Paths cut from the observed record, and made to continue today's weather.

A stretch of the record from the same time of year is a climatological path. Its difference from
the days known today is carried forward by a linear inverse model and added to it. The result is
that model's forecast plus an error which the model really made, so it keeps the observed skewness,
spell lengths and correlations, and it ends as the stretch that it came from.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from postproc.arrays import Arrays
from postproc.calendar import (
    DAY,
    as_date,
    calendar_day,
    calendar_mean,
    calendar_offset,
    season_centres,
)
from postproc.errors import InsufficientData
from postproc.learning.lim import fit_dynamics
from postproc.regimes.lowpass import HALF_WIDTH, lowpass
from postproc.trajectories.paths import LAST_LEAD, LEADS, MEMBERS, fading

# The unfiltered days of a path. They begin early enough to hold an analysis that is days late.
RAW_LEADS = np.arange(-2 * HALF_WIDTH, LAST_LEAD + HALF_WIDTH + 1)
# (lead, raw lead): the low-pass as a matrix, which is much faster than filtering each path.
FILTER = lowpass(np.eye(len(RAW_LEADS)))[LEADS - RAW_LEADS[0]].astype(np.float32)
# As for the climatology that skill is measured against.
WINDOW_DAYS = 45
LONGEST_FILLED_GAP = 2
# In each season: about three years' worth.
MIN_STRETCHES = 450
MONTHS, SEASON_DAYS = 12, 75
# The indices can be collinear. A direction with less than this share of the variance is left out.
LEAST_VARIANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Analogues:
    """The record that paths are drawn from, and the linear model that joins them to today."""

    first_day: np.ndarray
    record: np.ndarray  # consecutive day, regime: the unfiltered index, in the cut-off's climate
    propagators: np.ndarray  # month, regime, regime: one day of the linear inverse model

    @classmethod
    def fit(cls, days: np.ndarray, index: np.ndarray) -> "Analogues":
        """From the unfiltered (day, regime) index, NaN on a missing day.

        Raises:
            InsufficientData: If the record has too many gaps.
        """
        position = calendar_day(days)
        anomaly = index - calendar_mean(index, position, window=2 * WINDOW_DAYS + 1)[position]
        offsets = calendar_offset(position, season_centres(MONTHS)[:, None])
        seasons = np.abs(offsets) <= SEASON_DAYS
        propagators = [
            _propagator(anomaly[rows], days[rows]) for rows in seasons & np.isfinite(index[:, 0])
        ]
        filled = pd.DataFrame(index).interpolate(limit=LONGEST_FILLED_GAP, limit_area="inside")
        analogues = cls(
            np.asarray(days[0]), filled.to_numpy(np.float32), np.array(propagators, np.float32)
        )
        if seasons[:, analogues._whole_rows].sum(axis=1).min() < MIN_STRETCHES:
            raise InsufficientData(f"the record has too few unbroken runs of {len(RAW_LEADS)} days")
        return analogues

    def to_arrays(self) -> Arrays:
        return {"first_day": self.first_day, "record": self.record, "propagators": self.propagators}

    def member_days(self, start: np.datetime64) -> np.ndarray:
        """Each member's day of lead 0 in the record: evenly spaced, at the start's time of year."""
        rows = self._whole_rows
        distance = np.abs(calendar_offset(self._positions[rows], calendar_day(start)))
        # A short record needs a wider window to give that many different stretches.
        rows = rows[distance <= np.sort(distance)[:MEMBERS][-1].clip(WINDOW_DAYS, 2 * WINDOW_DAYS)]
        rows = rows[np.arange(MEMBERS) * len(rows) // MEMBERS]
        # Shuffled, so that any part of the members is a fair sample of them.
        return self.first_day + np.random.default_rng(as_date(start).toordinal()).permutation(rows)

    def stretches(self, start: np.datetime64) -> np.ndarray:
        """(raw lead, member, regime): the record around the `member_days`."""
        rows = (self.member_days(start) - self.first_day).astype(int)
        return self.record.take(rows + RAW_LEADS[:, None], axis=0)

    def mean_stretches(self, starts: np.ndarray) -> np.ndarray:
        """(raw lead, start, regime): the mean of the record at each start's time of year."""
        means = calendar_mean(self.record, self._positions, window=2 * WINDOW_DAYS + 1)
        return means.astype(np.float32)[calendar_day(starts + RAW_LEADS[:, None])]

    def carry_forward(self, month: np.ndarray, difference: np.ndarray) -> np.ndarray:
        """Fill each unknown day of a (raw lead, path, regime) difference from the day before."""
        step = self.propagators[month - 1].T
        carried, before = np.empty_like(difference), np.zeros_like(difference[0])
        for day, known in enumerate(difference):
            carried[day] = before = np.where(np.isnan(known), before @ step, known)
        return carried * fading(RAW_LEADS)[:, None, None]

    @cached_property
    def _positions(self) -> np.ndarray:
        return calendar_day(self.first_day + np.arange(len(self.record)) * DAY)

    @cached_property
    def _whole_rows(self) -> np.ndarray:
        """The days around which a stretch has no gap."""
        whole = sliding_window_view(np.isfinite(self.record[:, 0]), len(RAW_LEADS)).all(axis=1)
        return np.flatnonzero(whole) - RAW_LEADS[0]


def low_passed(raw: np.ndarray) -> np.ndarray:
    """From (raw lead, ...) to (lead, ...)."""
    return np.tensordot(FILTER, raw, axes=1)


def _propagator(anomaly: np.ndarray, days: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(anomaly.T @ anomaly)
    kept = directions[:, variances > LEAST_VARIANCE * variances.sum()]
    return kept @ fit_dynamics(anomaly @ kept, days)[0] @ kept.T

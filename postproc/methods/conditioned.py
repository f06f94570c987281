"""Climatology among the past starts on which a driver was as it is today.

References:
    Section 2.6 of https://arxiv.org/abs/2505.02680
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, calendar_offset
from postproc.cases.drivers import driver_state, mjo_amplitude, mjo_angle, state_limits
from postproc.methods.base import Method, Options

POOL_DAYS = 45
ARC_DEGREES = 45
NEAREST_SHARE = 0.05
MIN_DAYS, MIN_YEARS = 30, 5
# Neighbouring calendar days have nearly the same pool, so it is quicker to search it once.
DAYS_AT_A_TIME = 6


def similar_mjo(today: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """(today, pool): active days in an arc round today's angle, or inactive days if it is one."""
    turn = np.abs(mjo_angle(today)[:, None] - mjo_angle(pool))
    active = mjo_amplitude(pool) >= 1
    near = active & (np.minimum(turn, 360 - turn) <= ARC_DEGREES / 2)
    return np.where(mjo_amplitude(today)[:, None] >= 1, near, ~active)


def nearest_values(today: np.ndarray, pool: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """(today, pool): the 5% of the allowed days, rounded up, that are nearest in value."""
    distance = np.where(allowed, np.abs(today[:, None] - pool), np.inf)
    count = np.ceil(NEAREST_SHARE * allowed.sum(axis=1) - 1e-9).astype(int)
    limit = np.take_along_axis(np.sort(distance, axis=1), count[:, None] - 1, axis=1)
    return allowed & (distance <= limit)


@dataclass(frozen=True)
class ConditionedClimatology(Method):
    """It needs one driver. Similar days are the nearest if `sliding`, else those in its state."""

    sliding: bool = True

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        values = cases[self.needs[0]].values
        return {
            "values": values,
            "limits": state_limits(self.needs[0], values),
            "calendar_day": cases["calendar_day"].values.astype(np.int16),
            "year": cases["year"].values.astype(np.int16),
            "active_days": np.rint(7 * outcomes["share_active"].values).astype(np.uint8),
        }

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        anomaly, fell_back = self.anomaly(fitted, cases)
        share = (cases["climatology"].values + anomaly).clip(0, 1)
        return {"share_active": share, "fell_back": fell_back}

    def anomaly(self, fitted: Arrays, cases: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The similar days' mean less the whole pool's, and whether there were too few of them.

        A start's own year is never in its pool. A difference is taken because a driver's
        record may be shorter than the one that climatology comes from.
        """
        position, year = cases["calendar_day"].values, cases["year"].values
        today = cases[self.needs[0]].values
        outcome = fitted["active_days"].reshape(len(fitted["year"]), -1).astype(np.float32)
        in_year = (fitted["year"][:, None] == np.unique(fitted["year"])).astype(np.float32)
        anomaly = np.zeros((len(today), outcome.shape[1]))
        fell_back = np.ones(len(today), dtype=bool)
        for block in np.unique(position // DAYS_AT_A_TIME):
            rows = np.flatnonzero(position // DAYS_AT_A_TIME == block)
            offsets = calendar_offset(np.arange(CALENDAR_DAYS), position[rows, None])
            in_window = np.abs(offsets) <= POOL_DAYS
            pool = in_window.any(axis=0)[fitted["calendar_day"]]
            if not pool.any():
                continue
            allowed = in_window[:, fitted["calendar_day"][pool]]
            allowed &= year[rows, None] != fitted["year"][pool]
            similar = allowed & self._similar(fitted, today[rows], fitted["values"][pool], allowed)
            years = np.count_nonzero(similar @ in_year[pool], axis=1)
            enough = (similar.sum(axis=1) >= MIN_DAYS) & (years >= MIN_YEARS)
            means = [
                m @ outcome[pool] / m.sum(1)[:, None] for m in (similar[enough], allowed[enough])
            ]
            anomaly[rows[enough]] = (means[0] - means[1]) / 7
            fell_back[rows[enough]] = False
        return anomaly.reshape(-1, *fitted["active_days"].shape[1:]), fell_back

    def _similar(
        self, fitted: Arrays, today: np.ndarray, pool: np.ndarray, allowed: np.ndarray
    ) -> np.ndarray:
        driver = self.needs[0]
        if not self.sliding:
            states = [driver_state(driver, values, fitted["limits"]) for values in (today, pool)]
            return states[0][:, None] == states[1]
        return similar_mjo(today, pool) if driver == "mjo" else nearest_values(today, pool, allowed)

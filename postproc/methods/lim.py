"""An ensemble from a linear inverse model of the regimes, the MJO and the vortex."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days, calendar_offset, nearest_centre, season_centres
from postproc.learning.lim import fit_dynamics, noise_paths
from postproc.learning.scaling import fit_scale, standardise
from postproc.methods.base import Method, Options
from postproc.names import REGIMES
from postproc.regimes.activity import LAST_LEAD, THRESHOLD, WEEK_LEADS
from postproc.regimes.lowpass import HALF_WIDTH, lowpass

CENTRES, SEASON_DAYS = 6, 75
MEMBERS = 200
INDEX = slice(0, len(REGIMES))


@dataclass(frozen=True)
class LinearInverseModel(Method):
    """Climatology plus the change in activity that the model's members show."""

    needs: tuple[str, ...] = ("analysis",)
    least_cases: int = 1000

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        today = cases["past"].sel(past_lead=int(cases["state_lead"])).values
        state, days = _state(cases, today), as_days(cases["start"])
        offsets = calendar_offset(cases["calendar_day"].values, season_centres(CENTRES)[:, None])
        seasons = (np.abs(offsets) <= SEASON_DAYS) & np.isfinite(today[:, 0])
        models = [_fit_season(state[rows], days[rows]) for rows in seasons]
        fitted = {name: np.array([model[name] for model in models]) for name in models[0]}
        return fitted | {"seed": np.array(options.seed)}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        share = cases["climatology"].values.copy()
        for rows, signal, mean, noise in self._paths(fitted, cases):
            # Counted against the model's own climate, which lacks the real one's skewness.
            margin = THRESHOLD - noise[:, WEEK_LEADS]
            counted = [(path[WEEK_LEADS] > margin).mean(axis=(0, 2)) for path in signal]
            share[rows] += counted - (mean > margin).mean(axis=(0, 2))
        return {"share_active": share.clip(0, 1)}

    def members(self, fitted: Arrays, cases: xr.Dataset) -> np.ndarray:
        """Each member's index, (start, member, lead from 0, regime)."""
        index = np.empty((cases.sizes["start"], MEMBERS, LAST_LEAD + 1, len(REGIMES)))
        for rows, signal, _, noise in self._paths(fitted, cases):
            index[rows] = signal[:, None] + noise
        return index

    def _paths(
        self, fitted: Arrays, cases: xr.Dataset
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Groups of starts, with their low-passed mean paths, the climate's mean and the noise.

        The model is linear, so all starts of one season and one last known day can share their
        members' noise. A start's forecast then does not depend on which others come with it.
        """
        past = cases["past"].values
        days_before = -int(cases["past_lead"][0])
        shown = slice(days_before, -HALF_WIDTH)
        newest = past.shape[1] - 1 - np.isfinite(past[:, ::-1, 0]).argmax(axis=1)
        state = _state(cases, past[np.arange(len(past)), newest])
        groups = np.column_stack([nearest_centre(cases["calendar_day"].values, CENTRES), newest])
        for centre, last in np.unique(groups, axis=0):
            rows = np.flatnonzero((groups == (centre, last)).all(axis=1))
            scale, daily = fitted["scale"][centre], fitted["daily"][centre]
            mean, std = scale[:, INDEX]
            days = days_before + LAST_LEAD + HALF_WIDTH + 1 - last
            powers = np.array([np.linalg.matrix_power(daily, day)[INDEX] for day in range(days)])
            ahead = mean + std * np.einsum("drv,sv->sdr", powers, standardise(state[rows], scale))
            signal = np.concatenate([_bridge_gaps(past[rows, : last + 1])[:, :-1], ahead], axis=1)
            noise = noise_paths(
                daily, fitted["noise"][centre], members=MEMBERS, days=days, seed=int(fitted["seed"])
            )
            noise = np.pad(std * noise[..., INDEX], ((0, 0), (last, 0), (0, 0)))
            yield rows, lowpass(signal, axis=1)[:, shown], mean, lowpass(noise, axis=1)[:, shown]


def _state(cases: xr.Dataset, index: np.ndarray) -> np.ndarray:
    return np.column_stack([index, cases["mjo"].values, cases["spv"].values])


def _bridge_gaps(past: np.ndarray) -> np.ndarray:
    """Let a missing day take the next day's value. No forecast week reaches back so far."""
    past = past.copy()
    for day in range(past.shape[1] - 2, -1, -1):
        past[:, day] = np.where(np.isfinite(past[:, day]), past[:, day], past[:, day + 1])
    return past


def _fit_season(state: np.ndarray, days: np.ndarray) -> Arrays:
    scale = fit_scale(state, least=365)
    used = np.flatnonzero(np.isfinite(scale).all(axis=0))
    values = standardise(state, scale)[:, used]
    daily, noise = np.zeros((2, state.shape[1], state.shape[1]))
    daily[np.ix_(used, used)], noise[np.ix_(used, used)] = fit_dynamics(values, days)
    return {"scale": scale, "daily": daily, "noise": noise}

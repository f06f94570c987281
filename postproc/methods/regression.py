"""A heavily shrunk linear forecast of the week's mean index, turned into activity.

The mean index is a less noisy thing to learn from than days above a threshold, and the seven
regimes overlap, so each principal component of the index is forecast on its own.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import CALENDAR_DAYS, calendar_offset, case_weights, season_centres
from postproc.learning.ridge import bayesian_ridge
from postproc.learning.scaling import fit_scale, standardise
from postproc.methods.base import Method, Options
from postproc.methods.ensemble_predictors import (
    ensemble_predictors,
    fit_ensemble_signals,
    reached_weeks,
)
from postproc.methods.predictors import driver_values
from postproc.names import REGIMES, WEEKS

CENTRES = 6
WINDOWS = [1, 5, 30, 90]
SUMMER_STRENGTH = 0.3
KNOWN_SHARES = {"same ensemble": 0.1}


@dataclass(frozen=True)
class Regression(Method):
    """The smooth climatology, moved by a forecast of the mean index that varies with the season."""

    needs: tuple[str, ...] = ("analysis",)
    shrunk: bool = False

    def fit(self, cases: xr.Dataset, outcomes: xr.Dataset, options: Options) -> Arrays:
        index = outcomes["mean_index"].values
        variances, axes = np.linalg.eigh(np.cov(index.reshape(-1, len(REGIMES)), rowvar=False))
        fitted: Arrays = {"axes": axes, "std": np.sqrt(np.maximum(variances, 1e-12))}
        if self.uses_ensemble:
            fitted |= nest("signal", fit_ensemble_signals(cases, outcomes))
        raw, kinds = self._predictors(fitted, cases)
        fitted["scale"] = fit_scale(raw, least=len(raw) // 10)
        predictors, targets = self._scaled(fitted, cases), index @ axes / fitted["std"]
        independence = case_weights(cases["start"].values)[:, None] * self._delivered(cases)

        slopes = np.zeros((CENTRES, len(WEEKS), len(kinds), len(REGIMES)))
        means = np.zeros(slopes.shape[:-1])
        for centre, week in np.ndindex(CENTRES, len(WEEKS)):
            angle = _offsets(cases)[:, centre] * np.pi / CALENDAR_DAYS
            # Half weight 66 days away: effects change with the season, but slowly.
            weights = independence[:, week] * np.cos(angle) ** 4
            used = np.flatnonzero(np.isfinite(fitted["scale"][:, week]).all(axis=0))
            if not (weights.any() and used.size):
                continue
            means[centre, week] = np.average(predictors[:, week], axis=0, weights=weights)
            centred = (predictors[:, week] - means[centre, week])[:, used]
            for component, target in enumerate(targets[:, week].T):
                groups = [_group(*kinds[column], component) for column in used]
                slopes[centre, week, used, component] = bayesian_ridge(
                    centred, target, weights, groups, known_shares=KNOWN_SHARES
                )
        return fitted | {"slopes": slopes, "means": means}

    def predict(self, fitted: Arrays, cases: xr.Dataset) -> Arrays:
        centred = self._scaled(fitted, cases)[:, None] - fitted["means"]
        nearness = np.maximum(1 - np.abs(_offsets(cases)) * CENTRES / CALENDAR_DAYS, 0)
        by_centre = np.einsum("scwp,cwpk->scwk", centred, fitted["slopes"])
        shift = (np.einsum("sc,scwk->swk", nearness, by_centre) * fitted["std"]) @ fitted["axes"].T
        # The daily index has unit variance, so a shift of its mean moves the probit as much.
        share = ndtr(ndtri(cases["smooth_climatology"].values) + shift)
        return {"share_active": np.where(self._delivered(cases)[..., None], share, np.nan)}

    def _scaled(self, fitted: Arrays, cases: xr.Dataset) -> np.ndarray:
        """Standardised predictors. All but the ensemble are expected to matter most in winter."""
        raw, kinds = self._predictors(fitted, cases)
        winter = np.cos(_offsets(cases)[:, 0] * np.pi / CALENDAR_DAYS) ** 2
        strength = SUMMER_STRENGTH + (1 - SUMMER_STRENGTH) * winter[:, None, None]
        all_year = [source == "ensemble" for source, _ in kinds]
        return standardise(raw, fitted["scale"]) * np.where(all_year, 1, strength)

    def _delivered(self, cases: xr.Dataset) -> np.ndarray:
        if self.uses_ensemble:
            return reached_weeks(cases)
        return np.ones((cases.sizes["start"], len(WEEKS)), dtype=bool)

    def _predictors(
        self, fitted: Arrays, cases: xr.Dataset
    ) -> tuple[np.ndarray, list[tuple[str, int]]]:
        """(start, week, predictor), and each one's source and principal component, if any."""
        by_regime = [("past", x[:, None]) for x in cases["recent"].sel(window=WINDOWS).values]
        single = [
            ("main driver" if name[:3] in ("mjo", "spv") else "driver", x[:, None])
            for name, x in driver_values(cases).items()
        ]
        if self.uses_ensemble:
            ensemble = ensemble_predictors(unnest("signal", fitted), cases)
            now, earlier = ensemble["ensemble_index"], ensemble["earlier_index"]
            # With no earlier run, the two runs are taken to agree.
            by_regime += [("ensemble", now), ("past", earlier - now)]
            single.append(("main driver", ensemble["ensemble_vortex"][..., 0]))
        columns = [(source, -1, x) for source, x in single] + [
            (source, component, x @ axis)
            for source, x in by_regime
            for component, axis in enumerate(fitted["axes"].T)
        ]
        shape = (cases.sizes["start"], len(WEEKS))
        values = np.stack([np.broadcast_to(x, shape) for *_, x in columns], axis=-1)
        return values, [(source, component) for source, component, _ in columns]


def _offsets(cases: xr.Dataset) -> np.ndarray:
    return calendar_offset(cases["calendar_day"].values[:, None], season_centres(CENTRES))


def _group(source: str, component: int, target: int) -> str:
    if component < 0:
        return source
    return f"same {source}" if component == target else "other components"

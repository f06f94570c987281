"""The blend's prior and amplitude on simulated worlds, against a prior on the regressions alone.

Each world is trained with every method and scored on 20 later years. A figure is the skill of
`share_active` against climatology, in per cent, averaged over weeks and worlds.
"""

import json
from dataclasses import replace

import numpy as np
import xarray as xr

from postproc.calendar import is_sample_day
from postproc.methods import available_methods
from postproc.methods.base import Options
from postproc.model.blend_fitting import fit_blend
from postproc.model.forecast import forecast_starts
from postproc.model.training import train
from postproc.regimes.activity import observed_outcomes
from tests.memory_world import FIRST_DAY, world_inputs

# The seed and the years of training, of worlds with and without something to predict.
WORLDS = {True: [(1, 24), (2, 12), (4, 24), (5, 12)], False: [(3, 24), (6, 12)]}
OPTIONS = Options(network_seeds=1)
# The rival prior is centred on the highest of these that take part.
REGRESSIONS_FIRST = {
    "regression_all": 4,
    "calibrated_ensemble": 3,
    "regression": 2,
    "ridge": 2,
    "climatology": 1,
}


def shares_of_world(seed: int, years: int, predictable: bool) -> tuple[xr.DataArray, ...]:
    """The methods' and the observed shares in the training years, and then in the later ones."""
    inputs = world_inputs(years + 20, seed=seed, predictable=predictable)
    cut_off = np.datetime64(f"{FIRST_DAY.year + years}-06-30")
    training = train(inputs, cut_off, OPTIONS)
    days = inputs.days[(inputs.days > cut_off + 10) & (inputs.days < inputs.days[-45])]
    starts = days[is_sample_day(days)]
    later = forecast_starts(training.model, inputs, starts)
    return (
        training.out_of_fold["forecast"].sel(quantity="share_active"),
        training.outcomes["share_active"],
        later["forecast"].sel(quantity="share_active"),
        observed_outcomes(inputs.index, starts)["share_active"],
    )


def skills(seed: int, years: int, predictable: bool) -> xr.Dataset:
    """Each blend's winter skill by week, with and without the `ensemble`."""
    past, past_observed, later, observed = shares_of_world(seed, years, predictable)
    past, later = (shares.drop_sel({"method": "blend"}) for shares in (past, later))
    later = later.isel(start=later["season"].values == 0)
    methods = [available_methods()[name] for name in past["method"].values]
    blend, _ = fit_blend(methods, past, past_observed, OPTIONS)
    unscaled = replace(blend, amplitude=np.ones(2))
    ranks = np.array([REGRESSIONS_FIRST.get(name, 0) for name in blend.names])
    on_regressions = replace(
        blend.prior, rank=ranks, family=np.array(blend.names), std=np.array(0.2)
    )
    blends = {
        "default": blend,
        "no amplitude": unscaled,
        "on the regressions, no amplitude": replace(unscaled, prior=on_regressions, solved={}),
    }
    without = later.where(xr.DataArray(~blend.uses_ensemble, dims="method"))

    def error(share: xr.DataArray) -> xr.DataArray:
        return ((share - observed) ** 2).mean(["start", "regime"])

    reference = error(later.sel({"method": "climatology"}, drop=True))
    errors = [
        xr.Dataset({name: error(b.combine(shares)["share_active"]) for name, b in blends.items()})
        for shares in (later, without)
    ]
    return 100 * (1 - xr.concat(errors, "ensemble") / reference)


def main() -> None:
    results = {}
    for predictable, worlds in WORLDS.items():
        found = xr.concat([skills(*world, predictable) for world in worlds], "world")
        results["predictable" if predictable else "unpredictable"] = {
            name: dict(zip(("ensemble", "none"), means.values.round(2).tolist(), strict=True))
            for name, means in found.mean(["world", "week"]).items()
        }
    print(json.dumps(results))


if __name__ == "__main__":
    main()

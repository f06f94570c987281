"""What one outer fold gives, and what all of them give together."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from postproc.cases.table import of_first_model
from postproc.methods import available_methods
from postproc.methods.network import Network, chosen_predictors
from postproc.model.training import Training

PREDICTOR_COLUMNS = ["fold", "method", "season", "week", "regime", "rank", "predictor"]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Forecasts of starts that their model never saw, with `fold` along `start`."""

    table: xr.Dataset
    cases: xr.Dataset
    outcomes: xr.Dataset
    predictors: pd.DataFrame
    left_out: dict[str, str]
    views: xr.Dataset | None = None  # of the trajectories, as `held_out_views` gives them
    impacts: pd.DataFrame | None = None  # the scores of each case of the impact series

    @classmethod
    def of(
        cls,
        fold: int,
        training: Training,
        cases: xr.Dataset,
        table: xr.Dataset,
        outcomes: xr.Dataset,
    ) -> "HeldOut":
        """One fold's forecast `table` of these cases, from the training that left them out."""
        table = table[["forecast", "weight"]]
        chosen = [
            (fold, name, season, week, regime, rank, predictor)
            for name, fitted in training.model.fitted.items()
            if isinstance(training.model.methods[name], Network)
            for season, week, regime, predictors in chosen_predictors(fitted)
            for rank, predictor in enumerate(predictors, start=1)
        ]
        light = cases.drop_dims("run")
        light = light[[name for name, values in light.items() if "start" in values.dims]]
        return cls(
            table.assign_coords(fold=("start", [fold] * table.sizes["start"])),
            light.assign(_ensemble_summary(cases)),
            outcomes.drop_dims("lead"),
            pd.DataFrame(chosen, columns=PREDICTOR_COLUMNS),
            training.left_out,
        )

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        """Several folds as one, in the order of their starts."""

        def join(datasets: list[xr.Dataset]) -> xr.Dataset:
            return xr.concat(datasets, "start", join="outer", data_vars="all").sortby("start")

        table = join([part.table for part in parts])
        listed = {name: position for position, name in enumerate(available_methods())}
        order = sorted(table["method"].values.tolist(), key=lambda n: listed.get(n, len(listed)))
        views = [part.views for part in parts if part.views is not None]
        impacts = [part.impacts for part in parts if part.impacts is not None]
        return cls(
            table.sel({"method": order}),
            join([part.cases for part in parts]),
            join([part.outcomes for part in parts]),
            pd.concat([part.predictors for part in parts]),
            {name: why for part in parts for name, why in part.left_out.items()},
            join(views) if views else None,
            pd.concat(impacts) if impacts else None,
        )


def _ensemble_summary(cases: xr.Dataset) -> xr.Dataset:
    names = [
        name for name in ("members", "ensemble_mean_index", "ensemble_vortex") if name in cases
    ]
    if not names:
        return xr.Dataset()
    return of_first_model(cases)[names].rename(run="start").reindex(start=cases["start"].values)

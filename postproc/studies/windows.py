"""Windows of opportunity: driver states after which a regime is likelier, or better forecast.

References:
    Sections 2.5 and 3.1 of https://arxiv.org/abs/2505.02680
"""

import numpy as np
import pandas as pd
import xarray as xr

from postproc.calendar import as_days
from postproc.cases.drivers import (
    ABSENT,
    driver_state,
    drivers_of,
    state_limits,
    state_names,
    value_of,
)
from postproc.studies.window_tests import LEVEL, TESTED, StateSample, false_discovery_rates

LABELS = ["driver", "state", "week", "regime"]


def reference_state(driver: str) -> str:
    """The state that a driver's other states are compared with."""
    return "inactive" if driver == "mjo" else "neutral"


def driver_limits(cases: xr.Dataset) -> dict[str, np.ndarray]:
    """The class limits of every driver that these cases have."""
    values = {name: value_of(cases, name) for name in drivers_of(cases)}
    return {name: state_limits(name, x) for name, x in values.items() if np.isfinite(x).any()}


def driver_states(cases: xr.Dataset, limits: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """By driver, each start's position in `state_names`, or ABSENT."""
    return {
        name: driver_state(name, value_of(cases, name), bounds) for name, bounds in limits.items()
    }


def window_type(base_rate: np.ndarray, hit_rate: np.ndarray, pss: np.ndarray) -> np.ndarray:
    """The paper's types, from the signs of the three anomalies alone."""
    raised, hits = base_rate > 0, hit_rate > 0
    kinds = [raised & hits & (pss <= 0), raised & hits & (pss > 0), hits & (pss > 0), raised]
    return np.select(kinds, ["1", "2", "3", "climatological"], "none")


def supported_types(table: pd.DataFrame, level: float) -> pd.DataFrame:
    """The windows with evidence at this level, strongest first, claiming only what passed.

    A model window whose gain in hits or skill may be chance is judged as a climatological one.
    """
    gain = table["hit_rate_p"].where(table["type"] == "1", table["pss_p"])
    supported = table["type"].isin(["1", "2", "3"]) & (gain <= level)
    table = with_evidence(table.assign(type=table["type"].where(supported, "climatological")))
    return table[table["p_value"] <= level].sort_values("p_value", kind="stable")


def find_windows(
    states: dict[str, np.ndarray],
    happened: xr.DataArray,
    forecast: xr.DataArray,
    *,
    paper_test: bool = False,
) -> pd.DataFrame:
    """One row for each driver, state, week and regime.

    Base rates use every start, and the forecast's scores the starts that have one. False
    discoveries are controlled for each score, over the whole table.

    Args:
        states: For one driver or more, each start's position in `state_names`, or ABSENT.
        happened: Observed `mean_active` by sorted start, week and regime, with no gaps.
        forecast: Out-of-sample probabilities of it, for any of those starts.
        paper_test: Add the verdicts of the paper's bootstrap, which takes days as independent.
    """
    starts = as_days(happened["start"])
    probability = forecast.reindex_like(happened).transpose(*happened.dims).values
    parts = []
    for driver, state in states.items():
        names, rows = state_names(driver), state != ABSENT
        sample = StateSample(
            starts[rows],
            state[rows, None] == np.arange(len(names)),
            names.index(reference_state(driver)),
            happened.values[rows],
            probability[rows],
        )
        columns = sample.rates | sample.season_test() | (sample.paper_test() if paper_test else {})
        labels = [[driver], names, happened["week"].values, happened["regime"].values]
        index = pd.MultiIndex.from_product(labels, names=LABELS)
        parts.append(pd.DataFrame({name: v.ravel() for name, v in columns.items()}, index))
    table = pd.concat(parts).reset_index()
    for name in TESTED:
        table[f"{name}_q"] = false_discovery_rates(table[f"{name}_p"].to_numpy())
    table["type"] = window_type(*(table[f"{name}_anomaly"].to_numpy() for name in TESTED))
    return with_evidence(table)


def with_evidence(table: pd.DataFrame) -> pd.DataFrame:
    """Add `p_value`, `q_value` and `significant`, from the tests that bear on each row's type."""
    table = table.copy()
    for kind in "pq":
        # Type 3 rests on the forecast's skill, type 2 on either, and the rest on the base rate.
        base_rate = table[f"base_rate_{kind}"].where(table["type"] != "3")
        skill = table[f"pss_{kind}"].where(table["type"].isin(["2", "3"]))
        table[f"{kind}_value"] = np.fmin(base_rate, skill)
    return table.assign(significant=table["q_value"] <= LEVEL)

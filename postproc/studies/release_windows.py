"""The windows of opportunity that a release keeps for its bulletins."""

import numpy as np
import pandas as pd

from postproc.arrays import Arrays, nest
from postproc.calendar import SEASONS
from postproc.cases.climate import forecast_in_cut_off_climate, outcomes_in_cut_off_climate
from postproc.model.training import Training
from postproc.names import HEADLINE
from postproc.studies import windows

# A window is kept if it passes its own test at this level.
LISTED_P_VALUE = 0.05
# Its evidence is strong if it also passes the control for false discoveries at this level.
STRONG_Q_VALUE = 0.05
COLUMNS = (
    *("driver", "state", "reference_state", "week", "regime", "direction", "type", "tested"),
    *("base_rate", "reference_rate", "hit_rate", "false_alarm_rate", "skill", "reference_skill"),
    *("cases", "years", "q_value", "significant", "evidence"),
)


def learn_windows(training: Training) -> Arrays:
    """Test every driver state against the headline's out-of-fold forecasts, season by season.

    All years are moved to the cut-off's climate, so that a driver with a trend of its own does not
    take the credit for the warming.

    Returns:
        `SEASON/limits/DRIVER`, the limits between a driver's classes, and
        `SEASON/windows/COLUMN`, the table of windows with the strongest evidence first.
    """
    forecast = training.out_of_fold["forecast"].sel({"method": HEADLINE, "quantity": "mean_active"})
    forecast = forecast_in_cut_off_climate(forecast, "mean_active", training.model.basis)
    outcomes = outcomes_in_cut_off_climate(training.outcomes, training.model.basis)
    learned: Arrays = {}
    for number, season in enumerate(SEASONS):
        in_season = training.cases["season"].values == number
        cases = training.cases.isel(start=in_season)
        if not (limits := windows.driver_limits(cases)):
            continue
        observed = outcomes["mean_active"].isel(start=in_season)
        table = windows.find_windows(windows.driver_states(cases, limits), observed, forecast)
        table = _with_evidence_in_words(windows.supported_types(table, LISTED_P_VALUE))
        columns = {name: np.array(table[name].tolist()) for name in COLUMNS}
        learned |= nest(f"{season}/limits", limits) | nest(f"{season}/windows", columns)
    return learned


def _with_evidence_in_words(table: pd.DataFrame) -> pd.DataFrame:
    rests_on_skill = table["type"].isin(["2", "3"]) & (table["q_value"] == table["pss_q"])
    return table.assign(
        reference_state=table["driver"].map(windows.reference_state),
        reference_rate=table["base_rate"] - table["base_rate_anomaly"],
        direction=np.where(table["base_rate_anomaly"] > 0, "more", "less"),
        tested=np.where(rests_on_skill, "skill", "base_rate"),
        skill=table["pss"],
        reference_skill=table["pss"] - table["pss_anomaly"],
        evidence=np.select(
            [table["q_value"] <= STRONG_Q_VALUE, table["significant"]],
            ["strong", "moderate"],
            "weak",
        ),
    ).round(4)

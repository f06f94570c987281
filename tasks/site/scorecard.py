"""How the published bulletins have done: the history table, scored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from postproc.impacts.terciles import ranked_probability_score
from postproc.names import MAIN_WEEK, REGIMES, WEEKS
from postproc.verification import scorecard as scores
from postproc.verification.intervals import Estimate
from tasks.bulletin.parts import TERCILES
from tasks.site.tables import IMPACT, REFERENCES

KINDS = ("live", "replay", "simulated")
FORECASTS = ("forecast", *REFERENCES)


class Scorecard:
    """One kind of bulletin. Withdrawn ones count, or withdrawing would flatter the record."""

    def __init__(self, kind: str, history: pd.DataFrame) -> None:
        known = history[history["observed"] != ""]
        main = known[known["week"] == str(MAIN_WEEK)]
        regimes = main[main["quantity"] != IMPACT]
        self.kind, self.bulletins = kind, history["start"].nunique()
        self.verified = regimes["start"].nunique()
        self.preliminary = regimes["start"][regimes["preliminary"] == "true"].nunique()
        self.degraded = regimes["start"][regimes["degraded"] == "true"].nunique()
        withdrawn = set(history["start"][history["withdrawn"] != ""])
        self.withdrawn = len(withdrawn)
        self.withdrawn_unverified = len(withdrawn - set(regimes["start"]))

        shares = known[known["quantity"] == "share_active"]
        errors = {week: _errors(shares[shares["week"] == str(week)]) for week in WEEKS}
        self.skill = {
            (week, reference): estimate
            for week, error in errors.items()
            for reference in REFERENCES
            if (estimate := scores.paired_skill(error["forecast"], error[reference]))
        }
        self.running = {
            name: scores.running_skill(errors[MAIN_WEEK]["forecast"], errors[MAIN_WEEK][name])
            for name in REFERENCES
            if (MAIN_WEEK, name) in self.skill
        }

        share, mean, dominant = (
            _by_start(main[main["quantity"] == quantity])
            for quantity in ("share_active", "mean_active", "dominant")
        )
        self.reliability = scores.reliability(mean["forecast"], mean["observed"])
        # Some regime has the highest index even when none is active, but that is no hit.
        dominant = dominant.sel(start=share["observed"].sum("regime") > 0)
        self.weeks_without_regime = self.verified - dominant.sizes["start"]
        self.hit_rates = {
            name: rate
            for name in FORECASTS
            if (rate := scores.hit_rate(dominant[name], dominant["observed"]))
        }
        calls = scores.hits_and_misses(dominant["forecast"], dominant["observed"])
        self.calls = calls.to_dataframe().to_dict("index")
        self.impacts = {
            str(name): estimate
            for name, rows in main[main["quantity"] == IMPACT].groupby("series")
            if (estimate := _impact_skill(rows))
        }


def scorecards(history: pd.DataFrame) -> list[Scorecard]:
    by_kind = {kind: history[history["kind"] == kind] for kind in KINDS}
    return [Scorecard(kind, rows) for kind, rows in by_kind.items() if len(rows)]


def _by_start(
    rows: pd.DataFrame, dim: str = "regime", labels: Sequence[str] = REGIMES
) -> xr.Dataset:
    """The rows' numbers by `start` and `dim`. A start's rows are together, in the labels' order."""
    numbers = {
        name: np.reshape(pd.to_numeric(rows[name]).to_numpy(float), (-1, len(labels)))
        for name in (*FORECASTS, "observed")
    }
    starts = rows["start"].to_numpy(str)[:: len(labels)].astype("datetime64[ns]")
    return xr.Dataset(
        {name: (("start", dim), values) for name, values in numbers.items()},
        coords={"start": starts, dim: list(labels)},
    )


def _errors(rows: pd.DataFrame) -> dict[str, xr.DataArray]:
    table = _by_start(rows)
    return {name: scores.squared_error(table[name], table["observed"]) for name in FORECASTS}


def _impact_skill(rows: pd.DataFrame) -> Estimate | None:
    table = _by_start(rows, "tercile", TERCILES)
    forecast, climatology = (
        xr.DataArray(
            ranked_probability_score(table[name].values, table["observed"].values),
            {"start": table["start"]},
        )
        for name in ("forecast", "climatology")
    )
    return scores.paired_skill(forecast, climatology)

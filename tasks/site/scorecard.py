"""How the published bulletins have done: the history table, scored."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from postproc.impacts.terciles import ranked_probability_score
from postproc.names import HEADLINE, MAIN_WEEK, REGIMES, WEEKS
from postproc.verification import scorecard as scores
from postproc.verification.intervals import Estimate
from tasks.bulletin.parts import TERCILES
from tasks.site.errors import Errors
from tasks.site.tables import IMPACT, REFERENCES

KINDS = ("live", "replay", "simulated")
FORECASTS = ("forecast", *REFERENCES)


class Scorecard:
    """One kind of bulletin. Withdrawn ones count, or withdrawing would flatter the record."""

    def __init__(self, kind: str, history: pd.DataFrame, by_start: Mapping[date, Errors]) -> None:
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

        starts = set(history["start"])
        detailed = {start: e for start, e in sorted(by_start.items()) if str(start) in starts}
        self.by_lead, self.by_model = _skill_by_lead(detailed), _skill_by_model(detailed)


def scorecards(history: pd.DataFrame, errors: Mapping[date, Errors]) -> list[Scorecard]:
    by_kind = {kind: history[history["kind"] == kind] for kind in KINDS}
    return [Scorecard(kind, rows, errors) for kind, rows in by_kind.items() if len(rows)]


def _skill_by_lead(errors: Mapping[date, Errors]) -> dict[int, Estimate]:
    """The Brier skill of the daily chance of being active, against climatology."""
    leads = sorted({lead for each in errors.values() for lead in each.daily})
    return {
        lead: skill
        for lead in leads
        if (skill := _skill({s: e.daily[lead] for s, e in errors.items() if lead in e.daily}))
    }


def _skill_by_model(errors: Mapping[date, Errors]) -> dict[tuple[str, int], list[Estimate]]:
    """By title and week, the model's skill against climatology and the blend's on those starts."""
    cases: dict[tuple[str, int], dict[date, dict[str, float]]] = {}
    for start, each in errors.items():
        for week, by_title in each.weekly.items():
            for title in by_title.keys() - {HEADLINE, "climatology"}:
                cases.setdefault((title, week), {})[start] = by_title
    skills = {
        key: [
            _skill({start: (error[name], error["climatology"]) for start, error in rows.items()})
            for name in (key[0], HEADLINE)
        ]
        for key, rows in sorted(cases.items())
    }
    return {key: [model, blend] for key, (model, blend) in skills.items() if model and blend}


def _skill(pairs: dict[date, tuple[float, float]]) -> Estimate | None:
    """From each start's error and its reference's."""
    starts = {"start": np.array(list(pairs), "datetime64[ns]")}
    return scores.paired_skill(*(xr.DataArray(e, starts) for e in np.array([*pairs.values()]).T))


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

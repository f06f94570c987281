"""How the published bulletins have done."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from postproc.names import HEADLINE, MAIN_WEEK, QUANTITIES, REGIMES, WEEKS
from postproc.verification import scorecard as pooled
from postproc.verification.intervals import Estimate
from tasks.verification.history import REFERENCES
from tasks.verification.start_scores import StartScores

KINDS = ("live", "replay", "simulated")
FORECASTS = ("forecast", *REFERENCES)


class Scorecard:
    """One kind of bulletin. Withdrawn ones count, or withdrawing would flatter the record."""

    def __init__(self, kind: str, history: pd.DataFrame, scores: Mapping[date, StartScores]):
        main = history[(history["observed"] != "") & (history["week"] == str(MAIN_WEEK))]
        main = main[main["regime"] != ""]
        self.kind, self.bulletins = kind, history["start"].nunique()
        self.verified = main["start"].nunique()
        self.preliminary = main["start"][main["preliminary"] == "true"].nunique()
        self.degraded = main["start"][main["degraded"] == "true"].nunique()
        withdrawn = set(history["start"][history["withdrawn"] != ""])
        self.withdrawn = len(withdrawn)
        self.withdrawn_unverified = len(withdrawn - set(main["start"]))
        starts = set(history["start"])
        by_start = {start: scores[start] for start in sorted(scores) if str(start) in starts}
        # The raw ensemble is the newest first model. Other models have had its column before.
        firsts = {str(start): s.first_model for start, s in by_start.items() if s.first_model}
        first_model = firsts[max(firsts)] if firsts else ""
        of_others = main["start"].isin([s for s, first in firsts.items() if first != first_model])
        main = main.assign(ensemble=main["ensemble"].mask(of_others, ""))
        self._count_hits(*(_by_start(main[main["quantity"] == name]) for name in QUANTITIES))
        self._pool(by_start, first_model)

    def _count_hits(self, mean: xr.Dataset, share: xr.Dataset, dominant: xr.Dataset) -> None:
        self.reliability = pooled.reliability(mean["forecast"], mean["observed"])
        # Some regime has the highest index even when none is active, but that is no hit.
        dominant = dominant.sel(start=share["observed"].sum("regime") > 0)
        self.weeks_without_regime = self.verified - dominant.sizes["start"]
        rates = {name: pooled.hit_rate(dominant[name], dominant["observed"]) for name in FORECASTS}
        self.hit_rates = {name: rate for name, rate in rates.items() if rate}
        calls = pooled.hits_and_misses(dominant["forecast"], dominant["observed"])
        self.calls = calls.to_dataframe().to_dict("index")

    def _pool(self, by_start: Mapping[date, StartScores], first_model: str) -> None:
        # By view, method and label.
        pairs: dict[tuple[str, str, str], pooled.Pairs] = defaultdict(dict)
        titles: dict[str, str] = {}
        for start, each in by_start.items():
            titles |= each.titles
            for view, by_method in each.scores.items():
                for method, by_label in by_method.items():
                    for label, pair in by_label.items():
                        pairs[view, method, label][start] = pair

        # By view and label, against climatology. The weeks have more to show, below.
        self.by_view: dict[str, dict[str, Estimate]] = defaultdict(dict)
        # The same by view, subject and period, for each label that is a `period_label`.
        self.by_period: dict[str, dict[str, dict[str, Estimate]]] = defaultdict(dict)
        for (view, _, label), own in sorted(pairs.items()):
            if view != "weeks" and (skill := pooled.skill(own)):
                subject, _, period = label.partition("\n")
                if period:
                    self.by_period[view].setdefault(subject, {})[period] = skill
                else:
                    self.by_view[view][label] = skill
        self.by_lead = dict(sorted((int(n), s) for n, s in self.by_view.pop("days", {}).items()))

        self.skill, self.running, self.by_model = {}, {}, {}
        for week in WEEKS:
            blend, raw = (pairs["weeks", method, str(week)] for method in (HEADLINE, first_model))
            against_raw = {start: (blend[start][0], raw[start][0]) for start in raw}
            for name, own in zip(REFERENCES, (blend, against_raw), strict=True):
                if skill := pooled.skill(own):
                    self.skill[week, name] = skill
                    if week == MAIN_WEEK:
                        self.running[name] = pooled.running_skill(own)
            for method, title in titles.items():
                alone = pairs["weeks", method, str(week)]
                beside = {start: blend[start] for start in alone}
                if all(skills := [pooled.skill(alone), pooled.skill(beside)]):
                    self.by_model[title, week] = skills
        self.by_model = dict(sorted(self.by_model.items()))


def scorecards(history: pd.DataFrame, scores: Mapping[date, StartScores]) -> list[Scorecard]:
    by_kind = {kind: history[history["kind"] == kind] for kind in KINDS}
    return [Scorecard(kind, rows, scores) for kind, rows in by_kind.items() if len(rows)]


def _by_start(rows: pd.DataFrame) -> xr.Dataset:
    """The rows' numbers by `start` and `regime`. A start's rows are together, and in that order."""
    numbers = {
        name: np.reshape(pd.to_numeric(rows[name]).to_numpy(float), (-1, len(REGIMES)))
        for name in (*FORECASTS, "observed")
    }
    starts = rows["start"].to_numpy(str)[:: len(REGIMES)].astype("datetime64[ns]")
    return xr.Dataset(
        {name: (("start", "regime"), values) for name, values in numbers.items()},
        coords={"start": starts, "regime": list(REGIMES)},
    )

"""How the published bulletins have done, from the history table."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from postproc.calendar import as_days
from postproc.impacts.response import ranked_probability_score
from postproc.names import MAIN_WEEK, REGIMES, WEEKS
from tasks.site import intervals
from tasks.site.intervals import Estimate
from tasks.site.tables import IMPACT, REFERENCES

KINDS = ("live", "replay", "simulated")
RUNNING_POINTS = 40
# Week-3 probabilities stay near climatology's one in six, so the bins are narrow there.
BIN_EDGES = (0.0, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
NUMBERS = ("forecast", "observed", *REFERENCES)


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    forecast: float
    observed: Estimate


@dataclass(frozen=True)
class Calls:
    """One regime as the likeliest to dominate week 3."""

    hits: int
    false_alarms: int
    misses: int


class Scorecard:
    """One kind of bulletin. Withdrawn ones count, or withdrawing would flatter the record."""

    def __init__(self, kind: str, history: pd.DataFrame) -> None:
        self.kind, self.bulletins = kind, history["start"].nunique()
        known = history[history["observed"] != ""]
        known = known.assign(**{n: pd.to_numeric(known[n], errors="coerce") for n in NUMBERS})
        main = known[known["week"] == str(MAIN_WEEK)]
        self.verified = main["start"].nunique()
        self.preliminary = main["start"][main["preliminary"] == "true"].nunique()
        self.degraded = main["start"][main["degraded"] == "true"].nunique()
        self.withdrawn = main["start"][main["withdrawn"] != ""].nunique()
        shares = known[known["quantity"] == "share_active"]
        errors = {
            (week, reference): _errors(shares[shares["week"] == str(week)], reference)
            for week in WEEKS
            for reference in REFERENCES
        }
        self.skill = {key: intervals.skill(*own) for key, own in errors.items() if len(own[0])}
        self.running = {
            name: _running(*errors[MAIN_WEEK, name])
            for name in REFERENCES
            if (MAIN_WEEK, name) in self.skill
        }
        self.reliability = _reliability(main[main["quantity"] == "mean_active"])
        self.hit_rates, self.calls = _hits(main[main["quantity"] == "dominant"])
        impacts = main[main["quantity"] == IMPACT].groupby("series")
        self.impacts = {str(name): _impact_skill(rows) for name, rows in impacts}


def scorecards(history: pd.DataFrame) -> list[Scorecard]:
    by_kind = {kind: history[history["kind"] == kind] for kind in KINDS}
    return [Scorecard(kind, rows) for kind, rows in by_kind.items() if len(rows)]


def _days(rows: pd.DataFrame) -> np.ndarray:
    return as_days(rows["start"].to_numpy(str))


def _by_start(rows: pd.DataFrame, column: str, width: int = len(REGIMES)) -> np.ndarray:
    """A start's rows are together and in a fixed order."""
    return rows[column].to_numpy(float).reshape(-1, width)


def _errors(rows: pd.DataFrame, reference: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The headline's and the reference's squared errors, on the starts that have both."""
    rows = rows.dropna(subset=[reference])
    happened = _by_start(rows, "observed")
    own, theirs = (((_by_start(rows, n) - happened) ** 2).mean(1) for n in ("forecast", reference))
    kept = np.full(len(own), theirs.sum() > 0)
    return own[kept], theirs[kept], _days(rows)[:: len(REGIMES)][kept]


def _running(own: np.ndarray, theirs: np.ndarray, days: np.ndarray) -> dict[date, Estimate]:
    ends = np.unique(np.linspace(len(days), 1, RUNNING_POINTS).round().astype(int))
    return {
        days[end - 1].item(): intervals.skill(own[:end], theirs[:end], days[:end])
        for end in ends
        if theirs[:end].sum() > 0
    }


def _reliability(rows: pd.DataFrame) -> list[Bin]:
    place = np.searchsorted(BIN_EDGES[1:-1], rows["forecast"], side="right")
    return [
        Bin(
            BIN_EDGES[number],
            BIN_EDGES[number + 1],
            own["forecast"].mean(),
            intervals.frequency(own["observed"].to_numpy(), _days(own)),
        )
        for number in np.unique(place)
        for own in [rows[place == number]]
    ]


def _hits(rows: pd.DataFrame) -> tuple[dict[str, Estimate], dict[str, Calls]]:
    rates = {}
    for name in ("forecast", *REFERENCES):
        if len(own := rows.dropna(subset=[name])):
            hit = _by_start(own, name).argmax(1) == _by_start(own, "observed").argmax(1)
            rates[name] = intervals.frequency(hit.astype(float), _days(own)[:: len(REGIMES)])
    said, came = (
        np.eye(len(REGIMES), dtype=bool)[_by_start(rows, name).argmax(1)]
        for name in ("forecast", "observed")
    )
    counts = np.array([said & came, said & ~came, ~said & came]).sum(axis=1).T.tolist()
    return rates, {regime: Calls(*own) for regime, own in zip(REGIMES, counts, strict=True)}


def _impact_skill(rows: pd.DataFrame) -> Estimate:
    own, usual = (
        ranked_probability_score(_by_start(rows, name, 3), _by_start(rows, "observed", 3))
        for name in ("forecast", "climatology")
    )
    return intervals.skill(own, usual, _days(rows)[::3])

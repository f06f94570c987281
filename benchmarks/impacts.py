"""The impact forecasts' skill, walk-forward on the real record, beside each source's alone.

Every Monday is a start. The regime model is trained each July on all that came before.
"""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from postproc.calendar import winter_year
from postproc.impacts.anomalies import Anomalies
from postproc.impacts.periods import regime_outlooks
from postproc.impacts.response import Response
from postproc.impacts.terciles import tercile
from postproc.verification.bootstrap import year_interval
from postproc.verification.scores import ranked_probability_score
from tasks.bulletin.hindcast import walk_forward
from tasks.bulletin.impacts.hindcast import ImpactHindcast
from tasks.sources import read_local_sources
from tests.shared_data import shared
from tests.worlds import deploy, real_settings

FIRST, LAST = date(1996, 7, 1), date(2012, 12, 31)
METHODS = ["mjo_climatology", "spv_climatology", "markov", "lim", "regression"]
SERIES = {
    "temperature": ("hadcet_meantemp_daily.txt", "Value"),
    "wind": ("germany_wind_speed_daily.csv", "wind_speed"),
    "demand": ("opsd_germany_daily.csv", "Consumption"),
}
ROWS = Path("build/impacts.csv")


def _without(source: str | None) -> AbstractContextManager:
    """Make one of the two predictors zero, in the fit and in the forecast."""

    def zeros(_self: object, days: np.ndarray, _other: object) -> np.ndarray:
        return np.zeros(len(days))

    if source == "regimes":
        return patch.multiple(Response, effect=zeros, held_out_effect=zeros)
    return patch.object(Anomalies, "recent", zeros) if source else nullcontext()


def _forecasts(folder: Path) -> Iterator[pd.DataFrame]:
    tables = "".join(
        f'[[impacts]]\nname = "{name}"\nfile = "{shared(f"impacts/{file}")}"\ncolumn = "{column}"\n'
        for name, (file, column) in SERIES.items()
    )
    service = deploy(folder, f"{real_settings()}[training]\nmethods = {METHODS}\n{tables}")
    settings, store = service.settings, service.store
    read_local_sources(settings, store)
    lacking = {"both": None, "regimes": "recent", "recent": "regimes"}
    hindcasts = {sources: ImpactHindcast(settings, store) for sources in lacking}
    mondays = [start for start in settings.schedule.starts(FIRST, LAST) if start.weekday() == 0]
    for batch in walk_forward(settings, store, mondays):
        for start, paths in batch.trajectories():
            every = regime_outlooks(start, batch.table["forecast"].sel(start=str(start)), paths)
            for sources, hindcast in hindcasts.items():
                periods = [p for p in every if sources == "both" or p.name == "week3"]
                with _without(lacking[sources]):
                    rows = hindcast.rows(start, batch.history, periods)
                kinds = {p.name: p.name if p.kind == "forecast_week" else p.kind for p in periods}
                if len(rows):
                    yield rows.assign(sources=sources, kind=rows["period"].map(kinds))


def _gain(rows: pd.DataFrame, rival_errors: pd.Series) -> list[float]:
    """The gain in skill over a rival, in per cent, and its paired 90% interval over whole years."""
    pairs = np.column_stack([rival_errors - rows["error"], rows["reference"]])
    years = winter_year(rows["start"].to_numpy(str))
    interval = year_interval(pairs, years, lambda sums: sums[:, 0] / sums[:, 1])
    return [round(100 * x, 1) for x in (pairs[:, 0].sum() / pairs[:, 1].sum(), *interval)]


def scores(rows: pd.DataFrame) -> dict:
    rows = rows.dropna(subset="observed_mean")
    mean, limits = rows["observed_mean"], rows[["lower_limit", "upper_limit"]].to_numpy(float)
    # All three forecasts of a period are scored on the full one's limits.
    third = pd.Series(tercile(mean.to_numpy(float), limits), rows.index)
    periods = [rows[name] for name in ("start", "series", "period")]
    third = third.where(rows["sources"] == "both").groupby(periods).transform("max").to_numpy(int)
    chances = rows[["below", "normal", "above"]].to_numpy(float)
    rows = rows.assign(
        third=third,
        inside=mean.between(rows["q05"], rows["q95"]),
        error=ranked_probability_score(chances, np.eye(3)[third]),
        reference=ranked_probability_score(np.full(3, 1 / 3), np.eye(3)[third]),
    )
    found: dict = {}
    for (series, kind), part in rows[rows["sources"] == "both"].groupby(["series", "kind"]):
        found[f"{series}, {kind}"] = result = {
            "cases": len(part),
            "thirds": (100 * np.bincount(part["third"]) / len(part)).round(1).tolist(),
            "inside 5-95%": round(100 * part["inside"].mean(), 1),
            "skill": _gain(part, part["reference"]),
        }
        for sources in ("regimes", "recent") if kind == "week3" else ():
            alone = rows[(rows["sources"] == sources) & (rows["series"] == series)]
            result[f"skill of {sources} alone"] = _gain(alone, alone["reference"])
            rival = part["start"].map(alone.set_index("start")["error"])
            result[f"gain over {sources} alone"] = _gain(part, rival)
    return found


def measure() -> dict:
    with TemporaryDirectory() as folder:
        rows = pd.concat(_forecasts(Path(folder)), ignore_index=True)
    ROWS.parent.mkdir(exist_ok=True)
    rows.to_csv(ROWS, index=False)
    return scores(rows)


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

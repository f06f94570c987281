"""The impact forecasts' skill, walk-forward on the real record, and their paths' realism.

Every Monday is a start. The regime model is trained each July on all that came before.
"""

import json
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from postproc.calendar import winter_year
from postproc.impacts.periods import impact_periods
from postproc.impacts.terciles import tercile
from postproc.verification.bootstrap import year_interval
from postproc.verification.scores import ranked_probability_score
from tasks.bulletin.hindcast import walk_forward
from tasks.bulletin.impacts.forecasting import ImpactForecasts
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


def _joint(forecasts: ImpactForecasts, observed: dict[str, np.ndarray]) -> dict[str, float]:
    """How one start's paths of temperature and wind persist and go together."""
    names = ("temperature", "wind")
    temperature, wind = (
        (forecasts.forecast[name] - forecasts.climatology[name].mean(axis=0))[:, 8:40]
        for name in names
    )

    def correlation(first: np.ndarray, second: np.ndarray) -> float:
        return np.corrcoef(first.ravel(), second.ravel())[0, 1]

    def cold_and_still(paths: dict[str, np.ndarray]) -> float:
        holds = ((paths["temperature"] < 3) & (paths["wind"] < 2.5))[:, 3:31]
        return (holds[:, 2:] & holds[:, 1:-1] & holds[:, :-2]).any(axis=1).mean()

    return {
        f"{name} after {days}": correlation(paths[:, days:], paths[:, :-days])
        for name, paths in zip(names, (temperature, wind), strict=True)
        for days in (1, 5)
    } | {
        "temperature with wind": correlation(temperature, wind),
        "spells forecast": cold_and_still(forecasts.forecast),
        "spells observed": cold_and_still(observed),
    }


def _forecasts(folder: Path, winters: list[dict[str, float]]) -> Iterator[pd.DataFrame]:
    tables = "".join(
        f'[[impacts]]\nname = "{name}"\nfile = "{shared(f"impacts/{file}")}"\ncolumn = "{column}"\n'
        for name, (file, column) in SERIES.items()
    )
    service = deploy(folder, f"{real_settings()}[training]\nmethods = {METHODS}\n{tables}")
    settings, store = service.settings, service.store
    read_local_sources(settings, store)
    hindcast = ImpactHindcast(settings, store)
    mondays = [start for start in settings.schedule.starts(FIRST, LAST) if start.weekday() == 0]
    for batch in walk_forward(settings, store, mondays):
        for start, paths in batch.trajectories():
            forecasts = hindcast.forecast(start, batch.history, paths)
            rows = hindcast.rows(start, batch.known_at(settings, start), forecasts)
            kinds = {
                p.name: p.name if p.kind == "forecast_week" else p.kind
                for p in impact_periods(start)
            }
            yield rows.assign(kind=rows["period"].map(kinds))
            if start.month in (11, 12, 1, 2):
                winters.append(_joint(forecasts, hindcast.observed(start)))


def _skill(rows: pd.DataFrame) -> list[float]:
    """Against a third each, in per cent, and its 90% interval over whole years."""
    pairs = np.column_stack([rows["reference"] - rows["error"], rows["reference"]])
    years = winter_year(rows["start"].to_numpy(str))
    interval = year_interval(pairs, years, lambda sums: sums[:, 0] / sums[:, 1])
    return [round(100 * x, 1) for x in (pairs[:, 0].sum() / pairs[:, 1].sum(), *interval)]


def scores(rows: pd.DataFrame) -> dict:
    rows = rows.dropna(subset="observed_mean")
    mean, limits = rows["observed_mean"], rows[["lower_limit", "upper_limit"]].to_numpy(float)
    third = tercile(mean.to_numpy(float), limits)
    chances = rows[["below", "normal", "above"]].to_numpy(float)
    rows = rows.assign(
        third=third,
        inside=mean.between(rows["q05"], rows["q95"]),
        error=ranked_probability_score(chances, np.eye(3)[third]),
        reference=ranked_probability_score(np.full(3, 1 / 3), np.eye(3)[third]),
    )
    found: dict = {}
    for (series, kind), part in rows.groupby(["series", "kind"]):
        found[f"{series}, {kind}"] = {
            "cases": len(part),
            "thirds": (100 * np.bincount(part["third"]) / len(part)).round(1).tolist(),
            "inside 5-95%": round(100 * part["inside"].mean(), 1),
            "skill": _skill(part),
        }
    return found


def measure() -> dict:
    winters: list[dict[str, float]] = []
    with TemporaryDirectory() as folder:
        rows = pd.concat(_forecasts(Path(folder), winters), ignore_index=True)
    ROWS.parent.mkdir(exist_ok=True)
    rows.to_csv(ROWS, index=False)
    return scores(rows) | {"winter paths": pd.DataFrame(winters).mean().round(2).to_dict()}


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

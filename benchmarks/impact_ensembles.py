"""ECMWF's real runs for England, walk-forward, beside the raw ensemble and a plain regression.

Each run's start from 1997 to 2012 is forecast as `hindcast` does it, with one regime model trained
on the years before. The score is the pinball loss of HadCET's weekly mean at five quantiles.
"""

import json
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from postproc.calendar import winter_year
from postproc.impacts.periods import QUANTILE_LEVELS
from postproc.names import week_leads
from postproc.verification.bootstrap import year_interval
from tasks.bulletin.hindcast import hindcast
from tasks.bulletin.impact_schema import QUANTILES
from tasks.bulletin.impacts.hindcast import ImpactHindcast
from tests.shared_data import shared
from tests.worlds import deploy, fill_and_train, real_settings

STARTS = [day.date() for day in pd.date_range("1997-01-01", "2012-12-01", freq="MS")]
TRAINED_UNTIL = date(1996, 6, 30)
METHODS = ["mjo_climatology", "spv_climatology", "markov", "lim", "regression"]
SERIES, RUNS = "impacts/hadcet_meantemp_daily.txt", "ensembles/seas5_t2m_england_1981-2012.nc"
WEEKS, LEVELS = (1, 2, 3, 4), np.array(QUANTILE_LEVELS)
CLIMATE_DAYS = 10957


def _forecasts(folder: Path) -> np.ndarray:
    """By start, week and quantile."""
    tables = (
        f'[training]\nmethods = {METHODS}\n[[impacts]]\nname = "England"\n'
        f'file = "{shared(SERIES)}"\n[[impacts.ensemble]]\nfiles = ["{shared(RUNS)}"]\n'
    )
    service = deploy(folder, real_settings() + tables)
    fill_and_train(service, TRAINED_UNTIL)
    impacts, found = ImpactHindcast(service.settings, service.store), []
    for batch in hindcast(service.settings, service.store, STARTS):
        for start, paths in batch.trajectories():
            periods = impacts.forecast(start, batch.history, paths).periods
            by_name = {period.period: period.quantiles for period in periods}
            found.append([[by_name[f"week{week}"][q] for q in QUANTILES] for week in WEEKS])
    return np.array(found)


def _terms(days: pd.DatetimeIndex) -> np.ndarray:
    """A constant, three harmonics of the year, and a trend."""
    years = (days - pd.Timestamp("2000-01-01")).days.to_numpy()[:, None] / 365.25
    angles = 2 * np.pi * years * np.arange(1, 4)
    return np.column_stack([np.ones(len(days)), np.cos(angles), np.sin(angles), years])


def _peers(weekly: pd.Series, members: pd.DataFrame, start: date, last_lead: int) -> dict:
    """Each peer's quantiles, from the weeks that were over two days before the start.

    Args:
        weekly: The mean of the week that ends on each day.
        members: The runs' means of that week, by its last day.
    """
    today = pd.DatetimeIndex([pd.Timestamp(start) + pd.Timedelta(days=last_lead)])
    past = weekly[: pd.Timestamp(start) - pd.Timedelta(days=2)].tail(CLIMATE_DAYS)
    terms, runs = _terms(past.index), members[: past.index[-1]]
    climate = np.linalg.lstsq(terms, past)[0]
    variance = np.linalg.lstsq(terms[:, :-1], (past - terms @ climate) ** 2)[0]
    normal, std = _terms(today)[0] @ climate, np.sqrt(_terms(today)[0, :-1] @ variance)

    terms = _terms(runs.index)
    observed, mean = weekly[runs.index] - terms @ climate, runs.mean(axis=1) - terms @ climate
    bias = np.linalg.lstsq(terms[:, :-1], mean)[0]
    mean -= terms[:, :-1] @ bias
    newest = members.loc[today[0]].to_numpy() - normal - _terms(today)[0, :-1] @ bias
    slope, intercept = np.polyfit(mean, observed, 1)
    left = np.std((observed - intercept - slope * mean) / np.sqrt(terms[:, :-1] @ variance), ddof=2)
    return {
        "climatology": normal + std * ndtri(LEVELS),
        "raw": normal + np.quantile(newest, LEVELS),
        "regression": normal + intercept + slope * newest.mean() + left * std * ndtri(LEVELS),
    }


def _gain(loss: np.ndarray, rival: np.ndarray, reference: np.ndarray) -> list[float]:
    """The gain in skill over a rival, in per cent, and its paired 90% interval over whole years."""
    pairs = np.column_stack([rival - loss, reference])
    interval = year_interval(pairs, winter_year(STARTS), lambda sums: sums[:, 0] / sums[:, 1])
    return [round(100 * x, 1) for x in (pairs[:, 0].sum() / pairs[:, 1].sum(), *interval)]


def scores(forecasts: np.ndarray) -> dict:
    daily = pd.read_csv(shared(SERIES), sep=r"\s+", index_col="Date", parse_dates=True)["Value"]
    weekly, runs, found = daily["1950":].rolling(7).mean(), xr.load_dataset(shared(RUNS))["t2m"], {}
    for week, forecast in zip(WEEKS, forecasts.swapaxes(0, 1), strict=True):
        leads = week_leads(week)
        members = runs.sel(lead=list(leads)).mean("lead").to_pandas().shift(leads[-1], freq="D")
        peers = [_peers(weekly, members, start, leads[-1]) for start in STARTS]
        quantiles = {name: np.array([each[name] for each in peers]) for name in peers[0]}
        observed = weekly[pd.DatetimeIndex(STARTS).shift(leads[-1], "D")].to_numpy()[:, None]
        errors = {name: observed - q for name, q in ({"forecast": forecast} | quantiles).items()}
        loss = {n: np.maximum(LEVELS * e, (LEVELS - 1) * e).mean(axis=1) for n, e in errors.items()}
        reference = loss.pop("climatology")
        found[f"week{week}"] = {
            name: {
                "skill": _gain(loss[name], reference, reference),
                "inside 5-95%": round(100 * np.mean(errors[name][:, [0, -1]].prod(axis=1) <= 0), 1),
            }
            for name in loss
        } | {"gain over the regression": _gain(loss["forecast"], loss["regression"], reference)}
    return found


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        print(json.dumps(scores(_forecasts(Path(temporary))), indent=2))

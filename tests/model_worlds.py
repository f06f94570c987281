"""Simulated weather, and ensembles that know it for a while."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from postproc.impacts.model import SeriesModel
from postproc.impacts.paths import draw_paths
from postproc.impacts.runs import ModelRuns

DAYS = pd.date_range("1990-01-01", "2012-12-31")
PERSISTENCE = 0.8


def _red(shocks):
    return lfilter([np.sqrt(1 - PERSISTENCE**2)], [1, -PERSISTENCE], shocks, axis=-1)


def winter(days):
    """1 in mid-January and -1 in mid-July."""
    return np.cos(2 * np.pi * (days.astype("datetime64[D]").astype(float) - 14) / 365.25)


@dataclass(frozen=True)
class Weather:
    """A temperature whose anomaly is red noise."""

    seed: int = 0

    @cached_property
    def shocks(self):
        return np.random.default_rng(self.seed).standard_normal(len(DAYS) + 100)

    def degrees(self, anomaly, days):
        return 10 - 7 * winter(days) + (2.5 + 0.5 * winter(days)) * anomaly

    @property
    def anomaly(self):
        return _red(self.shocks)[: len(DAYS)]

    @property
    def temperature(self):
        noise = 0.25 * np.random.default_rng(self.seed + 1).standard_normal(len(DAYS))
        return pd.Series(self.degrees(self.anomaly + noise, DAYS.values), DAYS)

    @property
    def demand(self):
        """Heating in winter and cooling in summer, and less at weekends."""
        noise = 0.3 * np.random.default_rng(self.seed + 2).standard_normal(len(DAYS))
        weather = -np.tanh(3 * winter(DAYS.values)) * self.anomaly
        return pd.Series(1000 + 30 * (weather + noise) - 100 * (DAYS.day_of_week > 4), DAYS)

    def runs(self, starts, *, members=11, leads=46, horizon=10, own_error=0.0, seed=0):
        """In kelvin, with a bias that grows with the lead.

        A run knows each day's shock less well the further ahead it is, and half of it at about
        `horizon` days. With `own_error`, all of its members are wrong in the same way.
        """
        rng, lead = np.random.default_rng([self.seed, seed, 7]), np.arange(leads)
        rows = DAYS.get_indexer(starts)[:, None] + lead
        known = np.exp(-0.7 * (lead / horizon) ** 2)
        seen = np.sqrt(known) * self.shocks[rows]
        seen += np.sqrt(1 - known) * rng.standard_normal(rows.shape)
        shocks = (np.sqrt(known) * seen + own_error * rng.standard_normal(rows.shape))[:, None]
        shocks = shocks + np.sqrt(1 - known) * rng.standard_normal((len(rows), members, leads))
        before = _red(self.shocks)[rows[:, :1] - 1] * PERSISTENCE ** (lead + 1)
        days = starts.values[:, None, None] + lead * np.timedelta64(1, "D")
        bias = 272 - lead / 30 + winter(days)
        return model_runs(starts, self.degrees(_red(shocks) + before[:, None], days) + bias)


def model_runs(starts, values, name="model"):
    """Each run is due at its start."""
    coords = {
        "start": starts.values,
        "lead": ("lead", np.arange(values.shape[2]), {"units": "days"}),
        "due": ("start", starts.values),
        "is_reforecast": ("start", np.zeros(len(starts), bool)),
    }
    return ModelRuns(name, xr.DataArray(np.float32(values), coords, ("start", "member", "lead")))


def series_paths(series, start, model=None):
    """The paths at a start, without regimes, from the values up to two days before."""
    known = series[: pd.Timestamp(start) - pd.Timedelta(days=2)]
    model = model or SeriesModel(known)
    return draw_paths({"": (model, model.anomalies(known))}, np.datetime64(start, "D"), None)[""]

"""Winter regime frequencies: their link with ENSO, and whether an ensemble predicts them.

Winters are named for their January.

References:
    Section 5 of Falkena et al. 2023, doi:10.1175/JCLI-D-22-0419.1
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from postproc.arrays import known_mean
from postproc.bayes.ensemble import filter_members
from postproc.calendar import as_days, month, winter_year
from postproc.studies.winter_regimes import MONTHS, NAMES, WinterRegimes, fit_filter

EL_NINO, LA_NINA, OTHER = "El Nino", "La Nina", "other"
PAPER_WINTERS = range(1982, 2018)
PAPER_EVENTS = {EL_NINO: (1983, 1998, 2016), LA_NINA: (1989, 1999, 2000, 2008, 2011)}
SUBSETS, SUBSET_MEMBERS = 50, 10
PERCENTILES = range(70, 96, 5)
# The first two weeks mostly repeat the start's own regime.
LEADS = np.arange(15, 47)


def winter_means(probability: xr.DataArray) -> pd.DataFrame:
    """Mean probabilities by winter and regime, from probabilities by day and regime."""
    return pd.DataFrame(probability.to_pandas()).groupby(winter_year(probability["day"])).mean()


def winter_enso(series: xr.DataArray) -> pd.Series:
    """The December-to-February mean of an ENSO index, for winters that have all three months."""
    days = as_days(series["day"])
    table = pd.DataFrame({"value": series.values, "month": month(days)}, winter_year(days))
    winters = table[table["month"].isin((12, 1, 2))].groupby(level=0)
    return winters["value"].mean()[winters["month"].nunique() == 3]


def enso_classes(enso: pd.Series, el_nino: float, la_nina: float) -> pd.Series:
    """Each winter's class: EL_NINO or LA_NINA where its index reaches that limit, else OTHER."""
    classes = np.select([enso >= el_nino, enso <= la_nina], [EL_NINO, LA_NINA], OTHER)
    return pd.Series(classes, enso.index)


def paper_classes() -> pd.Series:
    """The ENSO class that the paper gives each of its winters."""
    events = {winter: name for name, winters in PAPER_EVENTS.items() for winter in winters}
    return pd.Series(events).reindex(PAPER_WINTERS, fill_value=OTHER)


def enso_composites(frequency: pd.DataFrame, classes: pd.Series) -> pd.DataFrame:
    """Mean frequency by ENSO class, with the 90% interval that the scatter of winters implies."""
    groups = frequency.groupby(classes.reindex(frequency.index).rename("enso_class"))
    table = groups.mean().rename_axis(columns="regime").stack().rename("frequency").reset_index()
    table["winters"] = table["enso_class"].map(groups.size())
    # A class of two or three winters cannot give its own variance, so all winters give it.
    error = table["regime"].map(frequency.std()) / np.sqrt(table["winters"])
    margin = stats.t.isf(0.05, len(frequency) - 1) * error
    return table.assign(
        frequency_low=(table["frequency"] - margin).clip(lower=0),
        frequency_high=table["frequency"] + margin,
    )


def bayes_factor(explained: float, cases: int, predictors: int) -> float:
    """A regression against a constant, from its R squared, by the BIC approximation."""
    return max(1 - explained, 1e-9) ** (-cases / 2) * cases ** (-predictors / 2)


def regress(observed: pd.Series, predictors: pd.DataFrame) -> pd.DataFrame:
    """One row for each predictor, over the winters that both have."""
    winters = observed.dropna().index.intersection(predictors.dropna().index)
    y, x = observed[winters].to_numpy(), predictors.loc[winters].to_numpy()
    y, x = y - y.mean(), x - x.mean(axis=0)
    inverse, count = np.linalg.pinv(x.T @ x), x.shape[1]
    slopes, freedom = inverse @ x.T @ y, len(y) - count - 1
    residual = ((y - x @ slopes) ** 2).sum()
    explained = 1 - residual / (y @ y)
    margin = stats.t.isf(0.05, freedom) * np.sqrt(np.diag(inverse) * residual / freedom)
    return pd.DataFrame(
        {
            "predictor": predictors.columns,
            "winters": len(y),
            "slope": slopes,
            "slope_low": slopes - margin,
            "slope_high": slopes + margin,
            "r_squared": explained,
            "p_value": stats.beta.sf(explained, count / 2, freedom / 2),
            "bayes_factor": bayes_factor(explained, len(y), count),
        }
    )


def detection(flagged: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of detection and the false alarm *ratio*, over the last axis."""
    hits, flags = (flagged & events).sum(axis=-1), flagged.sum(axis=-1)
    return hits / events.sum(), (flags - hits) / np.where(flags > 0, flags, np.nan)


def subset_detection(subsets: list[pd.DataFrame], classes: pd.Series) -> pd.DataFrame:
    """How well peaks and troughs in small ensembles' winter frequencies pick out ENSO winters."""
    winters = subsets[0].index.intersection(classes.index)
    series = np.array([subset.loc[winters].T for subset in subsets])
    parts = []
    for event in (name for name in (EL_NINO, LA_NINA) if (classes[winters] == name).any()):
        events = (classes[winters] == event).to_numpy()
        for extreme, signed in (("peak", series), ("trough", -series)):
            for percentile in PERCENTILES:
                limit = np.percentile(signed, percentile, axis=-1, keepdims=True)
                found, false = detection(signed > limit, events)
                low, high = np.quantile(found, [0.05, 0.95], axis=0)
                columns = {
                    "enso_class": event,
                    "extreme": extreme,
                    "percentile": percentile,
                    "regime": NAMES,
                    "events": events.sum(),
                    "winters": len(winters),
                    "detection": found.mean(axis=0),
                    "detection_low": low,
                    "detection_high": high,
                    "false_alarm_ratio": known_mean(false, axis=0),
                }
                parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


@dataclass(frozen=True, eq=False)
class WinterEnsemble:
    """Runs as evidence for each regime, under a filter fitted to the model's own days."""

    evidence: np.ndarray  # start, member, lead, regime
    counted: np.ndarray  # start, lead: whether it is a day of winter that every member has
    winters: np.ndarray  # start, lead
    frequency: np.ndarray
    transition: np.ndarray

    @classmethod
    def fit(
        cls, regimes: WinterRegimes, reduced: np.ndarray, starts: np.ndarray
    ) -> "WinterEnsemble":
        """From fields reduced by `regimes`, (start, member, LEADS, number)."""
        valid = starts[:, None] + LEADS
        counted = np.isin(month(valid), MONTHS) & np.isfinite(reduced).all(axis=(1, 3))
        anomaly = np.where(counted[:, None, :, None], reduced, np.nan)
        # Anomalies are from the model's own winter mean. The last number is a size, and stays.
        anomaly[..., :-1] -= np.nanmean(anomaly[..., :-1], axis=(0, 1, 2))
        distances = regimes.distances(anomaly)
        fitted = fit_filter(list(distances.reshape(-1, *distances.shape[2:])))
        evidence = fitted.evidence(distances)
        return cls(evidence, counted, winter_year(valid), fitted.frequency, fitted.transition)

    def frequencies(
        self, *, update: bool, members: np.ndarray | slice = slice(None)
    ) -> pd.DataFrame:
        """(winter, regime). With `update`, the members together adjust the transitions."""
        prior = np.tile(self.frequency, (len(self.evidence), 1))
        mean = filter_members(
            prior, self.evidence[:, members], self.transition, self.frequency, update=update
        )
        days = pd.DataFrame(mean[self.counted], columns=list(NAMES))
        winters = days.groupby(self.winters[self.counted])
        # A winter at the edge of the record, with a few runs, would be all noise.
        return winters.mean()[winters.size() >= winters.size().median() / 2]

    def subsets(self, seed: int = 0) -> list[pd.DataFrame]:
        """The `frequencies` of each of 50 random subsets of ten members."""
        rng, size = np.random.default_rng(seed), self.evidence.shape[1]
        draws = [tuple(np.sort(rng.permutation(size)[:SUBSET_MEMBERS])) for _ in range(SUBSETS)]
        found = {draw: self.frequencies(update=True, members=np.array(draw)) for draw in set(draws)}
        return [found[draw] for draw in draws]

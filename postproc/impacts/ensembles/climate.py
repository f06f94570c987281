"""A model's own climate, by season and lead, and its runs' anomalies from it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from postproc.calendar import CALENDAR_DAYS, DAY, as_days, calendar_day
from postproc.errors import InsufficientData
from postproc.impacts.ensembles.drift import STD_PER_MEDIAN, Drift
from postproc.impacts.ensembles.sums import harmonics, mean_of_known
from postproc.impacts.runs import ModelRuns
from postproc.impacts.shrinkage import TINY

# More runs than this add time and no skill, so the older ones are thinned.
MAX_RUNS, NEWEST_RUNS = 700, 100
# Runs with this many times more or fewer members than the newest come from another system.
MEMBER_RATIO = 1.5
# Prior standard deviations, in the model's own. Of each harmonic of the year, and of the part that
# follows the series' normal; then of how far one lead's mean and harmonics differ.
SEASON_STDS, NORMAL_STD = (3.0, 0.5, 0.2), 3.0
LEAD_STD, LEAD_SEASON_STDS = 0.5, (0.1, 0.05, 0.05)
# Days share their weather for about this long.
MEMORY_DAYS = 10
STD_SMOOTHING_DAYS = 25
MIN_STD = 0.1  # of the year's
OUTLIER_STDS = 4


@dataclass(frozen=True, eq=False)
class EnsembleMeans:
    """A model's runs in its own unit, by run and lead unless stated. The last run is the newest."""

    starts: np.ndarray
    mean: np.ndarray
    variance: np.ndarray  # of the members; 0 for a single one
    members: np.ndarray
    kinds: np.ndarray  # run, kind: whether it is known to come from another system than the newest
    newest: np.ndarray  # member, lead

    @classmethod
    def of(cls, runs: ModelRuns, first_day: np.datetime64) -> "EnsembleMeans":
        """Of the runs that have values and start from `first_day`. There must be one."""
        starts, values = as_days(runs.values["start"]), runs.values.values
        rows = np.flatnonzero((starts >= first_day) & np.isfinite(values).any(axis=(1, 2)))
        if len(rows) > MAX_RUNS:
            older = np.linspace(0, len(rows) - NEWEST_RUNS - 1, MAX_RUNS - NEWEST_RUNS)
            rows = np.r_[rows[older.astype(int)], rows[-NEWEST_RUNS:]]
        values = values[rows]
        known = np.isfinite(values)
        members = known.sum(axis=1)
        mean = values.sum(axis=1, where=known, dtype=float) / np.where(members, members, np.nan)
        squares = ((values - mean[:, None].astype(values.dtype)) ** 2).sum(axis=1, where=known)
        size = np.abs(np.log(members.max(axis=1) / members[-1].max())) > np.log(MEMBER_RATIO)
        reforecast = runs.values["is_reforecast"].values[rows]
        kinds = np.column_stack([size, (reforecast != reforecast[-1]) & ~size])
        return cls(
            starts[rows],
            mean,
            squares / np.maximum(members - 1, 1),
            members,
            kinds[:, kinds.any(axis=0)],
            values[-1][known[-1].any(axis=1)].astype(float),
        )

    @property
    def days(self) -> np.ndarray:
        """The days that the values are for."""
        return self.starts[:, None] + np.arange(self.mean.shape[1]) * DAY


@dataclass(frozen=True, eq=False)
class RunAnomalies:
    """The ensemble means less the model's climate, in its standard deviations; by run and lead."""

    anomaly: np.ndarray
    uncertainty: np.ndarray  # the variance of the climate's own error
    std: np.ndarray  # in the model's unit
    shift: np.ndarray  # in the model's unit: the part of the climate that is not the season's


def run_anomalies(
    runs: EnsembleMeans,
    normal: np.ndarray,
    *,
    weather: np.ndarray | None = None,
    level: np.ndarray | float = 0.0,
    shift: np.ndarray | float = 0.0,
) -> RunAnomalies:
    """Fit the seasons, then the drift from run to run, then how each lead differs.

    Args:
        normal: By day from the first start, the series' normal. A model of the series itself has
            its weekdays and holidays.
        weather: The part of each anomaly that really happened, and so is no bias; NaN on
            the days that the series lacks.
        level: By run, the series' level with the model's sign.
        shift: That of an earlier fit, so that a step is not taken for a season.

    Raises:
        InsufficientData: If the runs never vary.
    """
    weather = np.zeros(runs.mean.shape) if weather is None else weather
    errors = runs.mean - np.nan_to_num(weather)
    season = _seasons(runs, errors - shift, normal)
    std, unit = _seasonal_std(runs, runs.mean - season)
    errors = (errors - season) / unit
    # Weather that is still to come stays in the error. A cold spell must not pass for a new bias.
    doubt = np.isnan(weather) * np.nan_to_num(mean_of_known((weather / unit) ** 2, axis=0))
    run_doubt = mean_of_known(np.where(np.isnan(errors), np.nan, doubt), axis=1)
    drift = Drift.fit(
        runs.starts,
        mean_of_known(errors, axis=1),
        doubt=run_doubt,
        level=np.broadcast_to(level, len(errors)),
        kinds=runs.kinds,
    )
    by_lead, variance = _lead_bias(runs.starts, errors - drift.bias[:, None], doubt, drift.terms)
    shift = unit * (drift.bias[:, None] + by_lead)
    uncertainty = (drift.variance[:, None] + variance) * (unit / std) ** 2
    return RunAnomalies((runs.mean - season - shift) / std, uncertainty, std, shift)


def _seasons(runs: EnsembleMeans, values: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The part of the values that goes with the day that they are for, at whatever lead."""
    rows, known = (runs.days - runs.starts[0]).astype(int), np.isfinite(values)
    counts = np.bincount(rows[known], minlength=len(normal))
    daily = np.bincount(rows[known], values[known], len(normal))[counts > 0] / counts[counts > 0]
    days = runs.starts[0] + np.arange(len(normal)) * DAY
    terms = np.column_stack(
        [
            harmonics(days, len(SEASON_STDS)) * np.repeat(SEASON_STDS, 2),
            NORMAL_STD * normal / (normal.std() + TINY),
        ]
    )
    terms -= terms[counts > 0].mean(axis=0)
    used = terms[counts > 0]
    gram = used.T @ used + MEMORY_DAYS * np.eye(terms.shape[1])
    return (daily.mean() + terms @ np.linalg.solve(gram, used.T @ daily))[rows]


def _seasonal_std(runs: EnsembleMeans, departures: np.ndarray) -> tuple[np.ndarray, float]:
    """A member's standard deviation at each value's time of year, and over the year.

    It is measured within runs, where no change of bias can add to it.
    """
    within = departures - mean_of_known(departures, axis=1)[:, None]
    if not np.nansum(within**2):
        within = departures
    squares, known = runs.variance + within**2, np.isfinite(within)
    overall = float(squares[known].mean())
    if overall <= (TINY * np.nanmax(np.abs(runs.mean))) ** 2:
        raise InsufficientData("its values never vary")
    first = runs.starts[0]
    position = calendar_day(np.arange(first, runs.days[-1, -1] + DAY))[
        (runs.days - first).astype(int)
    ]
    sums, counts = (
        gaussian_filter1d(
            np.bincount(position[known], weights, CALENDAR_DAYS), STD_SMOOTHING_DAYS, mode="wrap"
        )
        for weights in (squares[known], np.ones(known.sum()))
    )
    # The year's variance counts as one more run on each day.
    variance = np.maximum((sums + overall) / (counts + 1), MIN_STD**2 * overall)
    return np.sqrt(variance)[position], float(np.sqrt(overall))


def _lead_bias(
    starts: np.ndarray, errors: np.ndarray, doubt: np.ndarray, drift_terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's bias as the other runs show it at that lead, and the variance of that."""
    terms = np.column_stack(
        [
            np.full(len(starts), LEAD_STD),
            harmonics(starts, len(LEAD_SEASON_STDS)) * np.repeat(LEAD_SEASON_STDS, 2),
            drift_terms,
        ]
    )
    known, size = np.isfinite(errors), terms.shape[1]
    # Medians, since the first run after a step has all of the step as its error.
    medians = np.sort(np.abs(errors), axis=0)[known.sum(axis=0) // 2, np.arange(errors.shape[1])]
    noise = np.nan_to_num(STD_PER_MEDIAN * medians) ** 2 + MIN_STD**2 + doubt
    limit = OUTLIER_STDS * np.sqrt(noise)
    errors, weights = np.where(known, errors, 0).clip(-limit, limit), known / noise
    products = (terms[:, :, None] * terms[:, None]).reshape(len(starts), -1)
    inverse = np.linalg.inv((weights.T @ products).reshape(-1, size, size) + np.eye(size))
    fitted = terms @ (inverse @ ((weights * errors).T @ terms)[..., None])[..., 0].T
    leverage = weights * (products @ inverse.reshape(len(inverse), -1).T)
    return (fitted - leverage * errors) / (1 - leverage), noise * leverage / (1 - leverage)

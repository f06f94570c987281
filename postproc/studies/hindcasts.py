"""The one shape of ensemble that the signal and weights studies take.

A hindcast is a dataset of means over periods of lead time, on sorted dates along `start`:
    forecast     (start, member, period, ...)
    observed     (start, period, ...)
    experiment   (start, experiment_member, period, ...), optional
The last dimensions are `latitude` and `longitude`, or `series`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import CALENDAR_DAYS, as_days, calendar_day
from postproc.errors import InputError
from postproc.names import week_leads

WEEKS = {f"week {week}": week_leads(week) for week in range(1, 7)}
FORTNIGHTS = {f"weeks {w}-{w + 1}": range(7 * w - 6, 7 * w + 8) for w in (1, 3, 5)}
PERIODS = WEEKS | FORTNIGHTS
MIN_CASES = 6
CASES_A_HARMONIC, CASES_A_TERM = 60, 3
NEGLIGIBLE = 1e-3
# A member that is absent from more starts than this is left out; otherwise those starts are.
MAX_ABSENT = 0.1


@dataclass(frozen=True, eq=False)
class Sample:
    """One period's gap-free cases, with the places flattened."""

    starts: np.ndarray
    members: np.ndarray  # the forecast's labels
    ensembles: list[np.ndarray]  # (start, member, place): the forecast, then any experiment
    observed: np.ndarray  # start, place
    kept: xr.DataArray  # which of the hindcast's places these are

    @property
    def area(self) -> np.ndarray:
        """Each place's weight in an average over all of them."""
        latitude = self.kept.coords.get("latitude", 0.0) * xr.ones_like(self.kept, dtype=float)
        area = np.cos(np.deg2rad(latitude.transpose(*self.kept.dims).values[self.kept.values]))
        return area / area.sum()

    def on_places(self, columns: Arrays) -> xr.Dataset:
        """Values by place, back on the hindcast's own places, with NaN at the others."""
        whole = np.full((len(columns), *self.kept.shape), np.nan)
        whole[:, self.kept.values] = list(columns.values())
        return xr.Dataset({n: self.kept.copy(data=v) for n, v in zip(columns, whole, strict=True)})


def samples(hindcast: xr.Dataset) -> Iterator[tuple[str, Sample]]:
    """Each period that has enough cases.

    Raises:
        InputError: If none has, or an ensemble has a single member.
    """
    most, found = 0, False
    for period in hindcast["period"].values.tolist():
        sample = _sample(hindcast.sel(period=period, drop=True))
        most = max(most, len(sample.starts))
        if len(sample.starts) >= MIN_CASES and sample.kept.any():
            _require_usable(sample)
            found = True
            yield period, sample
    if most < MIN_CASES:
        raise InputError(
            f"Too few cases: {most} starts have both a whole forecast and an observation, and at "
            f"least {MIN_CASES} are needed",
            "Supply more, and check that the dates overlap.",
        )
    if not found:
        raise InputError("No place has values that vary and have no gaps", "Check the variables.")


def seasonal_terms(starts: np.ndarray) -> np.ndarray:
    """A constant and annual harmonics, (start, term), for a climatology by regression."""
    harmonics = 1 + np.arange(np.clip(len(starts) // CASES_A_HARMONIC, 2, 6))
    angle = 2 * np.pi * calendar_day(starts)[:, None] / CALENDAR_DAYS * harmonics
    return np.column_stack([np.ones(len(starts)), np.cos(angle), np.sin(angle)])


def fitted_values(terms: np.ndarray, values: np.ndarray, train: np.ndarray | slice) -> np.ndarray:
    """The least-squares fit to the training rows, at every row."""
    # The cut-off drops harmonics that neighbouring dates cannot tell apart. The mean is taken out
    # first, so that what is dropped takes no part of a large mean with it.
    mean = values[train].mean(axis=0)
    slopes = np.tensordot(
        np.linalg.pinv(terms[train], rcond=NEGLIGIBLE), values[train] - mean, axes=1
    )
    return mean + np.tensordot(terms, slopes, axes=1)


def _require_usable(sample: Sample) -> None:
    terms = np.linalg.matrix_rank(seasonal_terms(sample.starts), rtol=NEGLIGIBLE)
    if len(sample.starts) < CASES_A_TERM * terms:
        raise InputError(
            f"Too few cases: {len(sample.starts)} starts on different dates of the year cannot "
            "give a climatology",
            f"Supply at least {CASES_A_TERM * terms}.",
        )
    if any((members == members[:, :1]).all() for members in sample.ensembles):
        raise InputError(
            "All members are the same, which is a single member", "Supply an ensemble."
        )


def _sample(period: xr.Dataset) -> Sample:
    observed = period["observed"].transpose("start", ...)
    places = observed.isel(start=0, drop=True) if observed.size else observed.sum("start")
    truth = observed.values.reshape(len(observed), places.size)
    ensembles, labels, whole = [], [], np.isfinite(truth)
    for name in (n for n in ("forecast", "experiment") if n in period):
        members = period[name].transpose("start", ..., *places.dims).values
        members = members.reshape(*members.shape[:2], places.size)
        has_values = np.isfinite(members).any(axis=2)
        regular = has_values.sum(axis=0) >= (1 - MAX_ABSENT) * has_values.any(axis=1).sum()
        if regular.sum() < 2:
            raise InputError(
                f"The {name} has a single member, or none, at most starts, and this study "
                "compares members",
                "Supply an ensemble of two or more.",
            )
        ensembles.append(members[:, regular])
        labels.append(regular)
        whole &= np.isfinite(ensembles[-1]).all(axis=1)
    counts = whole.sum(axis=1)
    rows = counts >= (np.median(counts[counts > 0]) if counts.any() else 1)
    kept = whole[rows].all(axis=0)
    for values in (truth, *(members[:, 0] for members in ensembles)):
        kept &= (values[rows] != values[rows][:1]).any(axis=0)
    return Sample(
        as_days(period["start"])[rows],
        period["member"].values[labels[0]],
        [members[rows][:, :, kept] for members in ensembles],
        truth[rows][:, kept],
        xr.DataArray(kept.reshape(places.shape), places.coords, places.dims),
    )

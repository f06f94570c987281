"""All that is published about one start, and the bulletins that its page refers to."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import get_args

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.errors import InputError
from postproc.names import MAIN_WEEK
from tasks.base.store.objects import Objects
from tasks.bulletin import published
from tasks.bulletin.impact_schema import ImpactOutcome, ImpactPeriodOutcome
from tasks.bulletin.parts import Regime
from tasks.bulletin.schema import Bulletin, Listing, Verification, VerifiedWeek
from tasks.bulletin.view_schema import Event, VerifiedEvent
from tasks.bulletin.views.events import Events
from tasks.verification.leans import LeanOutcome, lean_outcome
from tasks.verification.observed import ObservedRecord

# How far back a page compares runs, and how many it shows at most.
RUNS_REACH, MOST_RUNS = timedelta(21), 6
# How many days before the start its charts show.
PAST_DAYS = 21
REGIME_CODES: tuple[Regime, ...] = get_args(Regime)


@dataclass(frozen=True)
class Edition:
    """A bulletin, and all that was published with it and after it."""

    listing: Listing
    bulletin: Bulletin
    verification: Verification | None
    members: Arrays | None
    trajectories: np.ndarray | None  # member, lead from 0, regime
    withdrawal: published.Withdrawal | None
    observed_record: ObservedRecord
    series: xr.DataArray | None = None  # the impact series' paths

    @classmethod
    def read(cls, store: Objects, listing: Listing, observed: ObservedRecord) -> "Edition":
        start = listing.start
        if (bulletin := published.read_bulletin(store, start)) is None:
            raise store.missing(published.bulletin_key(start))
        members = trajectories = series = None
        # A page can do without damaged members or paths, and `doctor` names them.
        with suppress(InputError):
            if (paths := published.read_trajectories(store, start)) is not None:
                trajectories = paths["index"].transpose("member", "lead", "regime").values
        with suppress(InputError):
            members = published.read_members(store, start)
        with suppress(InputError):
            series = published.read_series_paths(store, start) if bulletin.series_file else None
        return cls(
            listing,
            bulletin,
            published.read_verification(store, start),
            members,
            trajectories,
            published.read_withdrawal(store, start) if listing.withdrawn else None,
            observed,
            series,
        )

    @cached_property
    def observed_index(self) -> dict[date, list[float]]:
        """By day, each regime's index: as known at the issue, or smoothed as far as verified."""
        start = self.bulletin.start
        index = {seen.day: [seen.index[r] for r in REGIME_CODES] for seen in self.bulletin.observed}
        for week in self.verified.values():
            for offset in range(7):
                index[week.first_day + timedelta(offset)] = [
                    week.index[r][offset] for r in REGIME_CODES
                ]
        if self.verification:
            index |= {s.day: [s.index[r] for r in REGIME_CODES] for s in self.verification.observed}
            # The record fills the days between the last analysis and the first verified one.
            record = self.observed_record.get(self.listing.index_definition, {})
            first_verified = min((day for day in index if day >= start), default=start)
            leads = range(-PAST_DAYS, (first_verified - start).days)
            index |= {day: record[day] for n in leads if (day := start + timedelta(n)) in record}
        return dict(sorted(index.items()))

    @property
    def verified(self) -> dict[int, VerifiedWeek]:
        return {week.week: week for week in self.verification.weeks} if self.verification else {}

    @property
    def outcomes(self) -> dict[str, ImpactOutcome]:
        return {o.name: o for o in self.verification.impacts} if self.verification else {}

    @property
    def events(self) -> dict[str, list[tuple[Event, VerifiedEvent | None]]]:
        """By name, each period's forecast with its outcome."""
        outcomes = Events().entries(self.verification)
        by_name: dict[str, list[tuple[Event, VerifiedEvent | None]]] = {}
        for key, event in Events().entries(self.bulletin).items():
            by_name.setdefault(event.name, []).append((event, outcomes.get(key)))
        return by_name

    @property
    def units(self) -> dict[str, str | None]:
        return {period.series: period.unit for period in self.bulletin.impact_periods}

    def series_paths(self, name: str) -> np.ndarray | None:
        """An impact series by member and lead, if the bulletin has its paths."""
        if self.series is None or name not in self.series.indexes["series"]:
            return None
        return self.series.sel(series=name).transpose("member", "lead").values

    def period_outcomes(self, series: str) -> dict[str, ImpactPeriodOutcome]:
        """By period, those of an impact series that are known."""
        outcomes = self.verification.impact_periods if self.verification else []
        return {outcome.period: outcome for outcome in outcomes if outcome.series == series}

    def active_days(self, week: int = MAIN_WEEK) -> dict[Regime, int] | None:
        """The regimes that were active, the longest first; None until the week is verified."""
        if week not in self.verified:
            return None
        shares = self.verified[week].observed.share_active
        ranked = sorted(shares, key=lambda regime: -shares[regime])
        return {regime: round(7 * shares[regime]) for regime in ranked if shares[regime] > 0}

    @cached_property
    def lean(self) -> LeanOutcome | None:
        return lean_outcome(self.bulletin, self.verification, self.observed_record)


@dataclass(frozen=True)
class Neighbours:
    """The other bulletins that one page links to or draws."""

    previous: Listing | None
    following: Listing | None
    # For a withdrawn bulletin, the newest before it that is not, and the newest of all, if later.
    last_good: Listing | None
    newest_good: Listing | None
    # Newest first.
    earlier_runs: list[Listing]

    @classmethod
    def of(cls, listings: list[Listing], position: int) -> "Neighbours":
        """The neighbours of one of these listings, which are newest first."""
        listing = listings[position]
        earlier = listings[position + 1 : position + 1 + MOST_RUNS]
        good = (other for other in listings if other.start < listing.start and not other.withdrawn)
        later_good = (other for other in listings[:position] if not other.withdrawn)
        return cls(
            previous=earlier[0] if earlier else None,
            following=listings[position - 1] if position else None,
            last_good=next(good, None) if listing.withdrawn else None,
            newest_good=next(later_good, None) if listing.withdrawn else None,
            earlier_runs=[run for run in earlier if listing.start - run.start <= RUNS_REACH],
        )

    def all(self) -> list[Listing]:
        linked = (self.previous, self.following, self.last_good, self.newest_good)
        return [*filter(None, linked), *self.earlier_runs]

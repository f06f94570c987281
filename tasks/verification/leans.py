"""Whether published leans came true, beside how often they would by chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BaseModel

from postproc.names import REGIMES, THRESHOLD
from postproc.verification.leans import at_time_of_year, came_true
from tasks.bulletin.parts import Regime
from tasks.bulletin.schema import Bulletin, Verification
from tasks.bulletin.views.weeks import Weeks
from tasks.verification.observed import ObservedRecord

# Chance is counted over recent years, since the regimes' frequencies drift as heights rise.
CHANCE_YEARS = 20
# About three years' worth of the weeks at one time of year.
FEWEST_WEEKS = 180


class LeanOutcome(BaseModel):
    """What became of one headline's lean."""

    by_regime: dict[Regime, bool]  # whether each that it named fell on the forecast side of usual
    chance: float | None  # that all of them would; None if the observed record is too short

    @property
    def came_true(self) -> bool:
        return all(self.by_regime.values())


@dataclass(frozen=True)
class LeanCount:
    leans: int
    came_true: int
    by_chance: float | None  # how many would have; None unless each one's chance is known

    @classmethod
    def of(cls, outcomes: Sequence[LeanOutcome]) -> "LeanCount":
        chances = [outcome.chance for outcome in outcomes if outcome.chance is not None]
        by_chance = sum(chances) if len(chances) == len(outcomes) else None
        return cls(len(outcomes), sum(outcome.came_true for outcome in outcomes), by_chance)


def lean_outcome(
    bulletin: Bulletin, verification: Verification | None, record: ObservedRecord
) -> LeanOutcome | None:
    """None if the headline named no regime, or its week is not verified."""
    week, named = bulletin.week(), bulletin.outlook.named
    if not named or (outcome := Weeks().entries(verification).get(week.week)) is None:
        return None
    observed, usual = (
        np.array([activity.share_active[regime] for regime in named])
        for activity in (outcome.observed, week.methods["climatology"])
    )
    more = np.array([regime in bulletin.outlook.more for regime in named])
    past = _earlier_weeks(record, week.first_day)[:, [REGIMES.index(regime) for regime in named]]
    would_come_true = came_true(past, usual, more).all(axis=1)
    return LeanOutcome(
        by_regime=dict(zip(named, came_true(observed, usual, more).tolist(), strict=True)),
        chance=round(would_come_true.mean(), 4) if len(past) >= FEWEST_WEEKS else None,
    )


def _earlier_weeks(record: ObservedRecord, first_day: date) -> np.ndarray:
    """By week and regime, the share of active days at this time of year in the years before.

    The record serves under any index definition, since they differ far less than years do.
    """
    index, unknown = next(iter(record.values()), {}), [np.nan] * len(REGIMES)
    half_a_year_before = np.datetime64(first_day - timedelta(182))
    days = half_a_year_before + np.arange(-365 * CHANCE_YEARS, 0)
    weeks = sliding_window_view(np.array([index.get(d, unknown) for d in days.tolist()]), 7, axis=0)
    weeks = weeks[at_time_of_year(days[: len(weeks)], np.array(first_day, "datetime64[D]"))]
    return (weeks[np.isfinite(weeks).all(axis=(1, 2))] > THRESHOLD).mean(axis=-1)

"""The published views of the trajectories and members, and their outcomes."""

from datetime import date
from typing import Literal, get_args

from postproc.trajectories.periods import PeriodKind
from regimecast.conditions import Condition
from tasks.bulletin.impact_schema import Quantile
from tasks.bulletin.parts import Outcome, Part, Probabilities, Probability, Regime

Leading = Literal[Regime, "none"]
ClassicRegime = Literal["NAO+", "NAO-", "BL", "AR"]
EventPeriod = Literal["week1", "week2", "week3", "week4", "30days"]
EVENT_PERIODS: tuple[EventPeriod, ...] = get_args(EventPeriod)


class DailyRegimes(Part):
    active: Probabilities
    """The probability that each regime's index is above 1."""
    leading: dict[Leading, Probability]
    """The probability of having the highest index, if that is above 1, or `none`. Sums to 1."""
    four: dict[ClassicRegime, Probability] | None = None
    """The four classic regimes, on days from November to March. Sums to 1."""


class Day(DailyRegimes):
    day: date
    climatology: DailyRegimes
    """What is usual on this day in today's climate."""


class Period(Part):
    period: str
    """An ISO week such as `2010-W03`, a month such as `2010-02`, or `rest-of-2010-01`."""
    kind: PeriodKind
    first_day: date
    last_day: date
    basis: Literal["forecast", "climatology"]
    """`forecast` if most of its days are within the skill horizon. Else a departure is unproven."""
    share_active: Probabilities
    """The expected share of the period's days with an index above 1."""
    climatology: Probabilities


class Chance(Part):
    """That something happens within these days."""

    name: str
    first_day: date
    last_day: date
    probability: Probability
    """The share of the paths in which it comes."""
    climatology: Probability
    """The same among paths that know the season, and nothing of today's weather."""


class Spell(Chance):
    """So many days running within the range, on each of which one of the regimes is active."""

    regimes: list[Regime]
    days: int


class Event(Chance):
    """So many days running within the period, on each of which every threshold is passed."""

    period: EventPeriod
    below: dict[str, float]
    """By the name of a series, in its unit, or of a regime, in its index."""
    above: dict[str, float]
    days: int
    weekdays: list[int]
    """Those that all of its series have, where 1 is Monday. It does not hold on any other."""

    @property
    def condition(self) -> Condition:
        return Condition(self.below, self.above, self.days)


class ClassicScore(Part):
    """A day belongs to the classic regime with the highest `offset` + sum of weight x index."""

    offset: float
    weight: dict[Regime, float]


class TrajectoryFile(Part):
    file: str
    """Beside the bulletin's own `bulletin.json`, in `bulletins/START/`."""
    members: int
    last_day: date
    ensembles: list[str]
    """The models whose calibrated members they come from; none for the linear inverse model."""
    skill_horizon: int
    """The last lead day of the weeks in which the release showed skill in this season."""
    four_regimes: dict[ClassicRegime, ClassicScore] | None
    """Clustered from this service's own record: they are not ECMWF's centroids."""


class ObservedIndex(Part):
    day: date
    index: dict[Regime, float]
    """Low-passed, as the trajectories are."""
    preliminary: bool


class WeekMap(Part):
    week: int
    first_day: date
    last_day: date
    metres: list[list[float]]
    """By latitude and longitude."""


class HeightMaps(Part):
    """The part of the expected 500 hPa anomaly, from today's climate, that the regimes describe."""

    latitudes: list[float]
    longitudes: list[float]
    explained_variance: float
    """The share of the variance of weekly mean height that the indices describe in this season."""
    weeks: list[WeekMap]


class VortexDay(Part):
    day: date
    quantiles: dict[Quantile, float]
    """Of the members' wind at 10 hPa and 60N less the model's own usual wind, in m/s."""


class VerifiedDay(DailyRegimes, Outcome):
    """What happened: 1 for each event that came, and 0 for the others."""

    day: date
    scores: dict[str, float]
    """The Brier score of `active`, averaged over the regimes: `forecast` and `climatology`."""


class VerifiedPeriod(Outcome):
    period: str
    first_day: date
    last_day: date
    share_active: Probabilities
    scores: dict[str, float]
    """The squared error of the `forecast` and of `climatology`, averaged over the regimes."""


class VerifiedChance(Outcome):
    name: str
    first_day: date
    last_day: date
    happened: bool
    scores: dict[str, float]
    """The Brier score of the `forecast` and of `climatology`."""


class VerifiedEvent(VerifiedChance):
    period: EventPeriod

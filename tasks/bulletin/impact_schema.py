"""The impacts' part of the published JSON."""

from datetime import date
from typing import Literal, get_args

from postproc.impacts.periods import PeriodKind
from tasks.bulletin.parts import Outcome, Part, Probability, Regime, Tercile

Quantile = Literal["q05", "q25", "q50", "q75", "q95"]
QUANTILES: tuple[Quantile, ...] = get_args(Quantile)


class ImpactSkill(Part):
    """The cross-validated ranked probability skill score, against a third for each tercile."""

    season: str
    skill: float | None
    low: float | None
    """With `high`, the 90% interval from resampling whole years; null from fewer than five."""
    high: float | None
    cases: int
    years: int
    verdict: Literal["some", "none", "unknown"]
    """`some` if the interval lies above zero, and `unknown` if there is no interval."""


class TercileForecast(Part):
    """A period's mean of a daily series, against what is normal for the season and the year."""

    unit: str | None
    labels: dict[Tercile, str]
    """The operator's word for each third."""
    first_day: date
    last_day: date
    weekdays: list[int] = [1, 2, 3, 4, 5, 6, 7]
    """The mean is over these days of the week, which are those that the series has. 1 is Monday."""
    least_share: float = 1.0
    """An outcome needs a value on this share of those days."""
    probability: dict[Tercile, Probability]
    """The chance that the period's mean lies in each third."""
    lower_limit: float
    """In the series' unit. A third of such periods have a mean below it."""
    upper_limit: float
    skill: ImpactSkill


class Impact(TercileForecast):
    """Week 3 of one series."""

    name: str
    week: int
    typical: dict[Regime, float | None]
    """The mean anomaly at this time of year with each regime active; null unless significant."""
    learned_until: date


class ImpactPeriod(TercileForecast):
    """One period of one series."""

    series: str
    period: str
    """`week1` to `week4`, or a calendar period: `2010-W03`, `rest-of-2010-01` or `2010-02`."""
    kind: PeriodKind
    quantiles: dict[Quantile, float]
    """Of the period's mean, in the series' unit."""


class SeriesRecord(Part):
    """What was known of a series' values. An event's thresholds are checked against it."""

    lowest: float
    highest: float
    bounds: tuple[float | None, float | None]
    """No path lies outside these, whether they were set or are plain from the record."""
    weekdays: list[int]
    """The days of the week that it has. 1 is Monday."""


class SeriesEnsemble(Part):
    """The part that one model had in a series' forecast."""

    name: str
    source: str
    """`files`, `gefs` or `simulated`."""
    run: date | None
    """The start of the run that was used; null if the forecast does without the model."""
    members: int
    past_runs: int
    """How many runs it was calibrated on."""
    weights: dict[str, Probability]
    """By period: how far the forecast follows the model, from 0 to 1."""
    median: list[float | None]
    """By lead from 0, of the forecast with no other model. Null where the run has no value."""
    note: str | None
    """Why the model is missing, late or broken. It is also in the series' `note`."""


class ImpactSeries(Part):
    """A series that the settings named at the time of issue."""

    name: str
    id: str
    """It changes with the name, the unit, the file's name or how the file is read."""
    known_until: date | None
    """The day of the newest value that the forecast used; null if the series is left out."""
    note: str | None
    """Why the series is left out or out of date. It is also in the bulletin's `notes`."""
    record: SeriesRecord | None = None
    """Null if the series has no paths."""
    models: list[SeriesEnsemble] = []


class TercileOutcome(Outcome):
    preliminary: bool = False
    mean: float
    """The period's mean, in the series' unit."""
    tercile: Tercile
    scores: dict[str, float] = {}
    """The ranked probability score of the `forecast` and of `climatology`."""


class ImpactOutcome(TercileOutcome):
    name: str
    week: int


class ImpactPeriodOutcome(TercileOutcome):
    series: str
    period: str

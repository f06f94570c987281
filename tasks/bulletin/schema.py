"""The published JSON. Within `v1`, fields are added and never changed or removed."""

from datetime import date, datetime
from typing import Literal

from tasks.bulletin.parts import Document, Kind, Part, Probabilities, Probability, Regime
from tasks.releases.stored import Skill


class Activity(Part):
    mean_active: Probabilities
    """The probability that the week's mean index exceeds 1."""
    share_active: Probabilities
    """The expected share of the week's days with an index above 1."""
    dominant: Probabilities
    """The probability of being the week's most active regime. Sums to 1."""


class Week(Part):
    week: int
    first_day: date
    last_day: date
    methods: dict[str, Activity]
    """A method that lacks an input is not listed."""
    weights: dict[str, Probability]
    """Each method's weight in the headline's `share_active`."""


class State(Part):
    day: date
    probability: Probabilities
    """The Bayesian probability that the day's circulation belongs to each regime."""


class ObservedDay(Part):
    day: date
    index: dict[Regime, float]
    """Not low-passed, since the filter would need later days."""


class Driver(Part):
    index: str
    day: date
    """The date of the newest value that was known at the issue time."""
    value: float
    """For the MJO its amplitude; for the vortex, standard deviations from the usual."""
    phase: int | None = None


class MjoDay(Part):
    day: date
    x: float
    y: float


class Ensemble(Part):
    source: str
    cycle: str
    members: int
    bias_corrected: bool
    reforecast_sets: int
    in_headline: bool


class Regimes(Part):
    origin: Literal["official", "file", "fit"]
    fitted: bool
    note: str


class Provenance(Part):
    release: str
    cut_off: date
    index_definition: str
    software_version: str
    inputs: dict[str, date | None]
    """The last day of each input that the forecast used; null for one that was absent."""
    analysis_source: str
    analysis_preliminary: bool


class Bulletin(Document):
    start: date
    issued_at: datetime
    """The real time of publication."""
    next_due: datetime
    kind: Kind
    degraded: list[str]
    """What was missing or stale, in words. Empty when all is well."""
    notes: list[str]
    headline: str
    """The method to act on."""
    regimes: Regimes
    state: State
    state_history: list[State]
    observed: list[ObservedDay]
    drivers: dict[str, Driver]
    mjo_track: list[MjoDay]
    ensemble: Ensemble | None
    weeks: list[Week]
    skill: list[Skill]
    provenance: Provenance


class VerifiedWeek(Part):
    week: int
    first_day: date
    last_day: date
    verified_at: datetime
    preliminary: bool
    """Whether it rests on analyses that may still be revised."""
    observed: Activity
    index: dict[Regime, list[float]]
    """The observed index on each of the seven days."""
    scores: dict[str, dict[str, float]]
    """By method and quantity, the squared error averaged over the regimes."""


class Verification(Document):
    start: date
    kind: Kind
    index_definition: str
    preliminary: bool
    weeks: list[VerifiedWeek]


class Listing(Part):
    start: date
    issued_at: datetime
    kind: Kind
    degraded: bool
    release: str
    index_definition: str
    bulletin: str
    """Relative to `index.json`."""
    verified_weeks: list[int] = []
    final_weeks: list[int] = []
    withdrawn: str | None = None
    """The operator's reason, if the bulletin should not be used."""


class BulletinIndex(Document):
    bulletins: list[Listing] = []
    """Newest first."""

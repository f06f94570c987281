"""The published JSON. Within `v1`, fields are added and never changed or removed."""

from datetime import date, datetime
from typing import Literal

from postproc.names import MAIN_WEEK
from tasks.bulletin.impact_schema import (
    Impact,
    ImpactOutcome,
    ImpactPeriod,
    ImpactPeriodOutcome,
    ImpactSeries,
)
from tasks.bulletin.opportunity import DriverClass, Signal, Window
from tasks.bulletin.parts import Document, Kind, Outcome, Part, Probabilities, Probability, Regime
from tasks.bulletin.view_schema import (
    Day,
    Event,
    HeightMaps,
    ObservedIndex,
    Period,
    Spell,
    TrajectoryFile,
    VerifiedChance,
    VerifiedDay,
    VerifiedEvent,
    VerifiedPeriod,
    VortexDay,
)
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
    amplitude: float = 1
    """The headline's `share_active` is climatology's plus this times the methods' weighted
    departure from it. It stays between half their weighted mean and halfway from that to 1."""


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
    """For the MJO its amplitude; for the vortex, standard deviations from the usual. For any
    other driver, the value in its file."""
    phase: int | None = None
    anomaly: float | None = None
    """For a driver of the operator's own, standard deviations from what is usual at that time of
    year. The forecast and the driver's classes go by this."""


class MjoDay(Part):
    day: date
    x: float
    y: float


class Ensemble(Part):
    """One model's run."""

    id: str | None = None
    """It stays when the model is renamed. Where it is absent, the name is the id."""
    name: str | None = None
    source: str
    run_start: date | None = None
    """The day on which the run began. It is aligned with the bulletin's weeks by valid day."""
    method: str = "ensemble"
    """The method that gives its members as counted."""
    calibrated_method: str = "calibrated_ensemble"
    cycle: str
    """The model's version."""
    members: int
    bias_corrected: bool
    reforecast_sets: int
    """How many sets of reforecasts gave its bias."""
    reforecast_set_dates: list[date] = []
    """The model version dates of the sets that gave its bias, where reforecasts carry one."""
    in_headline: bool
    """Whether it has any weight."""
    weight_assumed: bool = False
    """Whether its weight still rests mainly on a prior. `skill` then says nothing of its part."""
    vortex: list[VortexDay] = []
    """Leads 1 to 28. Empty if the run or its reforecasts have no stratospheric wind."""


class Regimes(Part):
    origin: Literal["official", "file", "fit"]
    fitted: bool
    note: str


class Provenance(Part):
    release: str
    cut_off: date
    """The last day that the release learned from."""
    index_definition: str
    """Another id means a slightly different truth. Each bulletin is verified under its own."""
    software_version: str
    inputs: dict[str, date | None]
    """The last day of each input that the forecast used; null for one that was absent."""
    analysis_source: str
    analysis_preliminary: bool
    analysis_filled_from: date | None = None
    """The first day that ERA5 lacked and for which GEFS's step 0 stood in, if any."""


class LeanRecord(Part):
    """How one kind of lean did in the release's tests, from starts in this season."""

    regime: Regime
    direction: Literal["more", "less"]
    years: int
    leans: int = 0
    came_true: int = 0
    chance: Probability | None = None
    """The share of them that would have come true with no skill. Null if there were none."""
    verdict: Literal["some", "none", "unknown"] = "unknown"
    """`some` if the 90% interval of their rate lies above chance; `unknown` from too few."""


class Outlook(Part):
    """The headline's week 3 in plain words. The wording may change; the other fields will not."""

    signal: Literal["none", "lean", "strong"]
    title: str
    detail: str
    trust: str
    more: list[Regime]
    """The regimes that are clearly more active than usual, the clearest first."""
    less: list[Regime]
    """Those that are clearly less active."""
    named: list[Regime] = []
    """Those of `more` and `less` that the title names. The lean is judged by them."""
    records: list[LeanRecord] = []
    """For each of `named`, unless the release's tests are lost."""
    meaning: str = ""
    """What it means for the impact series that lean and have proven skill. Empty if none does."""
    is_climatology: bool = False
    """Whether there is no forecast, so that the headline's figures are only climatology's."""


class Change(Part):
    """The bulletin before, brought to the days of this week 3. It gave no figure for those days."""

    since: date
    """That bulletin's start."""
    shared_days: dict[int, int]
    """For each of its weeks, the days that it shares with this week 3, which are its weight."""
    share_active: Probabilities
    """Today's climatology plus the weighted mean of those weeks' departures from theirs."""
    difference: dict[Regime, float]
    """The headline's `share_active` less that."""


class Bulletin(Document, extra="allow"):
    # A view that has no field here is kept under its name all the same.

    start: date
    """The day on whose 00 UTC the forecast was initialised."""
    issued_at: datetime
    """The real time of publication."""
    known_at: datetime | None = None
    """When all its inputs were due, so when a replay could have been issued."""
    next_due: datetime
    """The issue time of the next scheduled start."""
    kind: Kind
    """`live` if it came out before the next was due, else `replay`; or `simulated` data."""
    degraded: list[str]
    """What was missing or stale, in words. Empty when all is well."""
    notes: list[str]
    """What else a reader should know, in words. None of it degrades the forecast."""
    headline: str
    """The method to act on."""
    method_titles: dict[str, str] = {}
    """A readable title for each method behind the headline."""
    outlook: Outlook
    change: Change | None
    """Null if no comparable bulletin from the seven days before was out at the time."""
    regimes: Regimes
    """Where the patterns come from."""
    state: State
    """On the last day that had an analysis."""
    state_history: list[State]
    """The same on the days before."""
    observed: list[ObservedDay]
    """The index on the last days that were known."""
    drivers: dict[str, Driver]
    """By name, each driver that the forecast used."""
    driver_classes: dict[str, DriverClass] = {}
    """By driver, the class that it was in."""
    mjo_track: list[MjoDay]
    """The MJO's two components on the last days that were known."""
    ensemble: Ensemble | None
    """The first ensemble, if it has a run."""
    ensembles: list[Ensemble] = []
    """Every ensemble that has a run, in order."""
    windows: list[Window]
    """The windows of opportunity that are open, strongest evidence first."""
    signals: list[Signal]
    """By week and regime. Empty without a bias-corrected ensemble."""
    weeks: list[Week]
    """Each method's forecast of weeks 2 to 4."""
    trajectories: TrajectoryFile | None = None
    """The paths that `days`, `periods` and `spells` are read from. Null if there are none."""
    days: list[Day] = []
    """Leads 1 to 46."""
    periods: list[Period] = []
    """Each Monday-to-Sunday week and month within leads 1 to 62, and the rest of this month."""
    spells: list[Spell] = []
    """The chances of long spells of blocking within leads 1 to 30."""
    events: list[Event] = []
    """Each of the operator's events, in each period that its days fit in."""
    height_maps: HeightMaps | None = None
    """Null without trajectories, or if the release has no regression for them."""
    impacts: list[Impact]
    """Week 3 of each series."""
    impact_periods: list[ImpactPeriod] = []
    """Every period of each series."""
    impact_series: list[ImpactSeries] = []
    series_file: str | None = None
    """The file beside this one that has the impact series' daily paths, if there is one."""
    skill: list[Skill]
    """The release's own skill in this season."""
    provenance: Provenance

    def week(self, number: int = MAIN_WEEK) -> Week:
        return next(week for week in self.weeks if week.week == number)


class VerifiedWeek(Outcome):
    week: int
    first_day: date
    last_day: date
    observed: Activity
    index: dict[Regime, list[float]]
    """The observed index on each of the seven days."""
    scores: dict[str, dict[str, float]]
    """By method and quantity, the squared error averaged over the regimes."""


class Verification(Document, extra="allow"):
    start: date
    kind: Kind
    index_definition: str
    preliminary: bool
    """Whether any outcome may still be revised."""
    weeks: list[VerifiedWeek]
    observed: list[ObservedIndex] = []
    """Leads 0 to 62, as far as they are known. Empty for a bulletin without trajectories."""
    days: list[VerifiedDay] = []
    periods: list[VerifiedPeriod] = []
    spells: list[VerifiedChance] = []
    events: list[VerifiedEvent] = []
    impacts: list[ImpactOutcome] = []
    impact_periods: list[ImpactPeriodOutcome] = []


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
    """The verified weeks that are no longer preliminary."""
    has_trajectories: bool = False
    final_through: date | None = None
    """The last day of the trajectories whose outcome is verified and final."""
    verified_impacts: list[str] = []
    """The series whose week 3 has an outcome."""
    verified_impact_periods: int = 0
    """How many of the bulletin's `impact_periods` have an outcome."""
    verified_events: int = 0
    """The same for its `events`."""
    revised_at: datetime | None = None
    """When any outcome in its verification was last corrected."""
    withdrawn: str | None = None
    """The operator's reason, if the bulletin should not be used."""


class BulletinIndex(Document):
    bulletins: list[Listing] = []
    """Newest first."""

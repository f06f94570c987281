"""What a bulletin says about today's predictability: open windows, and the ensemble's signal."""

from typing import Literal

import xarray as xr

from postproc.arrays import Arrays
from postproc.calendar import as_days
from postproc.model.opportunity import class_limits, present_states, signal_and_noise, windows_of
from postproc.regimes.warming import Warming
from tasks.bulletin.parts import Part, Probability, Regime


class DriverClass(Part):
    """The class that a driver was in at the start, as the windows of opportunity use it."""

    state: str
    limits: list[float]
    """The values that split the season's past starts into thirds. Empty for the MJO."""


class Window(Part):
    """A driver state, present at the start, after which a regime has behaved unusually."""

    driver: str
    state: str
    reference_state: str
    """The state that the rates are compared with."""
    week: int
    regime: Regime
    direction: Literal["more", "less"]
    """Whether the regime was active more or less often than after the reference state."""
    type: Literal["climatological", "1", "2", "3"]
    """Climatological: only the base rate is shown to differ. 1: more events and more hits, with no
    gain in skill. 2: more events, hits and skill. 3: more hits and skill, without more events."""
    base_rate: Probability
    """How often the regime's weekly mean index exceeded 1 after this state. Not a forecast."""
    reference_rate: Probability
    """The same after the reference state."""
    hit_rate: Probability | None
    """The headline's mean out-of-sample probability when the regime came; null if it never did."""
    false_alarm_rate: Probability | None
    """Its mean probability when the regime did not come."""
    cases: int
    """Past starts in this state and season. Neighbouring starts are not independent."""
    years: int
    q_value: Probability
    """The share of false discoveries to expect among windows with evidence as strong as this."""
    significant: bool
    """Whether `q_value` is at most 0.1."""
    evidence: Literal["strong", "moderate", "weak"]
    """Strong: `q_value` at most 0.05. Moderate: at most 0.1. Weak: it passes a test on its own,
    but so many are tested that it may well be chance."""
    tested: Literal["base_rate", "skill"] | None = None
    """Which difference from the reference state `q_value` is the evidence for."""
    skill: float | None = None
    """The Peirce skill score after this state: `hit_rate` less `false_alarm_rate`."""
    reference_skill: float | None = None
    """The same after the reference state."""


class Signal(Part):
    """The ensemble mean against the noise that a mean of so many members has by chance."""

    week: int
    regime: Regime
    members: int
    signal: float
    """The ensemble mean of the week's mean index, less what the warming adds to every week's."""
    noise: float
    """The standard deviation of such a mean if the members knew nothing. A small spread does
    not lower it, because a small spread does not predict a small error."""
    ratio: float
    """The size of the signal divided by the noise."""
    stands_out: bool
    """Whether the ratio exceeds 2: the model has a signal. That does not make it right."""


def driver_classes(learned: Arrays, case: xr.Dataset) -> dict[str, DriverClass]:
    """The class of each driver that both the release and this one case have."""
    limits = class_limits(learned, case)
    return {
        driver: DriverClass(state=state, limits=limits[driver].round(4).tolist())
        for driver, state in present_states(learned, case).items()
    }


def open_windows(learned: Arrays, case: xr.Dataset) -> list[Window]:
    """The windows that are open in this one case, strongest evidence first."""
    table = windows_of(learned, case)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [Window.model_validate(row) for row in rows]


def ensemble_signal(case: xr.Dataset, warming: Warming) -> list[Signal]:
    """By week and regime. Empty without a bias-corrected ensemble: a bias would pass as signal."""
    if not case.sizes["run"] or not case["corrected"].item():
        return []
    shift = warming.index_shift(as_days(case["start"]) + case["lead"].values)
    anomaly = case["member_index"].isel(run=0, drop=True) - shift
    table = signal_and_noise(anomaly).to_dataframe(["week", "regime"])
    return [Signal.model_validate(row) for row in table.round(4).reset_index().to_dict("records")]

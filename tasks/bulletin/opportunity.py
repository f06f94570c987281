"""What a bulletin says about today's predictability: open windows, and the ensemble's signal."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import SEASONS
from postproc.cases.drivers import ABSENT, driver_state, state_names
from postproc.names import HEADLINE, REGIMES, WEEKS
from postproc.regimes.activity import WEEK_LEADS
from tasks.bulletin.parts import Part, Probability, Regime

if TYPE_CHECKING:
    from postproc.model.training import Training

# A window is listed if it passes its own test at this level, and graded by the stricter control.
LISTED, STRONG = 0.05, 0.05
STANDS_OUT = 2.0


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


class Signal(Part):
    """The ensemble mean against the noise that a mean of so many members has by chance."""

    week: int
    regime: Regime
    members: int
    signal: float
    """The ensemble mean of the week's mean index."""
    noise: float
    """The standard deviation of such a mean if the members knew nothing. A small spread does
    not lower it, because a small spread does not predict a small error."""
    ratio: float
    """The size of the signal divided by the noise."""
    stands_out: bool
    """Whether the ratio exceeds 2: the model has a signal. That does not make it right."""


def learn_windows(training: "Training") -> Arrays:
    """Each season's driver classes and the windows worth listing, from out-of-fold forecasts."""
    # Imported here because only training needs it, and it is slow to load.
    from postproc.studies import windows

    forecast = training.out_of_fold["forecast"].sel({"method": HEADLINE, "quantity": "mean_active"})
    learned: Arrays = {}
    for number, season in enumerate(SEASONS):
        rows = training.cases["season"].values == number
        cases = training.cases.isel(start=rows)
        if not (limits := windows.driver_limits(cases)):
            continue
        happened = training.outcomes["mean_active"].isel(start=rows)
        table = windows.find_windows(windows.driver_states(cases, limits), happened, forecast)
        table = windows.supported_types(table, LISTED)
        table = table.assign(
            reference_state=table["driver"].map(windows.reference_state),
            reference_rate=table["base_rate"] - table["base_rate_anomaly"],
            direction=np.where(table["base_rate_anomaly"] > 0, "more", "less"),
            evidence=np.select(
                [table["q_value"] <= STRONG, table["significant"]], ["strong", "moderate"], "weak"
            ),
        ).round(4)
        columns = {name: np.array(table[name].tolist()) for name in Window.model_fields}
        learned |= nest(f"{season}/limits", limits) | nest(f"{season}/windows", columns)
    return learned


def open_windows(learned: Arrays, case: xr.Dataset) -> list[Window]:
    """The learned windows whose driver state holds in this one case, strongest evidence first."""
    season = SEASONS[case["season"].item()]
    present = set()
    for driver, limits in unnest(f"{season}/limits", learned).items():
        if (state := driver_state(driver, case[driver].values, limits).item()) != ABSENT:
            present.add((driver, state_names(driver)[state]))
    columns = unnest(f"{season}/windows", learned)
    windows = [
        Window.model_validate({n: None if v != v else v for n, v in zip(columns, row, strict=True)})
        for row in zip(*(values.tolist() for values in columns.values()), strict=True)
    ]
    return [window for window in windows if (window.driver, window.state) in present]


def ensemble_signal(case: xr.Dataset) -> list[Signal]:
    """By week and regime. Empty without a bias-corrected ensemble: a bias would pass as signal."""
    if not case.sizes["run"] or not case["corrected"].item():
        return []
    weekly = case["member_index"].values[0][:, WEEK_LEADS].mean(axis=2, dtype=float)
    signals = []
    for week, members in zip(WEEKS, weekly.swapaxes(0, 1), strict=True):
        members = members[np.isfinite(members).all(axis=1)]
        if len(members) < 2:
            continue
        # The index is standardised, so members that knew nothing would have a spread of 1 at most.
        noises = np.maximum(members.std(axis=0, ddof=1), 1) / np.sqrt(len(members))
        signals += [
            Signal(
                week=week,
                regime=regime,
                members=len(members),
                signal=round(mean, 4),
                noise=round(noise, 4),
                ratio=round(abs(mean) / noise, 4),
                stands_out=bool(abs(mean) > STANDS_OUT * noise),
            )
            for regime, mean, noise in zip(REGIMES, members.mean(axis=0), noises, strict=True)
        ]
    return signals

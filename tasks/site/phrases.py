"""The sentences that a page makes from a bulletin's numbers."""

import re

from postproc.names import DRIVERS
from postproc.verification.intervals import Estimate
from tasks.bulletin.impact_schema import TercileForecast, TercileOutcome
from tasks.bulletin.model_forecasts import ensembles
from tasks.bulletin.opportunity import Window
from tasks.bulletin.schema import Bulletin
from tasks.bulletin.wording import IN_A_SENTENCE, decimals_apart, listed, percent, signed
from tasks.site.charts.maps import Map
from tasks.site.formatting import amount, sentence
from tasks.site.glossary import INPUT_NAMES, METHOD_NAMES


def input_name(name: str) -> str:
    """A driver of the user's own goes by the name that they gave it."""
    return INPUT_NAMES.get(name, name)


def method_title(bulletin: Bulletin, name: str) -> str:
    return bulletin.method_titles.get(name) or METHOD_NAMES.get(name, name)


def reference_name(name: str, titles: dict[str, str]) -> str:
    """A method as the end of "skill against ..."."""
    return {"climatology": "climatology", "ensemble": "the raw ensemble"}.get(name) or titles[name]


def in_readers_words(published: str) -> str:
    """A published sentence without the keys that are there for programs, such as "(spv)"."""
    return re.sub(rf" \(({'|'.join(DRIVERS)})\)", "", published)


def index_text(index: float) -> str:
    """A regime index, which rounding never puts on the threshold."""
    return signed(index, decimals_apart(index, [1], 1))


def driver_value(bulletin: Bulletin, name: str) -> str:
    """A driver's value, which rounding never puts on a limit between its classes."""
    value = bulletin.drivers[name].value
    if name == "mjo":
        return amount(value, decimals_apart(value, [1], 1))
    limits = bulletin.driver_classes[name].limits if name in bulletin.driver_classes else []
    return signed(value, decimals_apart(value, limits, 2))


def driver_state(driver: str, state: str) -> str:
    """Such as "the MJO in phase 6" or "the polar vortex weak"."""
    name = f"the {INPUT_NAMES[driver]}" if driver in INPUT_NAMES else driver
    return f"{name.replace('the ENSO', 'ENSO')} {'in phase ' * state.isdigit()}{state}"


def window_evidence(window: Window) -> str:
    """What a window of opportunity showed in the past, quoting the difference that was tested."""
    now = f"After past starts with {driver_state(window.driver, window.state)}"
    otherwise = f"when it was {window.reference_state}"
    regime = IN_A_SENTENCE[window.regime]
    if window.tested != "skill":
        return (
            f"{now}, {regime} was active in week {window.week} in {percent(window.base_rate)} of "
            f"cases, against {percent(window.reference_rate)} {otherwise}."
        )
    better = f"{now}, week-{window.week} forecasts of {regime} were more skilful than {otherwise}"
    if window.skill is None or window.reference_skill is None:
        return f"{better}."
    decimals = decimals_apart(window.skill, [window.reference_skill], 2)
    skill, reference = (amount(s, decimals) for s in (window.skill, window.reference_skill))
    return f"{better}: their Peirce skill score was {skill}, against {reference}."


def state_text(bulletin: Bulletin) -> str:
    """Which regimes were active on the last analysed day, and which pattern was the nearest."""
    probability = bulletin.state.probability
    nearest = max(probability, key=probability.__getitem__)
    pattern = f"{IN_A_SENTENCE[nearest]} ({percent(probability[nearest])} likely)"
    index = next((seen.index for seen in bulletin.observed if seen.day == bulletin.state.day), None)
    if index is None:
        return f"There was no analysis. The nearest pattern was probably {pattern}."
    ranked = sorted(index, key=lambda regime: -index[regime])
    active = [f"{IN_A_SENTENCE[r]} (index {index_text(index[r])})" for r in ranked if index[r] > 1]
    if active:
        verb = "was" if len(active) == 1 else "were"
        return f"{sentence(listed(active))} {verb} active. The nearest pattern was {pattern}."
    return (
        f"No regime was active: no index was above 1. The nearest pattern was {pattern}, with an "
        f"index of only {index_text(index[nearest])}."
    )


def flow_text(chart: Map) -> str:
    """What a map of the expected flow shows."""
    centres = [
        f"{'higher' if letter == 'H' else 'lower'} than usual around {centre.place}"
        for letter, centre in chart.marked.items()
    ]
    return f"Pressure aloft is {', and '.join(centres) or 'near normal everywhere'}."


def on_a_limit(forecast: TercileForecast, outcome: TercileOutcome, decimals: int) -> str:
    """Where an outcome lies, if at this precision it looks the same as a limit. Else empty."""
    for name, limit in (("lower", forecast.lower_limit), ("upper", forecast.upper_limit)):
        if amount(outcome.mean, decimals) == amount(limit, decimals):
            side = "just under" if outcome.mean < limit else "just over"
            place = "on" if outcome.mean == limit else side
            return f"{place} the {name} limit, so {forecast.labels[outcome.tercile]}"
    return ""


def other_inputs(earlier: Bulletin, bulletin: Bulletin) -> str:
    """How an earlier bulletin's inputs differed from this one's; empty if they did not."""
    before, now = (_inputs(each) for each in (earlier, bulletin))
    differences = [
        f"{verb} the {listed(sorted(names))}"
        for verb, names in (("lacked", now - before), ("also had", before - now))
        if names
    ]
    if earlier.provenance.release != bulletin.provenance.release:
        differences.append("came from another training")
    return f"It had other inputs: it {', and '.join(differences)}." if differences else ""


def _inputs(bulletin: Bulletin) -> set[str]:
    last_days = bulletin.provenance.inputs
    others = {input_name(name) for name, day in last_days.items() if day and name != "ensemble"}
    return others | {f"{name} ensemble" for name in ensembles(bulletin)}


def verdict(skill: Estimate) -> str:
    """What a skill score and its interval allow to be said."""
    if skill.interval and skill.interval[0] > 0:
        return "better"
    if skill.interval and skill.interval[1] < 0:
        return "worse"
    return "worse so far" if skill.value < 0 else "unproven"

"""The forecast in plain words. Every sentence follows from the bulletin's own numbers."""

from collections.abc import Mapping, Sequence

from postproc.names import HEADLINE, MAIN_WEEK, REGIME_NAMES
from regimecast.conditions import Condition
from tasks.bulletin.impact_schema import Impact
from tasks.bulletin.parts import Regime, Tercile
from tasks.bulletin.schema import Change, LeanRecord, Outlook, Week
from tasks.releases.stored import Skill

# Departures from climatology in the share of active days. The first is a third of the usual share.
LEAN, STRONG = 0.05, 0.15
NOTABLE_CHANGE = 0.025
# A weight or a departure under this rounds to 0%.
NEGLIGIBLE = 0.005
# The methods that know nothing of today's weather.
CLIMATOLOGIES = ("climatology", "recent_climatology")
NOT_AS_SCORED = "This forecast lacks a main input, so expect less skill than the record shows."
ASSUMED_WEIGHT = "An ensemble's weight in this forecast is assumed, and its skill is not measured."
NO_SIGNAL = "No clear signal"
NO_FORECAST = "No forecast"
SEASON_MONTHS = {"winter": "November to March", "summer": "April to October"}
IN_A_SENTENCE = REGIME_NAMES | {
    "AT": "the Atlantic trough",
    "ZO": "the zonal regime",
    "ScTr": "the Scandinavian trough",
    "AR": "the Atlantic ridge",
}


def percent(share: float) -> str:
    return f"{share:.0%}"


def signed(value: float, decimals: int = 0) -> str:
    """The number with a plus or a true minus sign, and with neither on a zero."""
    size = f"{abs(value):,.{decimals}f}"
    return size if round(value, decimals) == 0 else ("+" if value > 0 else "\N{MINUS SIGN}") + size


def decimals_apart(value: float, limits: Sequence[float], least: int) -> int:
    """The fewest decimals, from `least` up, at which the value does not round onto a limit."""
    decimals = least
    while any(
        value != limit and round(value, decimals) == round(limit, decimals) for limit in limits
    ):
        decimals += 1
    return decimals


def condition_text(condition: Condition, units: Mapping[str, str | None] | None = None) -> str:
    """Such as "Wind below 2.5 GW and Greenland blocking above 1, for 3 days running"."""
    parts = []
    for name, side, level in condition.thresholds():
        number = f"{level:,.12g}".replace("-", "\N{MINUS SIGN}")
        unit = (units or {}).get(name) or ""
        parts.append(f"{REGIME_NAMES.get(name, name)} {side} {number} {unit}".rstrip())
    lasting = f"for {condition.days} days running" if condition.days > 1 else "on any day"
    return f"{' and '.join(parts)}, {lasting}"


def skill_text(skill: float) -> str:
    """A skill in per cent. Its sign decides verdicts, so rounding never hides it."""
    return f"{signed(100 * skill, decimals_apart(round(100 * skill, 4), [0], 1))}%"


def counted(count: int, noun: str) -> str:
    """Such as "1 day" or "3 days"."""
    return f"{count} {noun}{'s' * (count != 1)}"


def departures(week: Week) -> dict[Regime, float]:
    """By regime, the headline's share of active days less climatology's."""
    forecast, climatology = (week.methods[name].share_active for name in (HEADLINE, "climatology"))
    return {regime: forecast[regime] - climatology[regime] for regime in forecast}


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def outlook(
    week: Week,
    skills: Sequence[Skill],
    records: Sequence[LeanRecord] = (),
    *,
    as_scored: bool = True,
    assumed: bool = False,
    degraded: Sequence[str] = (),
) -> Outlook:
    """The headline in words, claiming no more than the record of skill supports.

    Args:
        records: How each kind of lean has done before.
        as_scored: Whether the forecast had the main inputs that its record rests on.
        assumed: Whether an ensemble has a weight in it that no record supports yet.
        degraded: What it had to do without, in sentences.
    """
    if _is_climatology(week):
        return _no_forecast(degraded)
    skill = next((s for s in skills if (s.week, s.reference) == (MAIN_WEEK, "climatology")), None)
    departure = departures(week)
    ranked = sorted(departure, key=lambda regime: -abs(departure[regime]))
    # A departure means nothing from a forecast that is not known to beat climatology.
    clear = [regime for regime in ranked if _is_proven(skill) and abs(departure[regime]) >= LEAN]
    more, less = [r for r in clear if departure[r] > 0], [r for r in clear if departure[r] < 0]
    strong = [r for r in clear if abs(departure[r]) >= STRONG and as_scored and not assumed]
    unlikely = less[: 1 if more else 2]
    named = more + unlikely
    leans = [(regime, "more" if regime in more else "less") for regime in named]
    own_records = [r for lean in leans for r in records if (r.regime, r.direction) == lean]
    if named:
        detail = _shares(week, named)
    elif abs(departure[ranked[0]]) < LEAN:
        detail = (
            f"Every regime is within {100 * LEAN:.0f} points of its usual share of days, so the "
            "normal weather for the time of year is the best guide."
        )
    else:
        detail = f"{_shares(week, ranked[:1])} Without proven skill, do not act on that."
    trust = _lean_records(own_records) or _track_record(skill)
    trust = trust if as_scored else NOT_AS_SCORED
    return Outlook(
        signal="strong" if strong else "lean" if clear else "none",
        title=_title(more, unlikely, strong),
        detail=detail,
        trust=f"{trust} {ASSUMED_WEIGHT}" if assumed else trust,
        more=more,
        less=less,
        named=named,
        records=own_records,
    )


def leaning_impacts(impacts: Sequence[Impact]) -> list[tuple[Impact, Tercile]]:
    """Each series with proven skill and a clearly favoured outer third, the clearest first."""
    outer: tuple[Tercile, ...] = ("below", "above")
    thirds = [(impact, max(outer, key=impact.probability.__getitem__)) for impact in impacts]
    return [
        (impact, third)
        for impact, third in sorted(thirds, key=lambda pair: -pair[0].probability[pair[1]])
        if impact.skill.verdict == "some" and impact.probability[third] >= 1 / 3 + LEAN
    ]


def with_meaning(words: Outlook, impacts: Sequence[Impact]) -> Outlook:
    """A copy that says what the week means for the one or two series that lean most."""
    sentences = [
        f"{impact.name} leans {impact.labels[third]}: {percent(impact.probability[third])} "
        "likely, against the usual 33%."
        for impact, third in leaning_impacts(impacts)[:2]
        if not words.is_climatology
    ]
    return words.model_copy(update={"meaning": " ".join(sentences)})


def lean_name(record: LeanRecord) -> str:
    """Such as "towards Greenland blocking"."""
    side = "towards" if record.direction == "more" else "away from"
    return f"{side} {IN_A_SENTENCE[record.regime]}"


def change_text(change: Change) -> str:
    """A sentence on the largest changes since the earlier bulletin, for the same valid days."""
    ranked = sorted(change.difference.items(), key=lambda item: -abs(item[1]))
    moves = [
        f"{IN_A_SENTENCE[regime]} is {'up' if step > 0 else 'down'} {abs(100 * step):.0f} points"
        for regime, step in ranked[:2]
        if abs(step) > NOTABLE_CHANGE
    ]
    summary = " and ".join(moves) or f"no regime has moved by over {100 * NOTABLE_CHANGE:g} points"
    return f"For this bulletin's days, {summary}."


def _is_climatology(week: Week) -> bool:
    weight = sum(week.weights.get(name, 0) for name in CLIMATOLOGIES)
    return weight > 1 - NEGLIGIBLE or max(map(abs, departures(week).values())) < 1e-6


def _no_forecast(degraded: Sequence[str]) -> Outlook:
    why = " ".join(degraded) or "No method has done better than that at this time of year."
    return Outlook(
        signal="none",
        title=NO_FORECAST,
        detail=f"The figures are only climatology: what is usual for the time of year. {why}",
        trust="They say nothing about these particular days.",
        more=[],
        less=[],
        is_climatology=True,
    )


def _title(favoured: Sequence[Regime], unlikely: Sequence[Regime], strong: Sequence[Regime]) -> str:
    """A side is called strong only for a departure of its own."""
    sides = []
    for side, regimes in (("towards", favoured), ("away from", unlikely)):
        if names := [IN_A_SENTENCE[regime] for regime in regimes]:
            sides.append(f"{'strongly ' * (regimes[0] in strong)}{side} {listed(names)}")
    return f"Leaning {', '.join(sides)}" if sides else NO_SIGNAL


def _shares(week: Week, regimes: Sequence[Regime]) -> str:
    forecast, climatology = (week.methods[name].share_active for name in (HEADLINE, "climatology"))
    first, *others = regimes
    side = "more" if forecast[first] > climatology[first] else "fewer"
    text = (
        f"{IN_A_SENTENCE[first]} is expected on {percent(forecast[first])} of days, {side} than "
        f"usual ({percent(climatology[first])})"
    )
    for regime in others:
        text += (
            f"; {IN_A_SENTENCE[regime]} on {percent(forecast[regime])} "
            f"(usually {percent(climatology[regime])})"
        )
    return f"{text[0].upper()}{text[1:]}."


def _lean_records(records: Sequence[LeanRecord]) -> str:
    """The first record in full, and the others in brief."""
    if not records:
        return ""
    first, *others = records
    tests, leans = f"In {counted(first.years, 'year')} of tests", f"leans {lean_name(first)}"
    if first.verdict == "unknown":
        text = f"{tests} there were too few {leans} to tell ({first.leans})."
    else:
        text = f"{tests}, {first.came_true} of {first.leans} {leans} came true: {_rates(first)}."
    for record in others:
        result = "too few to tell" if record.verdict == "unknown" else _rates(record)
        text += f" Leans {lean_name(record)}: {result}."
    return text


def _rates(record: LeanRecord) -> str:
    rate, chance = record.came_true / record.leans, record.chance or 0
    rates = f"{percent(rate)}, against {percent(chance)} by chance"
    if record.verdict == "some":
        return rates
    return f"{rates}, {'which may be luck' if rate > chance else 'so no better'}"


def _is_proven(skill: Skill | None) -> bool:
    return skill is not None and skill.low is not None and skill.low > 0


def _track_record(skill: Skill | None) -> str:
    if skill is None:
        return "Forecasts for this season have not been scored."
    tested = (
        f"In {counted(skill.years, 'year')} of tests, week-{MAIN_WEEK} forecasts made from "
        f"{SEASON_MONTHS[skill.season]}"
    )
    if skill.skill <= 0:
        return f"{tested} did no better than climatology."
    gain = f"{tested} had {skill_text(skill.skill).removeprefix('+')} less error than climatology"
    if not _is_proven(skill):
        return f"{gain}, which may be chance."
    return f"{gain}."

"""The forecast in plain words. Every sentence follows from the bulletin's own numbers."""

from collections.abc import Sequence

from postproc.names import HEADLINE, MAIN_WEEK, REGIME_NAMES
from tasks.bulletin.parts import Regime
from tasks.bulletin.schema import Change, Outlook, Week
from tasks.releases.stored import Skill

# Departures from climatology in the share of active days. The first is a third of the usual share.
LEAN, STRONG = 0.05, 0.15
NOTABLE_CHANGE = 0.025
NOT_AS_SCORED = "This forecast lacks a main input, so expect less skill than the record shows."
NO_SIGNAL = "No clear signal"
IN_A_SENTENCE = REGIME_NAMES | {
    "AT": "the Atlantic trough",
    "ZO": "the zonal regime",
    "ScTr": "the Scandinavian trough",
    "AR": "the Atlantic ridge",
}


def percent(share: float) -> str:
    return f"{share:.0%}"


def signed(value: float, decimals: int = 0) -> str:
    """With a true minus sign, and none on a zero."""
    size = f"{abs(value):,.{decimals}f}"
    return size if round(value, decimals) == 0 else ("+" if value > 0 else "\N{MINUS SIGN}") + size


def skill_text(skill: float) -> str:
    return f"{signed(100 * skill, 1)}%"


def departures(week: Week) -> dict[Regime, float]:
    """The headline's share of active days, less climatology's."""
    said, usual = (week.methods[name].share_active for name in (HEADLINE, "climatology"))
    return {regime: said[regime] - usual[regime] for regime in said}


def outlook(week: Week, skills: Sequence[Skill], *, as_scored: bool = True) -> Outlook:
    """`as_scored` is whether the forecast had the main inputs that its record rests on."""
    skill = next((s for s in skills if (s.week, s.reference) == (MAIN_WEEK, "climatology")), None)
    departure = departures(week)
    ranked = sorted(departure, key=lambda regime: -abs(departure[regime]))
    # A departure means nothing from a forecast that has done no better than climatology.
    skilful = skill is not None and skill.skill > 0
    clear = [regime for regime in ranked if skilful and abs(departure[regime]) >= LEAN]
    more, less = [r for r in clear if departure[r] > 0], [r for r in clear if departure[r] < 0]
    strong = bool(clear) and abs(departure[clear[0]]) >= STRONG and _is_proven(skill) and as_scored
    if not clear:
        title = NO_SIGNAL
    elif departure[clear[0]] > 0:
        title = f"{'Strong lean' if strong else 'Leaning'} towards {_either(more)}"
    else:
        title = f"{'Strong lean' if strong else 'Leaning'} away from {_either(less, 'and')}"
    if clear:
        detail = " ".join(_share(week, r) for r in clear if r in (*more[:1], *less[:1]))
    elif abs(departure[ranked[0]]) < LEAN:
        detail = (
            f"Every regime is within {100 * LEAN:.0f} points of its usual share of days, so the "
            "normal weather for the time of year is the best guide."
        )
    else:
        detail = f"{_share(week, ranked[0])} Without a record of skill, that is no signal."
    return Outlook(
        signal="strong" if strong else "lean" if clear else "none",
        title=title,
        detail=detail,
        trust=_trust(skill) if as_scored else NOT_AS_SCORED,
        more=more,
        less=less,
    )


def change_text(change: Change) -> str:
    ranked = sorted(change.difference.items(), key=lambda item: -abs(item[1]))
    moves = [
        f"{IN_A_SENTENCE[regime]} is {'up' if step > 0 else 'down'} {abs(100 * step):.0f} points"
        for regime, step in ranked[:2]
        if abs(step) > NOTABLE_CHANGE
    ]
    return f"for these days, {' and '.join(moves) or 'little has changed'}."


def _either(regimes: Sequence[Regime], joint: str = "or") -> str:
    names = [IN_A_SENTENCE[regime] for regime in regimes[:2]]
    if len(names) == 2 and names[1].endswith(" blocking"):
        names[0] = names[0].removesuffix(" blocking")
    return f" {joint} ".join(names)


def _share(week: Week, regime: Regime) -> str:
    said, usual = (percent(week.methods[n].share_active[regime]) for n in (HEADLINE, "climatology"))
    name = IN_A_SENTENCE[regime]
    return f"{name[0].upper()}{name[1:]} is expected on {said} of days, against a usual {usual}."


def _is_proven(skill: Skill | None) -> bool:
    return skill is not None and skill.low is not None and skill.low > 0


def _trust(skill: Skill | None) -> str:
    if skill is None:
        return "Forecasts for this season have not been scored."
    tested = f"In tests on {skill.years} past {skill.season}{'s' * (skill.years != 1)}"
    if skill.skill <= 0:
        return f"{tested}, week-{MAIN_WEEK} forecasts did no better than climatology."
    gain = f"{tested}, week-{MAIN_WEEK} forecasts had {skill.skill:.1%} less error than climatology"
    if not _is_proven(skill):
        return f"{gain}, which may be chance."
    return f"{gain}. Take any signal as a shift in the odds."

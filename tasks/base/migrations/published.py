"""Migrations of published JSON. Its version never changes, so each goes by what is lacking."""

import re
from typing import Any

from postproc.names import HEADLINE, REGIME_NAMES
from tasks.base.settings.sources import default_model


def complete_bulletin(bulletin: dict[str, Any]) -> None:
    """Fill in what an older bulletin only implies."""
    if "ensembles" not in bulletin:
        _list_ensembles(bulletin)
    for ensemble in filter(None, [bulletin["ensemble"], *bulletin["ensembles"]]):
        ensemble.setdefault("id", ensemble["name"])
    if "impact_periods" not in bulletin:
        _list_impact_periods(bulletin)
    if "method_titles" not in bulletin:
        titles = bulletin["method_titles"] = _method_titles()
        for field in ("degraded", "notes"):
            bulletin[field] = [_reworded(sentence, titles) for sentence in bulletin[field]]
    if "named" not in bulletin["outlook"]:
        _list_named_regimes(bulletin["outlook"])
    for window in bulletin["windows"]:
        window["tested"] = window.get("tested") or tested_by_type(window["type"])


def complete_verification(verification: dict[str, Any]) -> None:
    """Give the impacts' outcomes for a bulletin of regimecast 0.1 as those of its periods too."""
    if not verification.get("impact_periods"):
        verification["impact_periods"] = list(map(_as_period, verification.get("impacts", [])))


def tested_by_type(kind: str) -> str:
    """Regimecast 0.1 did not say what a window's evidence was for, but its type implies it."""
    return "skill" if kind in ("2", "3") else "base_rate"


def _list_ensembles(bulletin: dict[str, Any]) -> None:
    """Regimecast 0.1 had one at most, which took its source's name."""
    if ensemble := bulletin["ensemble"]:
        ensemble["name"] = default_model(ensemble["source"])
    bulletin["ensembles"] = [ensemble] if ensemble else []


def _list_named_regimes(outlook: dict[str, Any]) -> None:
    """Each version chose its title's regimes by another rule, so they are read off the title."""
    clear, title = outlook["more"] + outlook["less"], outlook["title"].lower()
    outlook["named"] = [regime for regime in clear if REGIME_NAMES[regime].lower() in title]


def _list_impact_periods(bulletin: dict[str, Any]) -> None:
    """Regimecast 0.1 knew a series by its name alone, and forecast the terciles of one week."""
    bulletin["impact_series"] = [
        {"name": impact["name"], "id": impact["name"], "known_until": None, "note": None}
        for impact in bulletin["impacts"]
    ]
    bulletin["impact_periods"] = [
        _as_period(impact) | {"kind": "forecast_week", "quantiles": {}}
        for impact in bulletin["impacts"]
    ]


def _as_period(impact: dict[str, Any]) -> dict[str, Any]:
    return impact | {"series": impact["name"], "period": f"week{impact['week']}"}


def _method_titles() -> dict[str, str]:
    # Imported here because every command reads the store, and few need the methods.
    from postproc.methods import built_in_methods

    titles = {name: method.title for name, method in built_in_methods().items()}
    return titles | {HEADLINE: "Headline blend"}


def _reworded(sentence: str, titles: dict[str, str]) -> str:
    """Regimecast 0.1 wrote "2 day(s)", and began a note with its method's key."""
    sentence = re.sub(r"\b(1 [a-z ]+)\(s\)", r"\1", sentence).replace("(s)", "s")
    first, space, rest = sentence.partition(" ")
    return f'"{titles[first]}"{space}{rest}' if first in titles else sentence

"""The changes since a release's training that call for another."""

from dataclasses import dataclass
from typing import Literal

WORDS = {
    "damage": "a part of the release was lost or damaged",
    "patterns": "the regime patterns have changed",
    "analysis": "the analysis record has changed",
    "driver": "the past values of drivers.{driver} have changed",
    "delays": "the sources' delays have changed",
    "scoring": "the test of skill has become stricter",
}


@dataclass(frozen=True)
class Change:
    """One change. It is stored and compared by its fields, so its words are free to change."""

    kind: Literal["damage", "patterns", "analysis", "driver", "delays", "scoring"]
    driver: str = ""

    def __str__(self) -> str:
        return WORDS[self.kind].format(driver=self.driver)


def describe_changes(changes: list[Change]) -> str:
    """The changes as one clause."""
    return " and ".join(map(str, changes))

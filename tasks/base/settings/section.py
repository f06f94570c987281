"""What every table of the settings file shares."""

import unicodedata
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)

# The folder of the settings file that is being read.
FOLDER: ContextVar[Path] = ContextVar("settings_folder")


class Section(BaseModel):
    """A table that refuses unknown keys, and never repeats a value in an error.

    Each key's docstring is its entry in the manual's reference.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, use_attribute_docstrings=True
    )


def is_url(place: str) -> bool:
    return "://" in place


def resolve(place: str) -> str:
    """A URL as it is, and a path from the settings file's folder."""
    return place if is_url(place) else str(FOLDER.get(Path.cwd()) / Path(place).expanduser())


def listed(value: object) -> object:
    """A single text as a list of one, and anything else as it is."""
    return [value] if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _one_line(text: str) -> str:
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("it has a line break or a control character; write it on one line")
    return text


Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=80),
    AfterValidator(_one_line),
]
Place = Annotated[str, Field(min_length=1), AfterValidator(resolve)]
Places = Annotated[tuple[Place, ...], BeforeValidator(listed)]
AnyCase = BeforeValidator(_lowered)

"""Every setting, from the attribute docstrings in `tasks/base/settings`."""

import json
from collections.abc import Iterator
from datetime import date
from inspect import isclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from docs.generate.markdown import codes, one_line, table
from tasks.base.settings import Settings
from tasks.base.settings.loading import FURTHER
from tasks.base.settings.sources import DimensionNames

INTRODUCTION = """\
Settings come from `regimecast.toml`, which `regimecast init` writes. Paths are relative to that
file. A variable overrides it: `REGIMECAST_TRAINING__SEED=1` sets `seed` in `[training]`, and a
list is written as `["a", "b"]`. Secrets come only from the environment or providers' key files."""


def settings() -> Iterator[str]:
    yield from ("# Settings", INTRODUCTION)
    yield from _keys_and_tables(Settings, "")


def _keys_and_tables(section: type[BaseModel], prefix: str) -> Iterator[str]:
    fields = {name: field for name, field in section.model_fields.items() if name != FURTHER}
    tables = {name: inner for name in fields if (inner := _table_in(fields[name].annotation))}
    if undescribed := [name for name in fields if not fields[name].description]:
        raise ValueError(f"Give {section.__name__}.{undescribed[0]} a docstring")
    yield table(
        ["Setting", "Default", "Meaning"],
        ((f"`{n}`", _default(f), _meaning(f)) for n, f in fields.items() if n not in tables),
    )
    for name, inner in tables.items():
        yield f"## {prefix}{name}"
        yield one_line(fields[name].description)
        yield from _keys_and_tables(inner, f"{prefix}{name}.")


def _nested(annotation: Any) -> Iterator[Any]:
    """A type, and every type inside it."""
    yield annotation
    for argument in get_args(annotation):
        yield from _nested(argument)


def _table_in(annotation: Any) -> type[BaseModel] | None:
    """`names` is written inline, so it counts as one setting."""
    classes = (part for part in _nested(annotation) if isclass(part) and part is not DimensionNames)
    return next((part for part in classes if issubclass(part, BaseModel)), None)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, "", (), {}, date.min, DimensionNames()):
        return ""
    return f"`{field.default if isinstance(field.default, date) else json.dumps(field.default)}`"


def _meaning(field: FieldInfo) -> str:
    sentences = [field.description or ""]
    for literal in (part for part in _nested(field.annotation) if get_origin(part) is Literal):
        sentences.append(f"Choices: {codes(get_args(literal))}.")
    limits = {k: getattr(m, k) for m in field.metadata for k in ("ge", "le") if hasattr(m, k)}
    if len(limits) == 2:
        sentences.append(f"From {limits['ge']} to {limits['le']}.")
    return " ".join(sentences)

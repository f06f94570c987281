"""Read the settings, and turn every fault in them into one message."""

import os
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_settings import SettingsError

from postproc.errors import InputError
from tasks.base.redaction import NOTIFY
from tasks.base.settings import Settings
from tasks.base.settings.section import FOLDER

FILE_NAME = "regimecast.toml"
PREFIX = "REGIMECAST_"
MAX_BYTES = 1_000_000
# Where the [[ensemble]] tables after the first are kept. Users do not write it.
FURTHER = "further_ensembles"


def load_settings(config: Path | str | None = None) -> Settings:
    """From `config`, else the working folder's file, else the defaults."""
    path = Path(config or FILE_NAME).absolute()
    values = _read(path) if config or path.exists() else {}
    for name in sorted(os.environ.keys() - {NOTIFY}):
        table = name.upper().removeprefix(PREFIX).split("__")[0].lower()
        if name.upper().startswith(PREFIX) and table not in {*Settings.model_fields} - {FURTHER}:
            variables = [PREFIX + key.replace(".", "__").upper() for key in _keys(Settings)]
            raise InputError(
                f"The variable {name} is not a setting", _hint(name, [*variables, NOTIFY])
            )
    token = FOLDER.set(path.parent)
    try:
        # BaseSettings takes arguments that begin with an underscore as orders to itself.
        if hidden := [key for key in values if key.startswith("_") or key == FURTHER]:
            raise InputError(f"{path}: {hidden[0]} is not a setting", "Remove it.")
        return Settings(**_first_ensemble_apart(values))
    except ValidationError as error:
        faults = " ".join(map(_describe, error.errors()))
        raise InputError(f"{path} (or a {PREFIX}* variable): {faults}") from None
    except SettingsError as error:
        raise InputError(f"A {PREFIX}* variable: {error}", 'Write lists as ["a", "b"].') from None
    finally:
        FOLDER.reset(token)


def _first_ensemble_apart(values: dict[str, Any]) -> dict[str, Any]:
    """Variables override a table and not a list, and they apply to the first ensemble."""
    if not isinstance(tables := values.get("ensemble"), list):
        return values
    return values | {"ensemble": tables[0] if tables else {"source": "none"}, FURTHER: tables[1:]}


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is no settings file", "Check the path.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}", "Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}",
            "Look there for curly quotes, a no-break space or other pasted marks. Put text in "
            "straight quotes, and write paths with forward slashes.",
        ) from None


def _describe(fault: Any) -> str:
    path, table = fault["loc"], ""
    if path[:1] == (FURTHER,):
        table = f" (in [[ensemble]] number {path[1] + 2})" if path[1:] else ""
        path = ("ensemble", *path[2:])
    key = ".".join(map(str, path))
    if fault["type"] == "extra_forbidden":
        return f"{key}{table} is not a setting. {_hint(key.lower(), list(_keys(Settings)))}"
    message = fault["msg"].removeprefix("Value error, ")
    return f"{key}{table}: {message}." if key else f"{message}."


def _hint(wrong: str, names: list[str]) -> str:
    close = get_close_matches(wrong, names, n=1)
    return f"Did you mean {close[0]}?" if close else "Remove it."


def _keys(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if name == FURTHER:
            continue
        yield name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from (f"{name}.{inner}" for inner in _keys(kind))

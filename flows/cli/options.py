"""Options that commands share. Commands import the rest late, so that `--help` is quick."""

from contextvars import ContextVar
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from postproc.errors import InputError

if TYPE_CHECKING:
    from flows.service import Service

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings; regimecast.toml by default."),
]
# What `--config` said when it came before the command's name.
LEADING_CONFIG: ContextVar[Path | None] = ContextVar("leading_config", default=None)


def day_option(name: str, meaning: str) -> Any:
    """An option whose value is an ISO date."""

    def parse(text: str) -> date:
        try:
            day = date.fromisoformat(text.strip())
        except ValueError:
            raise InputError(f"{name}: {text!r} is not a day", "Write it as 2010-01-04.") from None
        if not 1800 <= day.year <= 2200:
            raise InputError(f"{name}: {day} is not between 1800 and 2200", "Check the year.")
        return day

    return typer.Option(name, parser=parse, metavar="DAY", help=meaning)


def config_path(config: Path | None) -> str | None:
    path = config or LEADING_CONFIG.get()
    return str(path.absolute()) if path else None


def open_service(config: Path | None) -> "Service":
    from flows.service import Service

    return Service.open(config_path(config))


def checked_config(config: Path | None) -> str | None:
    """A flow's `config`. Faults in the settings are found first, since Prefect is slow to start."""
    open_service(config)
    return config_path(config)

"""The command line. Exit status is 0 on success, 2 for bad input or settings, and 1 otherwise."""

import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from flows.cli import cycle, data, operation, site, skill, studies
from flows.cli.console import log_to_console
from flows.cli.options import LEADING_CONFIG, Config
from postproc.errors import InputError, ServiceError
from tasks.base.network import prepare_network
from tasks.base.redaction import secrets_hidden

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (cycle, data, skill, studies, site, operation):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"regimecast {version('regimecast')}")
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
]


@app.callback()
def _before_any_command(config: Config = None, _: Version = False) -> None:
    """Calibrated, verified week-3 forecasts of Euro-Atlantic weather regimes."""
    LEADING_CONFIG.set(config)
    prepare_network()


def main(arguments: Sequence[str] | None = None) -> None:
    log_to_console()
    try:
        with secrets_hidden():
            app(arguments, prog_name="regimecast")
    except (InputError, ServiceError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

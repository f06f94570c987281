"""Commands for unattended operation."""

import typer

app = typer.Typer()

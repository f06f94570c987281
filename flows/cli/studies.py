"""The studies' commands."""

import typer

app = typer.Typer()

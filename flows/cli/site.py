"""Commands for the published site."""

import typer

app = typer.Typer()

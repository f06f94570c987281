"""Commands that set up a deployment and look at its data."""

import typer

from flows.cli.options import Config, checked_config

app = typer.Typer()


@app.command()
def bootstrap(config: Config = None) -> None:
    """Fill the archive from the sources. It resumes where it stopped."""
    path = checked_config(config)
    from flows.bootstrap import bootstrap_flow

    bootstrap_flow(path)
    print("The archive is up to date. Next: regimecast train")

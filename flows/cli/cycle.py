"""The main job's commands."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.options import Config, checked_config, config_path, day_option, open_service
from postproc.errors import InputError

if TYPE_CHECKING:
    from flows.service import Service
    from tasks.bulletin.schema import Bulletin

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[Path, typer.Option("--dir", help="Where its settings and store go.")] = Path(
        "regimecast-demo"
    ),
) -> None:
    """Run the whole service on a simulated world, with no account and no network."""
    from tasks.base.settings.demo import prepare_demo

    config = prepare_demo(folder)
    service = open_service(config)
    from flows.demo import run_demo
    from tasks.bulletin.published import FRONT_PAGE

    _show(service, run_demo(config))
    print(f"Open the site in a browser: {Path(service.store.location(FRONT_PAGE)).as_uri()}")


@app.command()
def train(
    until: Annotated[date | None, day_option("--until", "Use no data from after this day.")] = None,
    config: Config = None,
) -> None:
    """Fit a release on the archive, and promote it if it passes."""
    path = checked_config(config)
    from flows.train import train_flow
    from tasks.releases.summary import describe_release

    print(describe_release(train_flow(path, until)))


@app.command()
def issue(
    start: Annotated[date | None, day_option("--start", "The newest start by default.")] = None,
    through: Annotated[
        date | None, day_option("--through", "Issue every scheduled start up to this day.")
    ] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Print, and publish nothing.")] = False,
    config: Config = None,
) -> None:
    """Forecast a start, publish its bulletin and back-fill verification."""
    from tasks.bulletin.starts import named_starts
    from tasks.bulletin.summary import summary

    if preview and through:
        raise InputError("--preview shows one start. For a range, use `regimecast hindcast`.")
    service = open_service(config)
    named_starts(service.settings, service.store, start, through)
    from flows.issue import issue_flow

    bulletin = issue_flow(config_path(config), start, through, preview)
    if preview:
        print(f"{summary(bulletin)}\nThis is a preview: nothing was published.")
    else:
        _show(service, bulletin)


@app.command()
def verify(
    as_of: Annotated[
        date | None, day_option("--as-of", "Use only the analyses that had appeared by this day.")
    ] = None,
    config: Config = None,
) -> None:
    """Back-fill every verification that has become possible."""
    path = checked_config(config)
    from flows.verify import verify_flow

    starts = verify_flow(path, as_of)
    span = f", from {starts[0]} to {starts[-1]}" if starts else ""
    print(f"{len(starts)} bulletin(s) gained verification{span}.")


def _show(service: "Service", bulletin: "Bulletin") -> None:
    from tasks.bulletin.published import bulletin_key
    from tasks.bulletin.summary import summary

    print(f"{summary(bulletin)}\nBulletin: {service.store.location(bulletin_key(bulletin.start))}")

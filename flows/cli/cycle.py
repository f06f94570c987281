"""The main job's commands."""

from datetime import date
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.options import Config, checked_config, config_path, day_option, open_service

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
def live(
    folder: Annotated[Path, typer.Option("--dir", help="Where its settings and store go.")] = Path(
        "regimecast-live"
    ),
) -> None:
    """Make a real bulletin from open data, with no account. It downloads about 9 GB."""
    from tasks.base.settings.loading import FILE_NAME
    from tasks.base.settings.template import write_template

    if not (config := folder.absolute() / FILE_NAME).exists():
        print(f"Wrote {write_template(str(config), with_ecmwf=False)}.", flush=True)
    service = open_service(config)
    from flows.live import describe_next, run_live
    from tasks.bulletin.published import FRONT_PAGE

    if bulletin := run_live(service, str(config)):
        _show(service, bulletin)
        print(describe_next(service.settings.schedule, bulletin))
    page = service.store.location(FRONT_PAGE)
    print(f"Open the site in a browser: {page if '://' in page else Path(page).as_uri()}")
    print(f"To keep it going, with the whole archive: regimecast serve --config {config}")


@app.command()
def train(
    until: Annotated[date | None, day_option("--until", "Use no data from after this day.")] = None,
    config: Config = None,
) -> None:
    """Fit a release on the archive, and promote it if it passes."""
    path = checked_config(config)
    from flows.servers import run_flow
    from flows.train import train_flow
    from tasks.releases.index import read_releases
    from tasks.releases.summary import describe_periods, describe_release

    if manifest := run_flow(train_flow, path, until):
        print(describe_release(manifest))
        print(describe_periods(read_releases(open_service(config).store)))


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
    from tasks.bulletin.starts import check_request

    service = open_service(config)
    check_request(service.settings, service.store, start, through, preview=preview)
    if preview:
        from flows.preview import preview_bulletin
        from tasks.bulletin.summary import summary

        print(summary(preview_bulletin(service, start)))
        print("This is a preview: nothing was published.")
        return
    from flows.servers import any_server

    with any_server(first=lambda: import_module("flows.issue")):
        from flows.issue import issue_flow

        _show(service, issue_flow(config_path(config), start, through))


@app.command()
def verify(
    as_of: Annotated[
        date | None, day_option("--as-of", "Use only the analyses that had appeared by this day.")
    ] = None,
    config: Config = None,
) -> None:
    """Back-fill every verification that has become possible."""
    path = checked_config(config)
    from flows.servers import any_server

    with any_server(first=lambda: import_module("flows.verify")):
        from flows.verify import verify_flow

        starts = verify_flow(path, as_of)
    span = f", from {starts[0]} to {starts[-1]}" if starts else ""
    print(f"{len(starts)} bulletin(s) gained verification{span}.")


def _show(service: "Service", bulletin: "Bulletin | None") -> None:
    from tasks.bulletin.published import bulletin_key
    from tasks.operation.status import headline

    if bulletin:
        print(headline(service.store, bulletin))
        print(f"Bulletin: {service.store.location(bulletin_key(bulletin.start))}")

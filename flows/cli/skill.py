"""Commands that measure skill and manage releases."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import typer

from flows.cli.options import Config, checked_config, config_path, day_option, open_service

app = typer.Typer()
releases = typer.Typer(
    no_args_is_help=True, help="List the releases, or go back to an earlier one."
)
app.add_typer(releases, name="releases")


@app.command()
def hindcast(
    first: Annotated[date, day_option("--from", "The first day of the range.")],
    last: Annotated[date, day_option("--through", "The last day of the range.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The CSV file to write.")],
    walk_forward: Annotated[
        bool, typer.Option("--walk-forward", help="Refit each year on the past alone.")
    ] = False,
    trajectories: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write each start's paths, as netCDF.")
    ] = None,
    impacts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the impact forecasts, as CSV.")
    ] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the events' chances, as CSV.")
    ] = None,
    config: Config = None,
) -> None:
    """Write what `issue` would forecast for past starts, with outcomes. Publishes nothing."""
    from tasks.bulletin import hindcast as hindcasts
    from tasks.bulletin.hindcast_files import write_hindcast
    from tasks.bulletin.starts import starts_between

    service = open_service(config)
    starts = starts_between(service.settings, first, last)
    run = hindcasts.walk_forward if walk_forward else hindcasts.hindcast
    batches = run(service.settings, service.store, starts)
    rows = write_hindcast(
        service.settings, service.store, batches, out, trajectories, impacts, events
    )
    print(f"Wrote {rows} rows for {len(starts)} starts to {out}")
    if trajectories:
        print(f"Wrote their trajectories to {trajectories}")
    if impacts:
        print(f"Wrote their impact forecasts to {impacts}")
    if events:
        print(f"Wrote their events to {events}")


@app.command()
def evaluate(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")],
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Fit only these; the blend is then the blend of these."),
    ] = None,
    protocol: Annotated[
        Literal["operational", "paper"],
        typer.Option(help="The paper's sees the future, and is for comparison only."),
    ] = "operational",
    config: Config = None,
) -> None:
    """Score every method by nested cross-validation. Promotes and publishes nothing."""
    from tasks.reports.evaluation.plan import method_names

    names, path = method_names(open_service(config).settings, methods or []), config_path(config)
    from flows.evaluate import evaluate_flow
    from flows.servers import run_flow

    print(run_flow(evaluate_flow, str(out.absolute()), path, protocol, names))
    print(f"Report: {out / 'report.html'}")


@releases.command("list")
def list_releases(config: Config = None) -> None:
    """Every release, newest first."""
    from tasks.releases.index import read_releases

    index = read_releases(open_service(config).store)
    if not index.releases:
        print("The store has no release yet. Run `regimecast train`.")
    periods = {
        release.id: f"  serves starts from {first} {f'to {last}' if last else 'on'}"
        for release, first, last in index.periods()
    }
    for entry in reversed(index.releases):
        status = "current" if index.promoted()[-1:] == [entry] else entry.status
        reason = f": {entry.reason}" if entry.reason else ""
        trained = f"trained {entry.trained_at:%Y-%m-%d %H:%M}"
        print(f"{entry.id}  {trained}{periods.get(entry.id, '')}  {status}{reason}")


@releases.command()
def rollback(
    release: Annotated[
        str | None, typer.Argument(help="The release to make current; later ones are retired.")
    ] = None,
    config: Config = None,
) -> None:
    """Undo the last training, or go back to a release. Published bulletins stay as they are."""
    path = checked_config(config)
    from flows.corrections import rollback_flow
    from flows.servers import run_flow

    print(run_flow(rollback_flow, release or "", path))

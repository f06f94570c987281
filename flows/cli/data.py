"""Commands that set up a deployment and look at its data."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.options import Config, config_path, open_service
from postproc.errors import InputError, ServiceError
from postproc.names import DRIVERS

FIELD_KINDS = {"z500": "height", "wind": "wind"}
KINDS = (*FIELD_KINDS, "series", "ensemble", *DRIVERS)
Forecast = Annotated[
    bool, typer.Option("--forecast", help="Read it as [ensemble] would, with its `names`.")
]

app = typer.Typer()


@app.command()
def init(config: Config = None) -> None:
    """Write a commented settings file: open data, and ECMWF's ensemble if there is a token."""
    from tasks.base.settings.template import write_template
    from tasks.sources.ecmwf.source import has_token

    path = write_template(config_path(config), with_ecmwf=(with_ecmwf := has_token()))
    ensembles = "ECMWF's ensemble, since a token was found, and GEFS" if with_ecmwf else "GEFS"
    print(f"Wrote {path}, with ERA5's open copies and {ensembles}. Next: regimecast doctor")


@app.command()
def doctor(
    wait: Annotated[
        float, typer.Option(min=0, max=1440, help="Minutes to wait for each queued request.")
    ] = 10,
    config: Config = None,
) -> None:
    """Check the store, the tokens, the licences, each source and the release."""
    service = open_service(config)
    from tasks.operation.doctor import diagnose

    failed = []
    for finding in diagnose(service.settings, service.store, wait):
        print(f"{finding.verdict:<7}{finding.subject}: {finding.message}", flush=True)
        if finding.fault:
            failed.append(finding)
    if failed:
        kind = InputError if any(isinstance(f.fault, InputError) for f in failed) else ServiceError
        subjects = ", ".join(finding.subject for finding in failed)
        raise kind(f"{len(failed)} check(s) failed: {subjects}. Each remedy is given above.")


@app.command()
def bootstrap(
    quick: Annotated[
        bool, typer.Option("--quick", help="Fetch only what a first bulletin needs.")
    ] = False,
    plan: Annotated[
        bool, typer.Option("--plan", help="Say what is to be fetched, and fetch nothing.")
    ] = False,
    config: Config = None,
) -> None:
    """Fill the archive from the sources. It resumes where it stopped."""
    service = open_service(config)
    from tasks.sources import require_tokens
    from tasks.sources.filling import describe_plan, plan_bootstrap

    if plan:
        print(describe_plan(plan_bootstrap(service.settings, service.store, quick=quick)))
        return
    require_tokens(service.settings)
    from flows.bootstrap import bootstrap_flow
    from flows.servers import run_flow

    run_flow(bootstrap_flow, config_path(config), quick)
    state = "has what a first bulletin needs" if quick else "is up to date"
    print(f"The archive {state}. Next: regimecast train")


@app.command()
def inspect(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=", ".join(KINDS))],
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    forecast: Forecast = False,
    column: Annotated[str | None, typer.Option(help="A series' column or variable.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of a series' days.")] = None,
    decimal: Annotated[str | None, typer.Option(help="A series' decimal mark: . or ,")] = None,
    variable: Annotated[str | None, typer.Option(help="An ensemble's variable.")] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="LAT,LON", help="A point of an ensemble's grid. It may be repeated."),
    ] = None,
    config: Config = None,
) -> None:
    """Print a file as regimecast reads it, as CSV."""
    from tasks.base.settings.loading import load_settings

    if (kind := kind.lower()) not in KINDS:
        listed = load_settings(config_path(config)).drivers or {}
        if kind not in map(str.lower, listed):
            raise InputError(
                f"KIND: {kind!r} is none of {', '.join(KINDS)}, nor in [drivers]", "Choose one."
            )
    if kind != "series" and (column or timezone or decimal):
        raise InputError("--column, --timezone and --decimal are for `inspect series` alone.")
    if kind != "ensemble" and (variable or at):
        raise InputError("--variable and --at are for `inspect ensemble` alone.")
    from tasks.archive.inspection import driver_table, ensemble_table, field_table, series_table

    if kind == "series":
        table = series_table(file, column, timezone, decimal)
    elif kind == "ensemble":
        table = ensemble_table(file, variable, at or ())
    elif kind not in FIELD_KINDS:
        table = driver_table(kind, file)
    else:
        settings = load_settings(config_path(config))
        table = field_table(settings, file, FIELD_KINDS[kind], forecast)
    table.to_csv(sys.stdout, index=False)


@app.command()
def index(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    forecast: Forecast = False,
    config: Config = None,
) -> None:
    """Print the regime index of Z500 analyses or forecasts under the current release, as CSV."""
    service = open_service(config)
    from tasks.releases.indexing import index_table

    index_table(service.settings, service.store, files, forecast).to_csv(sys.stdout, index=False)

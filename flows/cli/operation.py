"""Commands for unattended operation."""

import os
import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.options import Config, checked_config, config_path, day_option, open_service
from postproc.errors import InputError, ServiceError

if TYPE_CHECKING:
    from tasks.base.settings import Settings

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[
        int, typer.Option(min=1, max=65535, help="For its own server, without PREFECT_API_URL.")
    ] = 4200,
    config: Config = None,
) -> None:
    """Run the schedules until stopped: issue, verify, retrain and watch."""
    from tasks.sources import require_tokens

    settings, path = _checked_for_unattended_use(config)
    require_tokens(settings)
    from flows.serve import serve

    serve(settings, path, port)


@app.command()
def deploy(
    pool: Annotated[str, typer.Option(help="The Prefect work pool whose workers will run them.")],
    config: Config = None,
) -> None:
    """Put the schedules on a work pool of the server at PREFECT_API_URL."""
    settings, path = _checked_for_unattended_use(config)
    from prefect.settings import get_current_settings

    from flows.deployments import deploy_to_pool

    if get_current_settings().api.url is None:
        raise InputError("PREFECT_API_URL is not set", "Set it, or use `regimecast serve`.")
    if path is None and "://" not in settings.store:
        raise InputError("Workers would not find this folder's store", "Name a file with --config.")
    deploy_to_pool(settings, path, pool)
    print(f"Deployed. Next: prefect worker start --pool {pool}")
    print(f"The headline and the status will be at {get_current_settings().ui_url}/artifacts")


@app.command()
def status(config: Config = None) -> None:
    """Show the service at a glance. Exits with 1 if readers lack something that is due."""
    from tasks.bulletin.published import read_bulletin, read_index
    from tasks.operation import drift, status
    from tasks.operation.freshness import problems

    service = open_service(config)
    for label, value in status.overview(service.settings, service.store).items():
        print(f"{label + ':':11}{value}")
    for listing in read_index(service.store).bulletins[:1]:
        if bulletin := read_bulletin(service.store, listing.start):
            print(f"\n{status.headline(service.store, bulletin)}")
            _print_table("Its inputs", status.input_freshness(bulletin))
    _print_table(status.scores_title(service.settings), status.recent_scores(service.store))
    _print_table(drift.TITLE, drift.gefs_drift(service.settings, service.store))
    found = list(problems(service.settings, service.store).values())
    try:
        _print_jobs(service.settings)
    except ServiceError as error:
        found.append(str(error))
    if found:
        raise ServiceError(" ".join(found))
    print("\nHealthy: readers have all that is due.")


@app.command()
def withdraw(
    start: Annotated[date, day_option("--start", "The bulletin's start.")],
    reason: Annotated[str, typer.Option(help="Why it should not be used. Readers see this.")],
    config: Config = None,
) -> None:
    """Tell readers not to use a bulletin. It stays published, with the notice beside it."""
    path = checked_config(config)
    from flows.corrections import withdraw_flow
    from flows.servers import run_flow

    print(run_flow(withdraw_flow, start, reason, path))


@app.command()
def forget(
    start: Annotated[date, day_option("--start", "The day that the run is dated.")],
    ensemble: Annotated[str, typer.Option(help="Its model, if several have a run that day.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Put the run back in use.")] = False,
    config: Config = None,
) -> None:
    """Take a wrongly delivered run out of use. Bulletins that used it stay as they are."""
    path = checked_config(config)
    from flows.corrections import forget_flow
    from flows.servers import run_flow

    print(run_flow(forget_flow, start, ensemble, undo, path))


def _checked_for_unattended_use(config: Path | None) -> tuple["Settings", str | None]:
    """The settings and their file, once what would fail every run has been ruled out."""
    from tasks.base.settings.loading import FILE_NAME
    from tasks.operation import alerts
    from tasks.operation.notifications import check_addresses

    service = open_service(config)
    service.store.check()
    check_addresses()
    alerts.connect()
    if not os.environ.get("SENTRY_DSN"):
        print("Warning: SENTRY_DSN is not set, so no one will be alerted.", file=sys.stderr)
    default = Path(FILE_NAME).absolute()
    return service.settings, config_path(config) or (str(default) if default.exists() else None)


def _print_jobs(settings: "Settings") -> None:
    """Each job's last run and what is paused, if a Prefect server is at hand."""
    from flows.servers import existing_server

    with existing_server() as url:
        if url is None:
            return
        from flows.orchestration import existing_deployments, last_run, paused_jobs

        name = settings.operation.name
        runs = {job: last_run(job, name) for job in sorted(existing_deployments(name))}
        paused = paused_jobs(name)
    rows = [
        {
            "job": job,
            "run": run.name if run else "none",
            "state": (run.state_name or "") if run else "",
            "scheduled (UTC)": f"{run.expected_start_time:%Y-%m-%d %H:%M}" if run else "",
        }
        for job, run in runs.items()
    ]
    _print_table("Prefect's last runs", rows)
    if paused:
        print(f"\nPaused until switched on in the Prefect UI: {', '.join(paused)}.")


def _print_table(title: str, rows: list[dict[str, str]]) -> None:
    if rows:
        lines = [list(rows[0]), *(list(row.values()) for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        print(f"\n{title}")
        for line in lines:
            print(f"  {'  '.join(map(str.ljust, line, widths))}".rstrip())

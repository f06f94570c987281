"""Commands for unattended operation."""

import os
import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.options import Config, config_path, day_option, open_service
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

    settings, path = _fit_to_be_left(config)
    require_tokens(settings)
    from flows.serve import serve

    serve(settings, path, port)


@app.command()
def deploy(
    pool: Annotated[str, typer.Option(help="The Prefect work pool whose workers will run them.")],
    config: Config = None,
) -> None:
    """Put the schedules on a work pool of the server at PREFECT_API_URL."""
    settings, path = _fit_to_be_left(config)
    from prefect.settings import get_current_settings

    from flows.deployments import deploy_to_pool

    if get_current_settings().api.url is None:
        raise InputError("PREFECT_API_URL is not set. Set it, or use `regimecast serve`.")
    if path is None and "://" not in settings.store:
        raise InputError("Workers would not find this folder's store. Name a file with --config.")
    deploy_to_pool(settings, path, pool)
    print(f"Deployed. Next: prefect worker start --pool {pool}")


@app.command()
def status(config: Config = None) -> None:
    """Show the service at a glance. Exits with 1 if readers lack something that is due."""
    from tasks.bulletin.published import read_bulletin, read_index
    from tasks.bulletin.summary import summary
    from tasks.operation import status
    from tasks.operation.freshness import problems

    service = open_service(config)
    for label, value in status.overview(service.settings, service.store).items():
        print(f"{label + ':':11}{value}")
    for listing in read_index(service.store).bulletins[:1]:
        if listing.withdrawn:
            print(f"\nThe bulletin of {listing.start} is withdrawn: {listing.withdrawn}")
        elif bulletin := read_bulletin(service.store, listing.start):
            print(f"\n{summary(bulletin)}")
            _print_table("Its inputs", status.input_freshness(bulletin))
    _print_table(status.scores_title(service.settings), status.recent_scores(service.store))
    found = list(problems(service.settings, service.store).values())
    if os.environ.get("PREFECT_API_URL"):
        try:
            _print_table("Prefect's last runs", _last_runs(service.settings))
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
    from tasks.bulletin.published import bulletin_key
    from tasks.bulletin.withdrawal import withdraw
    from tasks.site import update_site

    service = open_service(config)
    withdraw(service.store, start, reason)
    for fault in update_site(service.settings, service.store, [start]):
        print(f"Warning: {fault}", file=sys.stderr)
    print(f"Withdrawn: {service.store.location(bulletin_key(start, 'withdrawal.json'))}")


def _fit_to_be_left(config: Path | None) -> tuple["Settings", str | None]:
    """The settings and their file, once what would fail every run has been ruled out."""
    from tasks.base.settings.loading import FILE_NAME
    from tasks.operation import alerts

    service = open_service(config)
    service.store.check()
    alerts.connect()
    if not os.environ.get("SENTRY_DSN"):
        print("Warning: SENTRY_DSN is not set, so no one will be alerted.", file=sys.stderr)
    usual = Path(FILE_NAME).absolute()
    return service.settings, config_path(config) or (str(usual) if usual.exists() else None)


def _last_runs(settings: "Settings") -> list[dict[str, str]]:
    from flows.jobs import jobs
    from flows.orchestration import last_run

    runs = {job: last_run(job, settings.operation.name) for job in jobs(settings)}
    return [
        {
            "job": job,
            "run": run.name if run else "none",
            "state": (run.state_name or "") if run else "",
            "scheduled (UTC)": f"{run.expected_start_time:%Y-%m-%d %H:%M}" if run else "",
        }
        for job, run in runs.items()
    ]


def _print_table(title: str, rows: list[dict[str, str]]) -> None:
    if rows:
        lines = [list(rows[0]), *(list(row.values()) for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        print(f"\n{title}")
        for line in lines:
            print(f"  {'  '.join(map(str.ljust, line, widths))}".rstrip())
